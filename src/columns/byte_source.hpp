#pragma once

#include <kvtool/types.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace kvtool::detail {

/// Fills a span with the bytes from an offset on. Several threads may call it at once.
using byte_source = std::function<void(std::uint64_t offset, std::span<std::byte> bytes)>;

/// Numbers that are not in memory, and can be read straight to where they are needed.
struct stored_column {
  dtype type;
  std::uint64_t rows;
  byte_source read;
};

}  // namespace kvtool::detail
