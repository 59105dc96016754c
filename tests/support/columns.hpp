// Making and comparing columns in tests.
#pragma once

#include <gmock/gmock.h>
#include <kvtool/host.hpp>

#include <array>
#include <initializer_list>
#include <vector>

#include "data/shapes.hpp"

namespace kvtool::test {

using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

inline constexpr std::array all_types{dtype::i8,  dtype::i16, dtype::i32, dtype::i64, dtype::u8,
                                      dtype::u16, dtype::u32, dtype::u64, dtype::f32, dtype::f64};

inline constexpr std::array all_reductions{
    reduce_op::sum,    reduce_op::min,      reduce_op::max,    reduce_op::mean,
    reduce_op::count,  reduce_op::first,    reduce_op::last,   reduce_op::stddev,
    reduce_op::median, reduce_op::distinct, reduce_op::argmin, reduce_op::argmax};

template <class T>
column of(std::initializer_list<T> elements) {
  return column(column_view(elements.begin(), elements.size()));
}

template <class K, class V>
column_table table_of(std::initializer_list<K> keys, std::initializer_list<V> values) {
  return {of(keys), of(values)};
}

column make_keys(dtype type, const data::recipe& recipe);
/// Signed values are centred on zero, and floats span many magnitudes.
column make_values(dtype type, std::size_t rows, u64 seed);
/// Uniform in [0, largest].
column make_counts(dtype type, std::size_t rows, u64 largest);

struct input_case {
  dtype type;
  data::recipe recipe;

  [[nodiscard]] column keys() const { return make_keys(type, recipe); }
};

std::ostream& operator<<(std::ostream& out, const input_case& input);

/// Every type at sizes around each tile edge, with the shapes and key counts taken in rotation.
std::vector<input_case> edge_cases();

/// The same type and the same bits.
testing::AssertionResult same(column_view actual, column_view expected);
testing::AssertionResult same(const column_table& actual, const column_table& expected);
/// The same, except that a standard deviation need only be within its error bound.
testing::AssertionResult same_results(column_view actual, column_view expected, reduce_op op);

#define EXPECT_ERROR(statement, type, text) \
  EXPECT_THAT([&] { statement; }, testing::ThrowsMessage<type>(testing::HasSubstr(text)))

}  // namespace kvtool::test
