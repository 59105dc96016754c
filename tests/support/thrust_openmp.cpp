#include "support/backends.hpp"
#include "support/thrust_engine.hpp"

std::unique_ptr<kvtool::detail::engine> kvtool::test::make_thrust_openmp_engine() {
  return std::make_unique<thrust_engine>();
}
