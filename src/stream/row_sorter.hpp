#pragma once

#include "columns/compound_key.hpp"
#include "columns/dtypes.hpp"
#include "stream/aggregator.hpp"

namespace kvtool::detail::stream {

/// What only travels with a key does so as bits, since packing a float would merge its zeros and
/// NaNs.
inline dtype bits_of(dtype type) {
  return is_text(type) ? type : with_bits(type, []<class Bits>(Bits) { return dtype_of<Bits>(); });
}

inline column_view as_type(dtype type, column_view elements) {
  return is_text(type) ? elements : column_view(type, elements.bytes(), elements.size());
}

/// Sorts any number of distinct rows by their columns, from left to right, as compound keys.
class row_sorter {
 public:
  row_sorter(std::vector<dtype> types, const budget& room, execution how)
      : types_(std::move(types)),
        rows_({reduce_op::count, dtype::i64}, dtype::str, room, {how, room}) {}

  void add(const batch_view& columns) {
    // Packing adds an offset to each row, which may be several times its size.
    const std::size_t size = columns.front().size();
    const std::size_t step = rows_.runs.room().batch_bytes() / 32 + 1;
    for (std::size_t first = 0; first < size; first += step)
      rows_.add({pack_keys(detail::slice(columns, first, std::min(step, size - first)))});
  }

  /// The next rows in order. None at the end. Nothing may be added after the first call.
  batch next() {
    if (!sorted_) sorted_ = rows_.runs.finish();
    return unpack_keys(sorted_->next().keys, types_);
  }

 private:
  std::vector<dtype> types_;
  aggregator rows_;
  std::optional<merger> sorted_;
};

}  // namespace kvtool::detail::stream
