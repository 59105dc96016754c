// Stands in for a GPU with less shared memory. The linker sends the program's questions about the
// device here, and kvtool chooses its kernels by the answers.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <climits>

#include "workload.hpp"

namespace kvtool::bench {
namespace {

int most_shared_bytes = INT_MAX;

}  // namespace

void cap_shared_memory(int bytes) { most_shared_bytes = bytes; }

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap sets these names.
extern "C" cudaError_t __real_cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int device);

extern "C" cudaError_t __wrap_cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int device) {
  const cudaError_t status = __real_cudaDeviceGetAttribute(value, which, device);
  if (status == cudaSuccess && which == cudaDevAttrMaxSharedMemoryPerBlockOptin)
    *value = std::min(*value, most_shared_bytes);
  return status;
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace kvtool::bench
