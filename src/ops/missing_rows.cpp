#include "ops/missing_rows.hpp"

#include <algorithm>

#include "base/parallel.hpp"
#include "ops/call.hpp"

namespace kvtool::detail::ops {

bool has_missing_rows(value_rows values) {
  if (!has_missing(values.elements)) return false;
  require(values.width == 1, "a matrix cannot have missing cells; give its columns one by one");
  return true;
}

bool has_missing_rows(const key_columns& keys) {
  return std::ranges::any_of(keys.parts, [](value_rows part) { return has_missing_rows(part); });
}

flagged_keys::flagged_keys(key_columns& first, key_columns& second, bool match) {
  for (std::size_t i = 0; i < first.parts.size(); ++i) {
    is_flagged_.push_back(has_missing_rows(first.parts[i]) ||
                          (!second.parts.empty() && has_missing_rows(second.parts[i])));
  }
  for (key_columns* keys : {&first, &second}) {
    const std::vector<key_part> given = std::exchange(keys->parts, {});
    for (std::size_t i = 0; i < given.size(); ++i) {
      const auto add = [&](column copy) {
        keys->parts.emplace_back(value_rows(copies_.emplace_back(std::move(copy))));
      };
      if (is_flagged_[i]) {
        add(missing_flags(given[i].elements, keys == &first || match ? 1 : 2));
        add(filled(given[i].elements));
      } else {
        keys->parts.push_back(given[i]);
      }
    }
  }
}

void flagged_keys::restore(batch& out) {
  out.clear();
  auto next = sink.rows.begin();
  for (const bool is_flagged : is_flagged_) {
    const std::uint8_t* flags = is_flagged ? (next++)->as<std::uint8_t>() : nullptr;
    column& keys = out.emplace_back(std::move(*next++));
    if (is_flagged) mark_missing(keys, [flags](std::size_t row) { return flags[row] != 0; });
  }
}

column missing_marks(column_view keys, column_view values) {
  column marks(dtype::u8, keys.size());
  parallel_rows(keys.size(), [=, out = marks.as<std::uint8_t>()](std::size_t row) {
    out[row] = keys.is_missing(row) ? 2 : values.is_missing(row) ? 1 : 0;
  });
  return marks;
}

column presence_by_side(column_view values, std::size_t side) {
  column counts(dtype::u8, 4 * values.size());
  parallel_rows(counts.size(), [=, out = counts.as<std::uint8_t>()](std::size_t cell) {
    out[cell] = cell % 4 == 2 * side + (values.is_missing(cell / 4) ? 1 : 0) ? 1 : 0;
  });
  return counts;
}

}  // namespace kvtool::detail::ops
