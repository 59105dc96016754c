// Characters and offsets seen as a range of strings, laid out as in Arrow and cuDF.
#pragma once

#include <kvtool/detail/pipeline/containers.hpp>
#include <kvtool/detail/rules/string_key.hpp>

#include <thrust/iterator/zip_iterator.h>

namespace kvtool {
namespace detail {

struct string_between {
  KVTOOL_ANY_SPACE
  template <class Bounds>
  KVTOOL_HOST_DEVICE string_key operator()(const Bounds& bounds) const {
    const auto first = static_cast<std::size_t>(thrust::get<0>(bounds));
    return {chars + first, static_cast<std::size_t>(thrust::get<1>(bounds)) - first};
  }

  const char* chars;
};

}  // namespace detail

inline namespace KVTOOL_SYSTEM {

/// As keys of any Thrust call. String i is the characters from offsets[i] up to offsets[i + 1]. It
/// owns nothing, and the keys of a result point into the same characters.
template <class Offsets, class Container = void>
class string_range {
 public:
  using value_type = string_key;
  using iterator = thrust::transform_iterator<detail::string_between,
                                              thrust::zip_iterator<thrust::tuple<Offsets, Offsets>>,
                                              string_key, string_key>;

  /// There is one more offset than there are strings, or none at all.
  string_range(const char* chars, Offsets first, std::size_t offsets)
      : first_(
            thrust::make_zip_iterator(thrust::make_tuple(first, offsets != 0 ? first + 1 : first)),
            {chars}),
        size_(offsets != 0 ? offsets - 1 : 0) {}

  [[nodiscard]] iterator begin() const { return first_; }
  [[nodiscard]] iterator end() const { return detail::advanced(first_, size_); }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  iterator first_;
  std::size_t size_;
};

template <class Chars, class Offsets>
string_range<detail::iterator_t<Offsets>, Offsets> strings_of(const Chars& chars,
                                                              const Offsets& offsets) {
  detail::require_reachable<detail::system_t<Offsets>, Chars>();
  return {thrust::raw_pointer_cast(chars.data()), offsets.begin(), offsets.size()};
}

template <class Offsets>
string_range<Offsets> strings_of(const char* chars, Offsets first, Offsets last) {
  return {chars, first, detail::rows_between(first, last)};
}

}  // namespace KVTOOL_SYSTEM

template <class Offsets, class Container>
struct detail::owner_of<string_range<Offsets, Container>> {
  using type = std::conditional_t<std::is_void_v<Container>, string_range<Offsets>, Container>;
};

}  // namespace kvtool
