#include "stream/row_sorter.hpp"

#include "columns/compound_key.hpp"

namespace kvtool::detail::stream {
namespace {

fold_rule rule_that_carries(const std::vector<dtype>& types) {
  std::vector<aggregate> all(types.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = {pick_rule::sole, i};
  return {all, types};
}

}  // namespace

row_sorter::row_sorter(const std::vector<dtype>& types, std::size_t sorted_columns,
                       const budget& room, execution how)
    : key_types_(types.begin(), types.begin() + sorted_columns),
      rows_(rule_that_carries({types.begin() + sorted_columns, types.end()}), dtype::str, room,
            {how, room}) {}

void row_sorter::add(const batch_view& columns) {
  // Packing adds an offset to each row, which may be several times its size.
  in_pieces(columns, 16, rows_.runs.room().batch_bytes(), [&](batch_view piece, std::size_t) {
    const column packed = pack_keys(std::span(piece).first(key_types_.size()));
    piece.erase(piece.begin() + 1, piece.begin() + key_types_.size());
    piece.front() = packed;
    rows_.add(piece);
  });
}

batch row_sorter::next() {
  if (!sorted_) sorted_ = rows_.runs.finish();
  batch carried = sorted_->rule().finish(sorted_->next());
  batch rows = unpack_keys(carried.front(), key_types_);
  std::move(carried.begin() + 1, carried.end(), std::back_inserter(rows));
  return rows;
}

}  // namespace kvtool::detail::stream
