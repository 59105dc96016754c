// Large copies between pageable host memory and the GPU. One thread cannot keep the link busy, so
// several each move pieces through a pinned buffer and a stream of their own.
#pragma once

#include <cstddef>
#include <span>

#include "columns/byte_source.hpp"

namespace kvtool::detail::gpu {

// Each has finished when it returns. No work may be pending on the device memory.
void upload(std::span<std::byte> device, const std::byte* host);
void upload(std::span<std::byte> device, const byte_source& source);
void download(std::span<std::byte> host, const std::byte* device);

}  // namespace kvtool::detail::gpu
