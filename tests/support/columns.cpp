#include "support/columns.hpp"

#include <kvtool/detail/fail.hpp>

#include <cstring>
#include <limits>

#include "columns/dtypes.hpp"

#include "cuda/plan/tile_sizes.hpp"

namespace kvtool::test {
namespace {

template <class ElementAt>
column tabulate(dtype type, std::size_t rows, ElementAt element_at) {
  column result(type, rows);
  detail::with_type(type, [&]<class T>(T zero) {
    T* out = result.as<T>();
    for (std::size_t row = 0; row < rows; ++row) out[row] = element_at(zero, row);
  });
  return result;
}

}  // namespace

column make_keys(dtype type, const data::recipe& recipe) {
  if (type == dtype::boolean || detail::is_half(type)) {
    // Any 16 bits are a float, so there are NaNs of both signs, infinities and subnormals.
    column bits = make_keys(type == dtype::boolean ? dtype::u8 : dtype::u16, recipe);
    if (type == dtype::boolean)
      std::for_each_n(bits.as<u8>(), bits.size(), [](u8& bit) { bit &= 1; });
    return column(column_view(type, bits.bytes(), bits.size()));
  }
  return tabulate(type, recipe.rows,
                  [&]<class T>(T, std::size_t row) { return recipe.key_at<T>(row); });
}

column make_values(dtype type, std::size_t rows, u64 seed) {
  const data::recipe random{.seed = seed};
  if (type == dtype::boolean) return make_keys(type, {.rows = rows, .seed = seed});
  if (detail::is_half(type)) {
    column bits = tabulate(dtype::u16, rows, [&](auto, std::size_t row) {
      return detail::format_of(type).round((random.unit(row) - 0.5) * (1 << row % 9));
    });
    return column(column_view(type, bits.bytes(), rows));
  }
  return tabulate(type, rows, [&]<class T>(T, std::size_t row) {
    if constexpr (std::is_floating_point_v<T>) {
      // Every bit is used, at one of 20 scales, so sums round but no part of a term is dropped.
      constexpr int bits = std::numeric_limits<T>::digits;
      const auto digits = static_cast<double>(static_cast<i64>(random.word(row)) >> (63 - bits));
      return static_cast<T>(
          std::ldexp(digits, 19 - bits - static_cast<int>(random.word(row, 1) % 20)));
    } else {
      return static_cast<T>(static_cast<T>(random.word(row)) / (sizeof(T) == 8 ? 1 << 24 : 1));
    }
  });
}

column make_counts(dtype type, std::size_t rows, u64 largest) {
  const data::recipe random{.seed = rows};
  return tabulate(type, rows,
                  [&]<class T>(T, std::size_t row) { return random.value_at<T>(row, largest); });
}

std::ostream& operator<<(std::ostream& out, const input_case& input) {
  return out << input.recipe.rows << ' ' << name_of(input.type) << " keys, "
             << data::shapes.at(static_cast<std::size_t>(input.recipe.form)).name << ", distinct "
             << input.recipe.distinct;
}

std::vector<input_case> edge_cases() {
  constexpr std::array<u64, 5> distinct{3, 200, 5000, 100000, 1 << 22};
  std::vector<u64> sizes{0, 1, 2, 31, 32, 33, 40001};
  for (const u64 edge : detail::gpu::tile_edges) {
    sizes.insert(sizes.end(), {edge - 1, edge, edge + 1});
  }
  std::vector<input_case> cases;
  for (const dtype type : all_types) {
    for (const u64 rows : sizes) {
      const std::size_t turn = cases.size();
      cases.push_back({type,
                       {data::shapes.at(turn % data::shapes.size()).id, rows,
                        distinct.at(turn % distinct.size()), turn}});
    }
  }
  return cases;
}

testing::AssertionResult same(column_view actual, column_view expected) {
  if (actual.type() != expected.type()) {
    return testing::AssertionFailure()
           << "type " << name_of(actual.type()) << ", expected " << name_of(expected.type());
  }
  const std::size_t width = size_of(actual.type());
  for (std::size_t row = 0; row < std::min(actual.size(), expected.size()); ++row) {
    if (actual.type() == dtype::str ? actual.string_at(row) != expected.string_at(row)
                                    : std::memcmp(actual.bytes() + row * width,
                                                  expected.bytes() + row * width, width) != 0) {
      return testing::AssertionFailure()
             << "row " << row << " of " << actual.size() << " is " << detail::describe(actual, row)
             << ", expected " << detail::describe(expected, row) << " of " << expected.size();
    }
  }
  if (actual.size() == expected.size()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << actual.size() << " rows, expected " << expected.size();
}

testing::AssertionResult same_results(column_view actual, column_view expected, reduce_op op) {
  if (op != reduce_op::stddev || actual.size() != expected.size()) return same(actual, expected);
  for (std::size_t row = 0; row < actual.size(); ++row) {
    const double found = actual.as<double>()[row];
    const double wanted = expected.as<double>()[row];
    if (std::isnan(wanted) ? !std::isnan(found) : !(std::abs(found - wanted) <= wanted * 0x1p-48))
      return same(actual.slice(row, 1), expected.slice(row, 1)) << ", which is row " << row;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult same(const column_table& actual, const column_table& expected) {
  if (auto keys = same(actual.keys, expected.keys); !keys) return keys << " (keys)";
  return same(actual.values, expected.values) << " (values)";
}

}  // namespace kvtool::test
