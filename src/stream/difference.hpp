#pragma once

#include <kvtool/options.hpp>

#include "stream/partial.hpp"

namespace kvtool::detail::stream {

/// a minus b, where each side is a stream of ascending, distinct keys. For each column of numbers
/// the rows are those of `host::diff`.
class difference {
 public:
  /// The types of one value column on each side: both integers, both floats or both strings.
  struct column_types {
    dtype a;
    dtype b;
  };

  struct plan {
    /// Strings need `with_sides`.
    std::vector<column_types> types;
    join_kind join = join_kind::outer;
    /// Without it, a side that lacks a key differs only if the other's total is not 0.
    bool with_sides = false;
    bool only_changed = false;
    /// Numbers that are no further apart do not differ.
    double tolerance = 0;
  };

  /// A side gives the keys, for each value column its totals as a fold_rule gives them or its
  /// strings, and then any strings that are only carried along.
  difference(row_source a, row_source b, plan wanted)
      : a_(std::move(a)), b_(std::move(b)), plan_(std::move(wanted)) {}

  /// What `with_sides` shows a side's values as.
  static dtype side_type(dtype values);

  /// The keys, and then for each value column its difference unless it is text, and `with_sides`
  /// both sides' values. After those come the status, and both sides of each carried column. There
  /// may be no rows even though more follow, and there are no columns at the end.
  batch next();
  /// Whether any key so far has differed.
  [[nodiscard]] bool has_differed() const { return has_differed_; }

 private:
  cursor a_;
  cursor b_;
  plan plan_;
  bool has_differed_ = false;
};

}  // namespace kvtool::detail::stream
