// The ways a key is given a bin. Counting works with any of them, and scattering with those that
// are computed.
//
// A classifier is a kernel argument. The whole block calls `bind` with `shared_bytes()` of shared
// memory, then passes a barrier, and gets a function from a code to its bin. A bin of
// `no_bin` means that the key has none.
#pragma once

#include "cuda/block/block.cuh"
#include "cuda/block/sorted_index.cuh"
#include "cuda/runtime/results.cuh"

namespace kvtool::detail::gpu {

/// For classifiers that need no shared memory.
template <class Derived>
struct computed_bins {
  [[nodiscard]] __host__ __device__ static constexpr std::size_t shared_bytes() { return 0; }
  [[nodiscard]] __device__ Derived bind(std::byte* /*shared*/) const {
    return static_cast<const Derived&>(*this);
  }
};

/// A key's place in a window, less its `dropped_bits` low bits.
template <class Code>
struct window_bins : computed_bins<window_bins<Code>> {
  static constexpr bool can_miss = true;

  explicit window_bins(key_window window, u32 drop = 0)
      : low(static_cast<Code>(window.low)),
        bins(static_cast<Code>(window.bins)),
        shift(static_cast<u32>(window.shift)),
        dropped_bits(drop) {}

  /// Low bits that should have been zero rotate to the top, and so fall outside.
  [[nodiscard]] __device__ Code place(Code code) const {
    const Code offset = code - low;
    if constexpr (sizeof(Code) == 4) {
      return __funnelshift_r(offset, offset, shift);
    } else {
      return (offset >> shift) | (offset << (-shift & 63U));
    }
  }

  __device__ u32 operator()(Code code) const {
    const Code bin = place(code);
    return bin < bins ? static_cast<u32>(bin) >> dropped_bits : no_bin;
  }

  Code low;
  Code bins;
  u32 shift;
  u32 dropped_bits;
};

/// The key is its own bin.
struct direct_bins : computed_bins<direct_bins> {
  static constexpr bool can_miss = false;
  __device__ u32 operator()(u32 code) const { return code; }
};

/// Some bits of the number of a key's equal-width leaf.
template <class Code>
struct even_bins : computed_bins<even_bins<Code>> {
  static constexpr bool can_miss = false;

  even_bins(equal_parts<Code> all_leaves, u32 drop, u32 keep_mask)
      : leaves(all_leaves), dropped_bits(drop), mask(keep_mask) {}

  __device__ u32 operator()(Code code) const { return (leaves(code) >> dropped_bits) & mask; }

  equal_parts<Code> leaves;
  u32 dropped_bits;
  u32 mask;
};

/// A key's place in a sorted dictionary.
template <class Code>
struct dictionary_bins {
  static constexpr bool can_miss = true;

  [[nodiscard]] __host__ __device__ std::size_t shared_bytes() const {
    return sorted_index<Code>::shared_bytes(size, cells);
  }
  [[nodiscard]] __device__ auto bind(std::byte* shared) const {
    return [index = sorted_index<Code>(shared, codes, size, cells)](Code code) {
      return index.find(code);
    };
  }

  const Code* codes;
  u32 size;
  u32 cells;
};

}  // namespace kvtool::detail::gpu
