// A join of any size, in the order of the left rows and then the right. While the right rows fit
// in memory, the left ones pass by them. Otherwise both are sorted by key with their row numbers,
// the same is done for one batch of right rows at a time, and the pairs are sorted back.
#pragma once

#include "stream/partner_index.hpp"
#include "stream/row_sorter.hpp"

namespace kvtool::detail::stream {

class row_join {
 public:
  /// Gets the values of the left rows and then of the right, which are missing where there is no
  /// row. Right rows without a partner come last, in calls of their own that say so.
  using consumer = std::function<void(const batch_view& values, bool lacks_left)>;

  /// The types are those of each side's values.
  row_join(pairing kind, dtype keys, const std::vector<dtype>& left,
           const std::vector<dtype>& right, budget room, execution how, consumer consume);

  /// Rows are the keys and then the values. All the right ones come first.
  void add_right(const batch_view& rows);
  void add_left(const batch_view& rows);
  void finish();

 private:
  /// Gets the gathered columns after the key, of the left rows and then of the right.
  using pair_sink = std::function<void(batch&)>;

  void meet(partner_index& index, const batch_view& left, const batch_view& right,
            const pair_sink& put) const;
  void add_unmatched(const partner_index& index, const batch_view& right,
                     const pair_sink& put) const;
  void merge_sorted(const pair_sink& put);

  pairing kind_;
  budget room_;
  execution how_;
  consumer consume_;
  /// The left has no rows, and is there for its types.
  batch left_;
  batch right_;
  std::optional<partner_index> index_;
  /// Of the rows last met on the right.
  std::size_t longest_right_ = 0;
  /// Set once the right rows do not fit. Each row has its number after its key.
  std::optional<row_sorter> sorted_left_;
  std::optional<row_sorter> sorted_right_;
  std::size_t rows_ = 0;
};

}  // namespace kvtool::detail::stream
