#include <kvtool/detail/rules/arithmetic.hpp>

#include "base/parallel.hpp"
#include "cli/commands.hpp"

namespace kvtool::cli {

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
    for (const io::field& each : fields) {
      const bool is_key = rows.empty();
      detail::with_type(each.type, [&]<class T>(T) {
        detail::parallel_rows(
            size, [=, out = rows.emplace_back(each.type, size).as<T>()](std::size_t row) {
              out[row] =
                  is_key ? recipe.key_at<T>(first + row) : recipe.value_at<T>(first + row, largest);
            });
      });
    }
    run.write(io::view_of(rows));
  }
}

}  // namespace kvtool::cli
