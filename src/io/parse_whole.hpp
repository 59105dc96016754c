#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace kvtool::io {

/// Unset unless all of `text` is a number, as `from_chars` spells it, that fits.
template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  Number value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, status] = std::from_chars(text.data(), end, value);
  return stop == end && status == std::errc() ? std::optional(value) : std::nullopt;
}

}  // namespace kvtool::io
