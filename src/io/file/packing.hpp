// gzip and zstd streams.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "io/file/decoder.hpp"

namespace kvtool::io {

enum class packing : std::uint8_t { gzip, zstd };

std::string_view packing_name(packing method);
std::optional<packing> packing_of_start(std::string_view start);
/// By the last extension, in any letter case.
std::optional<packing> packing_of_path(const std::string& path);

/// It reads streams that follow one another as one, as `gunzip` does. `memory_bytes` bounds the
/// window that a stream may ask for.
std::unique_ptr<decoder> make_unpacker(packing method, std::size_t memory_bytes);

class packer {
 public:
  using sink = std::function<void(std::string_view)>;

  virtual ~packer() = default;
  /// The packed bytes depend on how the input is cut into calls.
  virtual void pack(std::string_view bytes, bool is_last, const sink& put) = 0;
};

std::unique_ptr<packer> make_packer(packing method);

}  // namespace kvtool::io
