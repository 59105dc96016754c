// Sums and means of wide rows of narrow floats, at the speed of plain additions.
//
// A value here has at most 24 significant bits. A few of them add up in a double without rounding
// if their magnitudes are close enough, and a float_sum would then drop nothing, so the two agree.
// That is checked for each block of rows, and such additions take whole vectors of columns.
#include <bit>
#include <limits>

#include "cpu/groups.hpp"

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

/// Adds `Count` rows, whose values have the signed `Bits` that `widen` takes. Several at once save
/// most loads and stores of the sums.
template <std::size_t Count, class Bits, class Widen>
[[gnu::always_inline]] inline magnitudes add_some(const Bits* values, const std::int64_t* members,
                                                  std::size_t width, Widen widen,
                                                  double* __restrict sums) {
  constexpr Bits unsigned_part = std::numeric_limits<Bits>::max();
  Bits largest = 0;
  Bits below_least = unsigned_part;
  for (std::size_t i = 0; i < width; ++i) {
    double sum = sums[i];
#pragma GCC unroll 4
    for (std::size_t row = 0; row < Count; ++row) {
      const Bits bits = values[members[row] * width + i];
      sum += widen(bits);
      largest = std::max<Bits>(largest, bits & unsigned_part);
      below_least = std::min<Bits>(below_least,
                                   static_cast<Bits>((bits & unsigned_part) - 1) & unsigned_part);
    }
    sums[i] = sum;
  }
  const auto least = static_cast<Bits>((below_least + 1U) & unsigned_part);
  return {bit_cast<std::int32_t>(widen(largest)),
          (bit_cast<std::int32_t>(widen(least)) - 1) & INT32_MAX};
}

template <class Bits, class Widen>
[[gnu::always_inline]] inline magnitudes add_block(const Bits* values,
                                                   std::span<const std::int64_t> members,
                                                   std::size_t block, std::span<double> sums,
                                                   Widen widen) {
  constexpr std::size_t together = 4;
  constexpr std::size_t bytes_ahead = 256;
  const std::size_t width = sums.size();
  magnitudes seen;
  for (std::size_t i = 0, count = 0; i < block; i += count) {
    count = i + together <= block ? together : 1;
    for (std::size_t later = i + together; later < std::min(i + together + count, members.size());
         ++later) {
      for (std::size_t at = 0; at < std::min(width, bytes_ahead / sizeof(Bits));
           at += 64 / sizeof(Bits))
        __builtin_prefetch(values + members[later] * width + at);
    }
    seen.take(count == 1 ? add_some<1>(values, &members[i], width, widen, sums.data())
                         : add_some<together>(values, &members[i], width, widen, sums.data()));
  }
  return seen;
}

#if defined(__x86_64__) && !defined(__clang__)
#define KVTOOL_WIDE_VECTORS [[gnu::target_clones("avx2", "default")]]
#else
#define KVTOOL_WIDE_VECTORS
#endif

/// Sets `sums` to those of the first `block` rows that `members` names.
KVTOOL_WIDE_VECTORS magnitudes add_plainly(value_reader values,
                                           std::span<const std::int64_t> members, std::size_t block,
                                           std::span<double> sums) {
  std::ranges::fill(sums, 0);
  if (values.type == dtype::f32)
    return add_block(typed<std::int32_t>(values.bytes), members, block, sums,
                     [](std::int32_t bits) { return bit_cast<float>(bits); });
  const auto* halves = typed<std::int16_t>(values.bytes);
  if (values.type == dtype::bf16)
    return add_block(halves, members, block, sums,
                     [](std::uint16_t bits) { return half_format::brain().widen(bits); });
  return add_block(halves, members, block, sums,
                   [](std::uint16_t bits) { return half_format::ieee().widen(bits); });
}

/// What `store_real` gives for each quotient, without its branches.
KVTOOL_WIDE_VECTORS void store_bf16(std::span<const double> sums, double divisor,
                                    std::uint16_t* out) {
  const auto exponent_bits = bit_cast<std::int64_t>(std::numeric_limits<double>::infinity());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const double exact = sums[i] / divisor;
    // Beside this number a double has 45 bits fewer for `exact`, which leaves those of a bf16.
    const double shifter =
        0x1.8p45 * bit_cast<double>(std::clamp(bit_cast<std::int64_t>(exact) & exponent_bits,
                                               bit_cast<std::int64_t>(0x1p-126),
                                               bit_cast<std::int64_t>(0x1p128)));
    const auto bits = bit_cast<std::int32_t>(static_cast<float>(exact + shifter - shifter));
    out[i] = (bits & INT32_MAX) > 0x7F800000 ? half_format::brain().quiet_nan() : bits >> 16;
  }
}

class row_summer {
 public:
  row_summer(const fold_floats& fold, std::size_t width) : fold_(fold), sums_(width) {}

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
    const fold_floats fold = fold_;
    if (fold.type == dtype::bf16)
      return store_bf16(sums_, fold.averages ? static_cast<double>(rows) : 1,
                        typed<std::uint16_t>(fold.out) + group * sums_.size());
    for (std::size_t i = 0; i < sums_.size(); ++i)
      fold.emit_exact(group * sums_.size() + i, sums_[i], rows);
  }

  fold_floats fold_;
  std::vector<double> sums_;
  std::vector<float_sum> totals_;
};

}  // namespace

void sum_rows(const groups& rows, std::size_t size, std::size_t width, const fold_floats& fold) {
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
