// The CPU's means to fold rows that are grouped already.
#include "columns/aggregates.hpp"
#include "cpu/fold_tables.hpp"
#include "cpu/groups.hpp"
#include "cpu/sort.hpp"

namespace kvtool::detail::cpu {
namespace {

class group_folder {
 public:
  group_folder(const groups& rows, std::size_t size, value_rows values, lowest_row& overflow)
      : groups_(rows), size_(size), values_(values), width_(values.width), overflow_(overflow) {}

  template <class Fold>
  void run(const Fold& fold) const {
    if constexpr (std::is_same_v<Fold, fold_ends>) {
      pick_ends(fold);
    } else {
      if constexpr (std::is_same_v<Fold, fold_floats>) {
        if (width_ >= 8 && fold.values.width <= sizeof(float))
          return sum_rows(groups_, size_, width_, fold);
      }
      if (groups_.size() * width_ <= most_fold_slots(groups_.ctx())) return fold_in_tables(fold);
      fold_in_order(fold);
    }
  }

  void count(std::byte* out) const {
    parallel_rows(
        size_, [width = width_, sizes = groups_.counts().as<count_type>(), out](std::size_t group) {
          std::fill_n(typed<count_type>(out) + group * width, width, sizes[group]);
        });
  }

  void quantile(double share, std::byte* out) const {
    summarise(out, [share, type = values_.elements.type()](std::span<std::uint64_t> codes) {
      const quantile_place place(share, codes.size());
      const auto upper = codes.begin() + static_cast<std::ptrdiff_t>(place.upper);
      std::ranges::nth_element(codes, upper);
      const auto lower = codes.begin() + static_cast<std::ptrdiff_t>(place.lower);
      return quantile_of_codes(place, type, *std::max_element(codes.begin(), lower + 1), *upper,
                               *std::max_element(upper, codes.end()));
    });
  }

  void count_distinct(std::byte* out) const {
    summarise(out, [](std::span<std::uint64_t> codes) -> count_type {
      sort_bucket(codes.data(), codes.size());
      return std::unique(codes.begin(), codes.end()) - codes.begin();
    });
  }

  [[nodiscard]] buffer<double> doubles_for_results() const {
    buffer<double> all(groups_.size() * width_);
    // The rows of a group that no one asks about are folded too, and must read something.
    std::fill(all.data() + size_ * width_, all.data() + groups_.size() * width_, 0);
    return all;
  }

 private:
  /// Finding a group's first or last row once serves all its columns.
  void pick_ends(const fold_ends& fold) const {
    const auto* ends = (fold.last ? groups_.last_rows() : groups_.first_rows()).as<std::int64_t>();
    with_bits(values_.elements.type(), [&]<class Bits>(Bits) {
      parallel_rows(size_,
                    [ends, width = width_, rows = groups_.rows(), in = typed<Bits>(fold.values),
                     out = typed<Bits>(fold.out)](std::size_t group) {
                      const auto row = static_cast<std::size_t>(ends[group]);
                      if (row >= rows) return;
                      if (width == 1) {
                        out[group] = in[row];
                      } else {
                        std::copy_n(in + row * width, width, out + group * width);
                      }
                    });
    });
  }

  /// Reads the values in their own order, for results that fit the cache.
  template <class Fold>
  void fold_in_tables(const Fold& fold) const {
    const std::size_t slots = groups_.size() * width_;
    const team workers = team_for_tables(groups_.ctx(), groups_.rows() * width_, slots);
    fold_tables<Fold> tables(workers, slots);
    const auto* group_of = groups_.inverse().as<std::int64_t>();
    workers.split(groups_.rows(), [&](share part) {
      if (width_ == 1)
        return tables.add(part.worker, fold, part.first, part.last - part.first,
                          [own = group_of + part.first](std::size_t i) { return own[i]; });
      for (std::size_t row = part.first; row < part.last; ++row)
        tables.add(part.worker, fold, row * width_, width_,
                   [first = group_of[row] * width_](std::size_t i) { return first + i; });
    });
    parallel_rows(size_ * width_, [&](std::size_t slot) {
      if (!tables.emit(fold, slot, slot)) overflow_.report(slot / width_);
    });
  }

  /// Reads the values group by group.
  template <class Fold>
  void fold_in_order(const Fold& shared) const {
    constexpr std::size_t rows_ahead = 16;
    const std::size_t row_bytes = width_ * size_of(values_.elements.type());
    const auto* members = groups_.order().as<std::int64_t>();
    const auto* starts = groups_.offsets().as<std::int64_t>();
    groups_.split(size_, width_, [&, width = width_](std::size_t first, std::size_t last) {
      const Fold fold = shared;
      std::vector<typename Fold::state> states;
      for (std::size_t group = first; group < last; ++group) {
        if (starts[group] == starts[group + 1]) continue;
        states.assign(width, {});
        for (std::int64_t at = starts[group]; at < starts[group + 1]; ++at) {
          __builtin_prefetch(values_.elements.bytes() +
                             row_bytes * members[std::min(at + rows_ahead, groups_.rows() - 1)]);
          for (std::size_t i = 0; i < width; ++i)
            fold.add(states[i], fold.read(members[at] * width + i), group * width + i);
        }
        for (std::size_t i = 0; i < width; ++i) {
          if (!fold.emit(group * width + i, states[i], starts[group + 1] - starts[group]))
            overflow_.report(group);
        }
      }
    });
  }

  /// Stores `summary(codes)` for the values of each group and column. It may reorder the codes.
  template <class Summary>
  void summarise(std::byte* out, Summary summary) const {
    const auto* members = groups_.order().as<std::int64_t>();
    const auto* starts = groups_.offsets().as<std::int64_t>();
    groups_.split(size_, width_, [&, width = width_](std::size_t first, std::size_t last) {
      const key_reader code_of(values_.elements);
      std::vector<std::uint64_t> codes;
      for (std::size_t slot = first * width; slot < last * width; ++slot) {
        const std::size_t group = slot / width;
        codes.resize(starts[group + 1] - starts[group]);
        for (std::size_t i = 0; i < codes.size(); ++i)
          codes[i] = code_of[members[starts[group] + i] * width + slot % width];
        if (!codes.empty()) store(out, slot, summary(codes));
      }
    });
  }

  const groups& groups_;
  std::size_t size_;
  value_rows values_;
  std::size_t width_;
  lowest_row& overflow_;
};

}  // namespace

void fold_groups(const groups& rows, std::size_t size, const fold_task& task,
                 lowest_row& overflow) {
  group_folder folder(rows, size, task.values, overflow);
  fold_with(folder, task.what, task.values, task.out);
}

}  // namespace kvtool::detail::cpu
