// Groupings, joins, compound keys and rows of values in host memory.
#pragma once

#include <kvtool/detail/pipeline/numbers.hpp>
#include <kvtool/host.hpp>

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <vector>

namespace kvtool {
namespace detail {
class host_groups;
}

namespace host {

/// A matrix that someone else owns, row by row.
class matrix_view {
 public:
  /// Throws invalid_argument unless `width` is at least 1 and the elements make whole rows.
  matrix_view(column_view elements, std::size_t width);

  [[nodiscard]] column_view elements() const { return elements_; }
  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] std::size_t rows() const { return elements_.size() / width_; }

 private:
  column_view elements_;
  std::size_t width_;
};

inline matrix_view rows_of(column_view elements, std::size_t width) { return {elements, width}; }

/// Keys that someone else owns: one column, a list of columns such as `{country, year}`, or the
/// rows of a matrix. They are ordered column by column, and any column may hold strings.
class key_view {
 public:
  template <class Column,
            std::enable_if_t<std::is_convertible_v<const Column&, column_view>, int> = 0>
  key_view(const Column& keys) : key_view(rows_of(keys, 1)) {}
  key_view(matrix_view keys) : parts_{keys} {}
  key_view(const std::vector<column_view>& columns) {
    for (const column_view& each : columns) parts_.push_back(rows_of(each, 1));
  }
  key_view(std::initializer_list<column_view> columns) : key_view(std::vector(columns)) {}

  [[nodiscard]] const std::vector<matrix_view>& parts() const { return parts_; }
  [[nodiscard]] std::size_t rows() const { return parts_.empty() ? 0 : parts_.front().rows(); }

 private:
  std::vector<matrix_view> parts_;
};

/// Rows that were grouped by key once. It keeps no reference to the keys it was made from. Columns
/// of counts and row numbers are i64, and all but the inverse are computed when first asked for.
/// Threads may share one.
class grouping {
 public:
  grouping(const key_view& keys, execution how);
  /// `other` may then only be assigned to or destroyed.
  grouping(grouping&& other) noexcept;
  grouping& operator=(grouping&& other) noexcept;
  ~grouping();

  /// The number of groups.
  [[nodiscard]] std::size_t size() const;
  /// The distinct keys in ascending order, or that column of a compound key. Keys that were the
  /// rows of a matrix come as one column, row by row.
  [[nodiscard]] const column& keys(std::size_t part = 0) const;
  /// The distinct keys, where those are 128-bit integers.
  template <class Key, std::enable_if_t<detail::is_wide_v<Key>, int> = 0>
  [[nodiscard]] std::vector<Key> keys() const {
    using upper =
        std::conditional_t<std::is_same_v<Key, detail::wide_int>, std::int64_t, std::uint64_t>;
    const auto* high = keys(0).as<upper>();
    const auto* low = keys(1).as<std::uint64_t>();
    std::vector<Key> whole(size());
    for (std::size_t i = 0; i < whole.size(); ++i)
      whole[i] = static_cast<Key>(static_cast<detail::wide_uint>(high[i]) << 64 | low[i]);
    return whole;
  }

  [[nodiscard]] const column& counts() const;
  /// Each row's group.
  [[nodiscard]] const column& inverse() const;
  /// Each group's first row.
  [[nodiscard]] const column& first_rows() const;
  /// Where each group starts in `order()`, and then the number of rows.
  [[nodiscard]] const column& offsets() const;
  /// The rows in key order, and otherwise as they came.
  [[nodiscard]] const column& order() const;

  /// One result for each group, from one value for each row.
  [[nodiscard]] column reduce(column_view values, reduce_op op) const {
    return reduce(rows_of(values, 1), op);
  }
  /// The same for each column of a matrix. The result is a matrix too, row by row.
  [[nodiscard]] column reduce(matrix_view values, reduce_op op) const;
  /// For each group, the f64 that numpy.quantile gives for `share`, which is from 0 to 1.
  [[nodiscard]] column quantile(column_view values, double share) const {
    return quantile(rows_of(values, 1), share);
  }
  [[nodiscard]] column quantile(matrix_view values, double share) const;
  /// For each row, the sum of its group's values up to and with its own, in the type of a sum.
  [[nodiscard]] column cumsum(column_view values) const { return cumsum(rows_of(values, 1)); }
  [[nodiscard]] column cumsum(matrix_view values) const;
  /// Each row's place in its group from 0: in input order, or by a value and then by row.
  [[nodiscard]] column rank(std::optional<column_view> by = std::nullopt,
                            bool descending = false) const;
  /// For each row, its group's value.
  [[nodiscard]] column expand(column_view of_groups) const { return expand(rows_of(of_groups, 1)); }
  [[nodiscard]] column expand(matrix_view of_groups) const;

 private:
  std::unique_ptr<detail::host_groups> rows_;
};

/// The backend orders the keys. All else that a grouping does runs on the CPU, where the values
/// are.
inline grouping group_by(column_view keys, execution how = {}) { return {keys, how}; }
inline grouping group_by(const std::vector<column_view>& columns, execution how = {}) {
  return {columns, how};
}
inline grouping group_by(std::initializer_list<column_view> columns, execution how = {}) {
  return {columns, how};
}
inline grouping group_by(matrix_view keys, execution how = {}) { return {keys, how}; }

/// For a range of strings, such as a std::vector<std::string>.
template <class Range, detail::if_strings<Range> = 0>
grouping group_by(const Range& strings, execution how = {}) {
  return group_by(column(strings).view(), how);
}

/// For a range of 128-bit integers. They group as two columns, the high 64 bits and the low.
template <class Range, std::enable_if_t<detail::is_wide_v<detail::element_t<Range>>, int> = 0>
grouping group_by(const Range& keys, execution how = {}) {
  using upper = std::conditional_t<std::is_same_v<detail::element_t<Range>, detail::wide_int>,
                                   std::int64_t, std::uint64_t>;
  column high(dtype_of<upper>(), std::size(keys));
  column low(dtype::u64, std::size(keys));
  auto* next_high = high.as<upper>();
  auto* next_low = low.as<std::uint64_t>();
  for (const auto key : keys) {
    *next_high++ = static_cast<upper>(key >> 64);
    *next_low++ = static_cast<std::uint64_t>(key);
  }
  return group_by({high, low}, how);
}

/// Keys, and a row of values for each. Results of such calls hold their values row by row.
using matrix_table = table<column_view, matrix_view>;

column_table reduce(matrix_table rows, reduce_op op, input_order order = input_order::any,
                    execution how = {});
/// Both sides have one width.
column_table diff(matrix_table a, matrix_table b, const diff_options& options = {},
                  execution how = {});
/// Each row of values, as many times as its count says.
column expand(matrix_view values, column_view counts, execution how = {});

/// `op` of the values of each integer from `options.min` upwards. An integer without rows gets
/// zeros, or -1 from argmin and argmax.
column dense_reduce(table_view rows, reduce_op op, const dense_options& options = {},
                    execution how = {});
column dense_reduce(matrix_table rows, reduce_op op, const dense_options& options = {},
                    execution how = {});

/// The keys of the result have the parts of the input's. The rest is i64.
unique_result<std::vector<column>, column> unique(const key_view& keys,
                                                  key_order order = key_order::ascending,
                                                  execution how = {});

/// For each query, the values of the first row with that key or else `fill`, which is one element
/// or none for zero, and a u8 flag.
lookup_result<column, column> lookup(const key_view& keys, matrix_view values,
                                     const key_view& queries, column_view fill = {},
                                     execution how = {});
/// For each query, a u8 that is 1 if it is among `keys` and otherwise 0.
column isin(const key_view& queries, const key_view& keys, execution how = {});

/// The i64 rows of each pair with equal keys, by left row and then by right row. An outer join's
/// unmatched right rows come last.
join_result<column> join(const key_view& left, const key_view& right,
                         join_kind kind = join_kind::inner, execution how = {});

}  // namespace host
}  // namespace kvtool
