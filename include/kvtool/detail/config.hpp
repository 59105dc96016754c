// What differs between nvcc and a host compiler.
#pragma once

#include <cstdint>

#if defined(__CUDACC__)
#define KVTOOL_HOST_DEVICE __host__ __device__
#else
#define KVTOOL_HOST_DEVICE
#endif

// Precedes a host-and-device template that users may instantiate with host-only types.
#if defined(__NVCC__)
#define KVTOOL_ANY_SPACE _Pragma("nv_exec_check_disable")
#else
#define KVTOOL_ANY_SPACE
#endif

namespace kvtool::detail {

/// Holds any sum of fewer than 2^63 64-bit integers.
__extension__ using wide_int = __int128;
__extension__ using wide_uint = unsigned __int128;

template <class To, class From>
KVTOOL_HOST_DEVICE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof(To));
  return to;
}

}  // namespace kvtool::detail
