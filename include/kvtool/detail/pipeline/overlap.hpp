// Keeping a call's outputs off its inputs, as far as iterators show their memory.
#pragma once

#include <kvtool/detail/fail.hpp>
#include <kvtool/detail/pipeline/matrix.hpp>

#include <thrust/iterator/zip_iterator.h>
#include <thrust/type_traits/is_contiguous_iterator.h>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Iterator>
auto* address_of(Iterator contiguous) {
  return thrust::raw_pointer_cast(&*contiguous);
}

template <class Iterator>
struct zipped {
  using members = void;
};
template <class Members>
struct zipped<thrust::zip_iterator<Members>> {
  using members = Members;
};

/// Calls `visit(byte_range)` for each array behind `size` elements: the iterator's own, a matrix's,
/// or those that it zips.
template <std::size_t Field = 0, class Iterator, class Visit>
void each_array([[maybe_unused]] const Iterator& first, [[maybe_unused]] std::size_t size,
                [[maybe_unused]] const Visit& visit) {
  using members = typename zipped<Iterator>::members;
  if constexpr (thrust::is_contiguous_iterator<Iterator>::value) {
    if (size != 0)
      visit(byte_range{reinterpret_cast<const std::byte*>(address_of(first)),
                       size * sizeof(value_t<Iterator>)});
  } else if constexpr (!std::is_same_v<Iterator, decltype(cells_of(first))>) {
    each_array(cells_of(first), size * width_of(first), visit);
  } else if constexpr (!std::is_void_v<members>) {
    if constexpr (Field < field_count_v<members>) {
      each_array(field_of<Field>(first.get_iterator_tuple()), size, visit);
      each_array<Field + 1>(first, size, visit);
    }
  }
}

/// Whether each element of `out` takes just the place of the same one of `in`.
template <class In, class Out>
bool is_in_place([[maybe_unused]] const In& in, [[maybe_unused]] const Out& out) {
  if constexpr (thrust::is_contiguous_iterator<In>::value &&
                thrust::is_contiguous_iterator<Out>::value) {
    return sizeof(value_t<In>) == sizeof(value_t<Out>) &&
           reinterpret_cast<const std::byte*>(address_of(in)) ==
               reinterpret_cast<const std::byte*>(address_of(out));
  } else {
    return false;
  }
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
