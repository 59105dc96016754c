#pragma once

namespace kvtool {

/// The release these headers belong to. The build reads its version from this line.
inline constexpr const char* version = "0.2.0";

}  // namespace kvtool
