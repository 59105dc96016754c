#include "core/dense_rows.hpp"

#include <kvtool/detail/fail.hpp>

#include <algorithm>

#include "core/elements.hpp"

namespace kvtool::detail {

dense_rows::dense_rows(const dense_options& options, dtype total_type, std::size_t piece_bins,
                       emitter emit)
    : options_(options),
      emit_(std::move(emit)),
      piece_(total_type, piece_bins),
      bins_(checked_bins(options, 0)) {
  std::fill_n(piece_.bytes(), piece_.size_bytes(), std::byte{0});
}

void dense_rows::add(table_view sparse) {
  const wide_int min = options_.min.value();
  const std::size_t rows = sparse.keys.size();
  with_type(sparse.keys.type(), [&]<class Key>(Key) {
    const auto reach_of = [min, keys = typed<Key>(sparse.keys.bytes())](std::size_t row) {
      return bins_to_reach(keys[row], min);
    };
    // The last key that can have a bin needs the most.
    std::size_t end = rows;
    while (end != 0 && reach_of(end - 1) == 0) --end;
    if (end != 0) bins_ = checked_bins(options_, reach_of(end - 1));
    // Ascending integers all have a bin if the two at the ends do.
    const bool all_inside =
        std::is_integral_v<Key> && end != 0 && reach_of(0) != 0 && reach_of(end - 1) <= bins_;
    for (std::size_t row = 0; row < rows && !options_.drop_outside && !all_inside; ++row) {
      if (reach_of(row) - 1 >= bins_) fail_outside_bins(describe(sparse.keys, row), min, bins_);
    }
    for (std::size_t row = 0; row < end; ++row) {
      const std::uint64_t bin = reach_of(row) - 1;
      if (bin >= bins_) continue;
      while (bin - first_bin_ >= piece_.size()) flush(piece_.size());
      store(piece_.bytes(), bin - first_bin_, load<std::uint64_t>(sparse.values.bytes(), row));
    }
  });
}

void dense_rows::finish() {
  while (first_bin_ < bins_) flush(std::min<std::uint64_t>(piece_.size(), bins_ - first_bin_));
}

void dense_rows::flush(std::size_t bins) {
  emit_(first_bin_, piece_.view().slice(0, bins));
  std::fill_n(piece_.bytes(), piece_.size_bytes(), std::byte{0});
  first_bin_ += bins;
}

}  // namespace kvtool::detail
