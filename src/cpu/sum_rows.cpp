// A value here has at most 24 significant bits. A few of them add up in a double without rounding
// if their magnitudes are close enough, and a float_sum would then drop nothing, so the two agree.
// That is checked for each block of rows, and such additions take whole vectors of columns.
#include "cpu/sum_rows.hpp"

#include <bit>

namespace kvtool::detail::cpu {
namespace {

constexpr std::size_t summed_rows = 64;
constexpr int significant_bits = 24;
/// A float_sum keeps 78 bits below its largest term, which may be the sum of a block.
constexpr int most_kept_spread = 78 - significant_bits - 2 - std::countr_zero(summed_rows);

/// The magnitudes of some values, as the bits of f32s.
struct magnitudes {
  void take(const magnitudes& other) {
    largest = std::max(largest, other.largest);
    below_least = std::min(below_least, other.below_least);
  }
  /// In binary places. Zeros do not count.
  [[nodiscard]] int spread() const { return (largest >> 23) - (below_least >> 23); }

  std::int32_t largest = 0;
  std::int32_t below_least = INT32_MAX;
};

template <class Stored, class Widen>
[[gnu::always_inline]] inline void add_row(const std::byte* row, std::size_t width, Widen widen,
                                           double* __restrict sums, magnitudes& seen) {
  std::int32_t largest = seen.largest;
  std::int32_t below_least = seen.below_least;
  for (std::size_t i = 0; i < width; ++i) {
    const float value = widen(load<Stored>(row, i));
    const std::int32_t magnitude = bit_cast<std::int32_t>(value) & INT32_MAX;
    sums[i] += value;
    largest = std::max(largest, magnitude);
    below_least = std::min(below_least, (magnitude - 1) & INT32_MAX);
  }
  seen = {largest, below_least};
}

/// Sets `sums` to those of the rows that `members` names.
#if defined(__x86_64__) && !defined(__clang__)
[[gnu::target_clones("avx2", "default")]]
#endif
magnitudes add_plainly(value_reader values, std::span<const std::int64_t> members,
                       std::size_t block, std::span<double> sums) {
  constexpr std::size_t rows_ahead = 4;
  constexpr std::size_t bytes_ahead = 256;
  const std::size_t width = sums.size();
  const std::size_t row_bytes = width * values.width;
  std::ranges::fill(sums, 0);
  magnitudes seen;
  for (std::size_t i = 0; i < block; ++i) {
    const std::byte* later =
        values.bytes + members[std::min(i + rows_ahead, members.size() - 1)] * row_bytes;
    for (std::size_t at = 0; at < std::min(row_bytes, bytes_ahead); at += 64)
      __builtin_prefetch(later + at);
    const std::byte* row = values.bytes + members[i] * row_bytes;
    if (values.type == dtype::f32) {
      add_row<float>(row, width, [](float value) { return value; }, sums.data(), seen);
    } else if (values.type == dtype::bf16) {
      const auto widen = [](std::uint32_t bits) { return bit_cast<float>(bits << 16); };
      add_row<std::uint16_t>(row, width, widen, sums.data(), seen);
    } else {
      const auto widen = [](std::uint16_t bits) { return half_format::ieee().widen(bits); };
      add_row<std::uint16_t>(row, width, widen, sums.data(), seen);
    }
  }
  return seen;
}

class row_summer {
 public:
  row_summer(const fold_floats_as& fold, std::size_t width) : fold_(fold), sums_(width) {}

  /// The group's are the first `rows` of `members`.
  void sum(std::size_t group, std::span<const std::int64_t> members, std::size_t rows) {
    const std::size_t width = sums_.size();
    magnitudes all;
    for (std::size_t first = 0; first < rows; first += summed_rows) {
      const std::size_t block = std::min(summed_rows, rows - first);
      const magnitudes seen = add_plainly(fold_.values, members.subspan(first), block, sums_);
      const int own_bits = fold_.values.type == dtype::f32 ? significant_bits : 11;
      const bool is_exact = seen.spread() + bit_width(block) + own_bits <= 53;
      if (is_exact && block == rows) return emit_exactly(group, rows);
      if (first == 0) totals_.assign(width, {});
      all.take(seen);
      if (!is_exact) add_values(members.subspan(first, block));
      for (std::size_t i = 0; i < width && is_exact; ++i) totals_[i].add(sums_[i]);
    }
    if (rows > summed_rows && all.spread() > most_kept_spread) {
      totals_.assign(width, {});
      add_values(members.first(rows));
    }
    for (std::size_t i = 0; i < width; ++i) (void)fold_.emit(group * width + i, totals_[i], rows);
  }

 private:
  void add_values(std::span<const std::int64_t> members) {
    for (const std::int64_t row : members) {
      for (std::size_t i = 0; i < totals_.size(); ++i)
        totals_[i].add(fold_.read(row * totals_.size() + i));
    }
  }

  void emit_exactly(std::size_t group, std::size_t rows) const {
    const fold_floats_as fold = fold_;
    for (std::size_t i = 0; i < sums_.size(); ++i)
      fold.emit_exact(group * sums_.size() + i, sums_[i], rows);
  }

  fold_floats_as fold_;
  std::vector<double> sums_;
  std::vector<float_sum> totals_;
};

}  // namespace

void sum_rows(const groups& rows, std::size_t size, std::size_t width, const fold_floats_as& fold) {
  const std::span members(rows.order().as<std::int64_t>(), rows.rows());
  const auto* starts = rows.offsets().as<std::int64_t>();
  rows.split(size, width, [&](std::size_t first, std::size_t last) {
    row_summer summer(fold, width);
    for (std::size_t group = first; group < last; ++group) {
      if (const std::size_t own = starts[group + 1] - starts[group]; own != 0)
        summer.sum(group, members.subspan(starts[group]), own);
    }
  });
}

}  // namespace kvtool::detail::cpu
