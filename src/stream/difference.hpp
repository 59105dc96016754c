#pragma once

#include <functional>

#include "stream/fold_rule.hpp"

namespace kvtool::detail::stream {

/// a minus b, where each side is a stream of ascending, distinct keys. For each column of numbers
/// the rows are those of `host::diff`.
class difference {
 public:
  /// The keys, and for each value column its `fold_rule::totals` or strings. No columns at the end.
  using side_source = std::function<batch()>;

  /// The types of one value column on each side: both integers, both floats or both strings.
  struct column_types {
    dtype a;
    dtype b;
  };

  /// Strings need `with_sides`.
  difference(side_source a, side_source b, std::vector<column_types> types, join_kind join,
             bool with_sides)
      : a_{std::move(a)},
        b_{std::move(b)},
        types_(std::move(types)),
        join_(join),
        with_sides_(with_sides) {}

  /// What `with_sides` shows a side's values as.
  static dtype side_type(dtype values);
  static constexpr std::string_view unchanged = "same";

  /// The keys, and then for each value column its difference unless it is text, and `with_sides`
  /// both sides' values. After those comes the status. There may be no rows even though more
  /// follow, and there are no columns at the end.
  batch next();

 private:
  struct side {
    /// Some keys from `at` on, unless there are no more.
    column_view peek();

    side_source source;
    batch rows = {};
    std::size_t at = 0;
    bool has_ended = false;
  };

  side a_;
  side b_;
  std::vector<column_types> types_;
  join_kind join_;
  bool with_sides_;
};

}  // namespace kvtool::detail::stream
