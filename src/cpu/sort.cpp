#include "cpu/sort.hpp"

#if defined(KVTOOL_HAS_HIGHWAY)
#include <hwy/contrib/sort/vqsort.h>
#endif

namespace kvtool::detail::cpu {
namespace {

#if defined(KVTOOL_HAS_HIGHWAY)
template <class T>
void sort_ascending(T* items, std::size_t size) {
  thread_local const hwy::Sorter sorter;
  if (size > 1) sorter(items, size, hwy::SortAscending());
}

void sort_ascending(coded_pair* items, std::size_t size) {
  sort_ascending(reinterpret_cast<hwy::uint128_t*>(items), size);
}
#else
template <class T>
void sort_ascending(T* items, std::size_t size) {
  std::sort(items, items + size);
}

void sort_ascending(coded_pair* items, std::size_t size) {
  std::sort(items, items + size, [](coded_pair a, coded_pair b) {
    return a.code != b.code ? a.code < b.code : a.payload < b.payload;
  });
}
#endif

}  // namespace

void sort_bucket(std::uint32_t* items, std::size_t size) { sort_ascending(items, size); }
void sort_bucket(std::uint64_t* items, std::size_t size) { sort_ascending(items, size); }
void sort_bucket(coded_pair* items, std::size_t size) { sort_ascending(items, size); }

}  // namespace kvtool::detail::cpu
