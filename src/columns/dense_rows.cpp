#include "columns/dense_rows.hpp"

#include <kvtool/detail/fail.hpp>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "base/parallel.hpp"
#include "columns/convert.hpp"
#include "columns/elements.hpp"

namespace kvtool::detail {

void clear_totals(column& totals) {
  parallel_rows(totals.size(),
                [out = totals.bytes()](std::size_t bin) { store(out, bin, std::uint64_t{0}); });
}

bool spread_totals(table_view sparse, wide_int min, column& totals) {
  std::atomic<bool> missed = false;
  with_type(sparse.keys.type(), [&]<class Key>(Key) {
    parallel_rows(sparse.keys.size(),
                  [min, &missed, keys = typed<Key>(sparse.keys.bytes()), in = sparse.values.bytes(),
                   out = totals.bytes(), bins = totals.size()](std::size_t row) {
                    const std::uint64_t bin = bins_to_reach(keys[row], min) - 1;
                    if (bin < bins) {
                      store(out, bin, load<std::uint64_t>(in, row));
                    } else if (!missed) {
                      missed = true;
                    }
                  });
  });
  return missed;
}

dense_rows::dense_rows(const dense_options& options, dtype total_type, std::size_t piece_bins,
                       emitter emit)
    : options_(options),
      emit_(std::move(emit)),
      piece_(total_type, piece_bins),
      bins_(checked_bins(options, 0)) {
  clear_totals(piece_);
}

void dense_rows::add(table_view batch) {
  const converted wide = computable(batch.keys);
  const table_view sparse{wide, batch.values};
  const wide_int min = options_.min.value();
  const std::size_t rows = sparse.keys.size();
  with_type(sparse.keys.type(), [&]<class Key>(Key) {
    const Key* keys = typed<Key>(sparse.keys.bytes());
    const auto reach_of = [=](std::size_t row) { return bins_to_reach(keys[row], min); };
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
    const auto before_next_piece = [&](Key key) {
      // A fraction has no bin, but it has a place between two.
      if constexpr (std::is_floating_point_v<Key>) key = std::floor(key);
      return bins_to_reach(key, min) <= first_bin_ + piece_.size();
    };
    for (std::size_t row = 0;; flush(piece_.size())) {
      const std::size_t size =
          std::partition_point(keys + row, keys + end, before_next_piece) - (keys + row);
      spread_totals({sparse.keys.slice(row, size), sparse.values.slice(row, size)},
                    min + first_bin_, piece_);
      row += size;
      if (row == end || first_bin_ + piece_.size() >= bins_) break;
    }
  });
}

void dense_rows::finish() {
  while (first_bin_ < bins_) flush(std::min<std::uint64_t>(piece_.size(), bins_ - first_bin_));
}

void dense_rows::flush(std::size_t bins) {
  emit_(first_bin_, piece_.view().slice(0, bins));
  clear_totals(piece_);
  first_bin_ += bins;
}

}  // namespace kvtool::detail
