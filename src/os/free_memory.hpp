#pragma once

#include <cstddef>

namespace kvtool::detail {

/// What this process could still use: the least of what the machine, its control groups and its
/// own limits allow.
std::size_t free_host_bytes();

}  // namespace kvtool::detail
