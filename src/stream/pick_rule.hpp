// A result that is the value of one of a key's rows, and so may be text.
#pragma once

#include <functional>
#include <span>

#include "columns/batch.hpp"

namespace kvtool::detail::stream {

/// Which of a key's values is picked. Missing ones are passed over.
enum class pick_rule : std::uint8_t {
  first,
  last,
  /// These two order text by its bytes.
  least,
  greatest,
  /// The one text that all the rows must have.
  agreed,
  /// That of the only row, and otherwise zero or the empty string.
  sole
};

inline bool needs_positions(pick_rule rule) {
  return rule == pick_rule::first || rule == pick_rule::last;
}

/// Adds to `picks` each group's value, and then its position. `positions` is empty unless the rule
/// needs them. `disagree` hears of a group whose texts differ, and throws.
void pick(pick_rule rule, column_view values, column_view positions,
          std::span<const std::int64_t> group_of, std::size_t groups,
          const std::function<void(std::size_t group)>& disagree, batch& picks);

}  // namespace kvtool::detail::stream
