#include <kvtool/detail/rules/arithmetic.hpp>

#include "base/parallel.hpp"
#include "cli/commands.hpp"

namespace kvtool::cli {
namespace {

template <class ElementAt>
column tabulate(dtype type, std::uint64_t first, std::size_t rows, ElementAt element_at) {
  column result(type, rows);
  detail::with_type(type, [&]<class T>(T zero) {
    T* out = result.as<T>();
    detail::parallel_rows(rows, [&](std::size_t row) { out[row] = element_at(zero, first + row); });
  });
  return result;
}

}  // namespace

void generate(session& run) {
  const data::recipe& recipe = run.given().recipe;
  const std::uint64_t largest = run.given().largest_value;
  io::schema fields{{"key", run.given().reading.key_type.value_or(dtype::u32)}};
  if (fields.front().type == dtype::f16 || run.given().reading.value_type == dtype::f16 ||
      !run.given().reading.column_types.empty())
    throw usage_error("generate takes one type for the keys and one for the values, and not f16");
  if (fields.front().type == dtype::str)
    throw usage_error("generate makes numbers, so --key-type cannot be str");
  if (const auto type = run.given().reading.value_type) {
    if (!detail::with_type(*type, [&]<class T>(T) {
          return std::is_floating_point_v<T> || detail::fits<T>(largest);
        })) {
      throw usage_error("--max-value does not fit --value-type");
    }
    fields.push_back({"value", *type});
  }
  run.begin_output({}, {fields, recipe.rows});
  const std::size_t batch_rows = run.room().piece_bytes() / 8;
  for (std::uint64_t first = 0; first < recipe.rows; first += batch_rows) {
    const std::size_t size = std::min<std::uint64_t>(batch_rows, recipe.rows - first);
    io::batch rows;
    rows.push_back(tabulate(fields[0].type, first, size,
                            [&]<class T>(T, std::uint64_t row) { return recipe.key_at<T>(row); }));
    if (fields.size() > 1) {
      rows.push_back(tabulate(fields[1].type, first, size, [&]<class T>(T, std::uint64_t row) {
        return recipe.value_at<T>(row, largest);
      }));
    }
    run.write(io::view_of(rows));
  }
}

}  // namespace kvtool::cli
