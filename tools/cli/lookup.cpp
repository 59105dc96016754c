#include "cli/commands.hpp"
#include "cli/row_reader.hpp"
#include "io/text/cell_types.hpp"
#include "stream/sorted_lookup.hpp"

namespace kvtool::cli {
namespace {

/// Empty if there is no --default.
column parse_default(const std::optional<std::string>& text, dtype type) {
  column value(type, text ? 1 : 0);
  if (!text || io::parse_number(*text, type, '.', value.bytes())) return value;
  throw usage_error("--default " + detail::quote(*text) + " is not a value of the table's type, " +
                    std::string(name_of(type)));
}

/// `rows` are keys, values and flags. A default takes the place of the flags.
void write_answers(session& run, const io::batch_view& rows, column_view fallback) {
  if (fallback.empty()) return run.write(rows);
  column values(rows[1]);
  const auto* found = rows[2].as<std::uint8_t>();
  for (std::size_t row = 0, width = fallback.size_bytes(); row < values.size(); ++row) {
    if (found[row] == 0) std::copy_n(fallback.bytes(), width, values.bytes() + row * width);
  }
  run.write({rows[0], values});
}

void search_in_memory(session& run, table_view table, column_view keys, column_view fallback) {
  for (std::size_t first = 0; first < keys.size();) {
    const std::size_t size =
        stream::rows_within(keys.size() - first, run.work_bytes() / 2, [&](std::size_t rows) {
          return stream::working_bytes({keys.slice(first, rows), {}}, 3 * sizeof(count_type));
        });
    const auto [values, found] = host::lookup(table, keys.slice(first, size), run.how());
    write_answers(run, {keys.slice(first, size), values, found}, fallback);
    first += size;
  }
}

}  // namespace

void lookup(session& run) {
  const std::span<input> inputs = run.open_inputs(wanted::keys_and_value);
  const dtype value_type = inputs.front().types().back();
  const column fallback = parse_default(run.given().fallback, value_type);
  io::schema others{{"value", value_type}};
  if (fallback.empty()) others.push_back({"found", dtype::u8});
  run.begin_output(run.keys(), others, std::nullopt);

  row_reader table(run, inputs.first(1));
  row_reader queries(run, inputs.last(1));
  if (const auto all = table.whole(run.work_bytes() / 3)) {
    while (const auto rows = queries.next()) {
      require_one_encoding(inputs, run.team());
      search_in_memory(run, *all, rows->keys, fallback);
    }
    return;
  }
  stream::sorted_lookup search(run.keys().type(), value_type, run.room(), run.how());
  while (const auto rows = table.next()) search.add_table(view_of(*rows));
  while (const auto rows = queries.next()) search.add_queries(rows->keys);
  require_one_encoding(inputs, run.team());
  search.finish([&](const io::batch_view& rows) { write_answers(run, rows, fallback); });
}

}  // namespace kvtool::cli
