#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace kvtool::io {

/// A whole number such as "1000", "256M", "1.5GiB" or "2^28". K, M, G and T are powers of 1,024.
/// Unset if the text is none of these or the number does not fit 63 bits.
std::optional<std::uint64_t> parse_quantity(std::string_view text);

}  // namespace kvtool::io
