#pragma once

#include "stream/merger.hpp"

namespace kvtool::detail::stream {

/// a minus b, where each side is a stream of unrounded sums. The rows are those of `host::diff`.
class difference {
 public:
  /// `result` is i64 if the sums are of integers.
  difference(merger a, merger b, join_kind join, dtype result)
      : a_{std::move(a)}, b_{std::move(b)}, join_(join), result_(result) {}

  [[nodiscard]] bool empty() const { return a_.empty() && b_.empty(); }
  /// The next rows. There may be none even though more follow.
  column_table next();

 private:
  struct side {
    [[nodiscard]] bool empty() const { return at == rows.keys.size() && sums.empty(); }
    /// Some rows, unless there are no more.
    table_view peek();

    merger sums;
    column_table rows = {};
    std::size_t at = 0;
  };

  side a_;
  side b_;
  join_kind join_;
  dtype result_;
};

}  // namespace kvtool::detail::stream
