// Making and reading Thrust's vectors in tests.
#pragma once

#include <kvtool/kvtool.hpp>

#include "support/backends.hpp"
#include "support/columns.hpp"

namespace kvtool::test {
inline namespace KVTOOL_SYSTEM {

using testing::ElementsAre;

template <class T>
thrust::device_vector<T> device(std::initializer_list<T> elements) {
  return {elements.begin(), elements.end()};
}

template <class T>
std::vector<T> host_copy(const thrust::device_vector<T>& elements) {
  std::vector<T> copy(elements.size());
  thrust::copy(elements.begin(), elements.end(), copy.begin());
  return copy;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::test
