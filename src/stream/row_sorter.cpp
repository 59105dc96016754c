#include "stream/row_sorter.hpp"

#include "columns/compound_key.hpp"

namespace kvtool::detail::stream {

void row_sorter::add(const batch_view& columns, input_order order) {
  if (!rows_) {
    std::vector<aggregate> carried;
    std::vector<dtype> types;
    for (const column_view& each : columns)
      (key_types_.size() < sorted_columns_ ? key_types_ : types).push_back(each.type());
    while (carried.size() < types.size()) carried.push_back({pick_rule::sole, carried.size()});
    rows_.emplace(fold_rule(carried, types), dtype::str, room_, how_);
  }
  // Packing adds an offset to each row, which may be several times its size.
  in_pieces(columns, 16, room_.batch_bytes(), [&](batch_view piece, std::size_t /*first*/) {
    column packed = pack_keys(std::span(piece).first(sorted_columns_));
    piece.erase(piece.begin() + 1, piece.begin() + sorted_columns_);
    piece.front() = packed;
    if (order == input_order::any) return rows_->add(piece);
    batch partial = rows_->runs.rule().empty(dtype::str);
    partial[key_column] = std::move(packed);
    for (std::size_t i = 1; i < piece.size(); ++i)
      partial[first_pick_column + 2 * (i - 1)].append(piece[i]);
    rows_->runs.make_room();
    rows_->runs.add(std::move(partial));
  });
}

batch_view row_sorter::next() {
  if (!rows_) return batch_view(1);
  if (!sorted_) sorted_ = rows_->runs.finish();
  given_.clear();
  batch carried = sorted_->rule().finish(sorted_->next());
  given_ = unpack_keys(carried.front(), key_types_);
  std::move(carried.begin() + 1, carried.end(), std::back_inserter(given_));
  return view_of(given_);
}

}  // namespace kvtool::detail::stream
