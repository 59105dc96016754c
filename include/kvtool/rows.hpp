// A flat range seen as a matrix, row by row, with a width that is known at run time.
#pragma once

#include <kvtool/detail/pipeline/containers.hpp>
#include <kvtool/detail/pipeline/matrix.hpp>

namespace kvtool {
inline namespace KVTOOL_SYSTEM {

/// As values, its columns are reduced or subtracted one by one, and its rows are repeated whole. As
/// keys, its rows are compound keys of up to 8 columns. Results are flat, row by row.
/// It owns nothing, and its iterators serve only as arguments of kvtool's calls.
template <class Iterator, class Container = void>
class row_range {
 public:
  using iterator = detail::row_iterator<Iterator>;
  using value_type = detail::value_t<iterator>;

  row_range(Iterator first, std::size_t elements, std::size_t width) : first_(first, width) {
    if (width == 0 || elements % width != 0) {
      throw invalid_argument(std::to_string(elements) + " elements do not make rows of " +
                             std::to_string(width));
    }
    size_ = elements / width;
  }

  [[nodiscard]] iterator begin() const { return first_; }
  [[nodiscard]] iterator end() const { return detail::advanced(first_, size_); }
  /// The number of rows.
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t width() const { return first_.width(); }

 private:
  iterator first_;
  std::size_t size_;
};

template <class Container>
row_range<detail::iterator_t<Container>, Container> rows_of(const Container& elements,
                                                            std::size_t width) {
  return {elements.begin(), elements.size(), width};
}

template <class Iterator>
row_range<Iterator> rows_of(Iterator first, Iterator last, std::size_t width) {
  return {first, detail::rows_between(first, last), width};
}

}  // namespace KVTOOL_SYSTEM

template <class Iterator, class Container>
struct detail::owner_of<row_range<Iterator, Container>> {
  using type = std::conditional_t<std::is_void_v<Container>, row_range<Iterator>, Container>;
};

}  // namespace kvtool
