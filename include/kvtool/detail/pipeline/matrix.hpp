// A matrix passes through the calls as an iterator over its rows. Keys are read through it, and
// values through its flat elements. Any other iterator counts as a matrix of one column.
#pragma once

#include <kvtool/detail/pipeline/key_fields.hpp>
#include <kvtool/detail/pipeline/thrust_system.hpp>

#include <thrust/iterator/iterator_facade.h>
#include <thrust/iterator/permutation_iterator.h>

#include <string>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Elements>
class row_iterator
    : public thrust::iterator_facade<row_iterator<Elements>, row_key<value_t<Elements>>,
                                     typename thrust::iterator_system<Elements>::type,
                                     thrust::random_access_traversal_tag,
                                     row_key<value_t<Elements>>, std::ptrdiff_t> {
 public:
  row_iterator() = default;
  row_iterator(Elements elements, std::size_t width)
      : elements_(elements), width_(static_cast<std::ptrdiff_t>(width)) {}

  [[nodiscard]] Elements elements() const { return elements_ + row_ * width_; }
  [[nodiscard]] std::size_t width() const { return static_cast<std::size_t>(width_); }

  // What the facade calls.
  KVTOOL_ANY_SPACE
  [[nodiscard]] KVTOOL_HOST_DEVICE row_key<value_t<Elements>> dereference() const {
    row_key<value_t<Elements>> key{};
    for (; key.width < most_row_key_width && key.width < width_; ++key.width)
      key.fields[key.width] = value_t<Elements>(elements_[row_ * width_ + key.width]);
    return key;
  }
  [[nodiscard]] KVTOOL_HOST_DEVICE bool equal(const row_iterator& other) const {
    return row_ == other.row_;
  }
  [[nodiscard]] KVTOOL_HOST_DEVICE std::ptrdiff_t distance_to(const row_iterator& other) const {
    return other.row_ - row_;
  }
  KVTOOL_HOST_DEVICE void advance(std::ptrdiff_t rows) { row_ += rows; }
  KVTOOL_HOST_DEVICE void increment() { ++row_; }
  KVTOOL_HOST_DEVICE void decrement() { --row_; }

 private:
  Elements elements_;
  std::ptrdiff_t width_ = 1;
  std::ptrdiff_t row_ = 0;
};

template <class Iterator>
inline constexpr bool is_matrix_v = is_row_v<value_t<Iterator>>;

/// The type of one element of a column or a matrix.
template <class Iterator>
using cell_t = flat_t<value_t<Iterator>>;

template <class Iterator>
Iterator cells_of(Iterator column) {
  return column;
}
template <class Elements>
Elements cells_of(row_iterator<Elements> matrix) {
  return matrix.elements();
}

template <class Iterator>
std::size_t width_of(const Iterator& /*column*/) {
  return 1;
}
template <class Elements>
std::size_t width_of(const row_iterator<Elements>& matrix) {
  return matrix.width();
}

/// The same, for a matrix whose rows are keys.
template <class Iterator>
std::size_t key_width_of(const Iterator& keys) {
  const std::size_t width = width_of(keys);
  if (width <= most_row_key_width) return width;
  throw invalid_argument("a key has " + std::to_string(width) + " columns, and may have at most " +
                         std::to_string(most_row_key_width));
}

inline void require_same_width(std::size_t a, std::size_t b) {
  if (a == b) return;
  throw invalid_argument("one side's rows have " + std::to_string(a) + " columns and the other's " +
                         std::to_string(b) + "; they must have the same");
}

template <class... Iterators>
constexpr bool require_no_matrix() {
  constexpr bool none = !(is_matrix_v<Iterators> || ...);
  static_assert(none, "this call takes no rows of values");
  return none;
}

/// The end of `rows` rows in a flat output, each as wide as those of `input`.
template <class Out, class Input>
Out past_rows(Out out, std::size_t rows, const Input& input) {
  return detail::advanced(out, rows * width_of(input));
}

struct cell_in_column {
  KVTOOL_HOST_DEVICE std::int64_t operator()(std::int64_t row) const {
    return row * width + column;
  }

  std::int64_t width = 1;
  std::int64_t column = 0;
};

/// One column of flat `cells`, which are laid out as `input` is.
template <class Input, class Cells>
auto column_like([[maybe_unused]] const Input& input, Cells cells,
                 [[maybe_unused]] std::size_t column) {
  if constexpr (is_matrix_v<Input>) {
    return thrust::make_permutation_iterator(
        cells, by_row(cell_in_column{static_cast<std::int64_t>(input.width()),
                                     static_cast<std::int64_t>(column)}));
  } else {
    return cells;
  }
}

template <class Input>
auto column_of(const Input& input, std::size_t column) {
  return detail::column_like(input, cells_of(input), column);
}

template <class Rows>
struct cell_of_picked_row {
  KVTOOL_HOST_DEVICE std::int64_t operator()(std::int64_t cell) const {
    return rows[cell / width] * width + cell % width;
  }

  Rows rows;
  std::int64_t width;
};

/// The flat cells of those rows of `input` whose numbers `rows` gives.
template <class Input, class Rows>
auto picked_cells(const Input& input, Rows rows) {
  if constexpr (is_matrix_v<Input>) {
    return thrust::make_permutation_iterator(
        input.elements(),
        by_row(cell_of_picked_row<Rows>{rows, static_cast<std::int64_t>(input.width())}));
  } else {
    return thrust::make_permutation_iterator(input, rows);
  }
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
