// gzip and zstd streams.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "io/file/coder.hpp"

namespace kvtool::io {

enum class packing : std::uint8_t { gzip, zstd };

std::string_view packing_name(packing method);
std::optional<packing> packing_of_start(std::string_view start);
/// By the last extension, in any letter case.
std::optional<packing> packing_of_path(const std::string& path);

/// It reads streams that follow one another as one, as `gunzip` does. `memory_bytes` bounds the
/// window that a stream may ask for.
coder make_unpacker(packing method, std::size_t memory_bytes);
/// The packed bytes depend on how the input is cut into calls.
coder make_packer(packing method);

}  // namespace kvtool::io
