// Stands in for the GPU site in a build without a toolkit.
#include <kvtool/error.hpp>

#include "site.hpp"

namespace kvtool::python {

// NOLINTNEXTLINE(performance-unnecessary-value-param)
std::unique_ptr<place> make_gpu_place(int /*device*/, std::uintptr_t /*stream*/,
                                      nb::object /*allocate*/) {
  throw device_error(
      "this kvtool was built without CUDA; install it again where nvcc is on the PATH");
}

}  // namespace kvtool::python
