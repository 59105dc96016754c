// A join of any size, in the order of the left rows and then the right. While the right rows fit
// in memory, the left ones pass by them. Otherwise both are sorted by key with their row numbers,
// the same is done for one batch of right rows at a time, and the pairs are sorted back.
#pragma once

#include "stream/budget.hpp"
#include "stream/partial.hpp"

namespace kvtool::detail::stream {

/// Which pairs of a left and a right row a join gives.
enum class pairing : std::uint8_t {
  /// Every pair with equal keys.
  inner,
  /// Also the left rows without a partner.
  left,
  /// Also the right rows without one.
  outer,
  /// Each left row with its first partner, if it has any.
  first,
  /// Only the left rows that have one, or that have none.
  semi,
  anti
};

inline bool takes_all_partners(pairing kind) { return kind <= pairing::outer; }

/// Gets the values of the left rows and then of the right, which are missing where there is no row.
/// Right rows without a partner come last, in calls of their own that say so.
using pair_consumer = std::function<void(batch_view values, bool lacks_left)>;

/// Rows are the keys and then the values. All the right ones are read first.
void join_rows(pairing kind, const row_source& left, const row_source& right, const budget& room,
               execution how, const pair_consumer& consume);

}  // namespace kvtool::detail::stream
