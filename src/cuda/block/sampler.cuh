#pragma once

#include "cuda/block/block.cuh"

namespace kvtool::detail::gpu {

/// Rows of a sample: one from each equal stretch of the input, at a place that cannot be foreseen.
/// The places decide only how fast a result comes.
class sampler {
 public:
  __device__ sampler(u32 size, u64 rows, u32 seed) : step_(~0U / size), seed_(seed), rows_(rows) {}

  __device__ u64 operator[](u32 index) const {
    u32 jitter = (index + seed_) * 0x9E3779B1U;
    jitter = (jitter ^ jitter >> 15) * 0x85EBCA77U;
    return __umul64hi((u64{index} << 32 | jitter) * step_, rows_);
  }

 private:
  u32 step_;
  u32 seed_;
  u64 rows_;
};

}  // namespace kvtool::detail::gpu
