// The stream-ordered pool that serves calls whose caller gave no allocator.
#pragma once

#include <cuda_runtime.h>

namespace kvtool::detail::gpu {

/// It lasts as long as the process. Null where the device has no stream-ordered allocator.
cudaMemPool_t own_pool(int device);

/// While one of these lives, the pool gives nothing back. Otherwise it would at every wait, and a
/// call with several steps would map its scratch afresh for each.
class pool_hold {
 public:
  explicit pool_hold(int device);
  pool_hold(const pool_hold&) = delete;
  pool_hold& operator=(const pool_hold&) = delete;
  ~pool_hold();

 private:
  int device_;
};

}  // namespace kvtool::detail::gpu
