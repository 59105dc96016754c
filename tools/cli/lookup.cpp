#include "cli/commands.hpp"
#include "cli/row_reader.hpp"
#include "columns/select_rows.hpp"
#include "io/text/number_cells.hpp"
#include "stream/sorted_lookup.hpp"

namespace kvtool::cli {
namespace {

/// What a key that is not found gets. Empty for zero or the empty string.
column parse_default(const std::optional<std::string>& text, const io::field& values) {
  if (!text) return values.is_numeral ? column(std::array{"0"}) : column();
  if (values.type == dtype::str) return column(std::array{*text});
  column value(values.type, 1);
  if (io::parse_number(*text, values.type, {.converts = detail::is_float(values.type)},
                       value.bytes()))
    return value;
  throw usage_error("--default " + detail::quote(*text) + " is not a value of the table's type, " +
                    std::string(name_of(values.type)));
}

/// `rows` are keys, values and flags. A default takes the place of the flags.
void write_answers(session& run, const io::batch_view& rows, column_view fallback) {
  const auto* found = rows[2].as<std::uint8_t>();
  std::vector<std::int64_t> picked(rows[2].size());
  for (std::size_t row = 0; row < picked.size(); ++row)
    picked[row] = found[row] != 0 ? static_cast<std::int64_t>(row) : -1;
  const column values = detail::gather(rows[1], picked, fallback);
  run.write(run.given().fallback ? io::batch_view{rows[0], values}
                                 : io::batch_view{rows[0], values, rows[2]});
}

void search_in_memory(session& run, table_view table, column_view keys, column_view fallback) {
  std::size_t answer_bytes = 3 * sizeof(count_type);
  for (std::size_t row = 0; table.values.type() == dtype::str && row < table.values.size(); ++row)
    answer_bytes =
        std::max(answer_bytes, 4 * sizeof(count_type) + 2 * table.values.string_at(row).size());
  for (std::size_t first = 0; first < keys.size();) {
    const std::size_t size =
        stream::rows_within(keys.size() - first, run.work_bytes() / 2, [&](std::size_t rows) {
          return stream::working_bytes({keys.slice(first, rows), {}}, answer_bytes);
        });
    const auto [values, found] = stream::look_up(table, keys.slice(first, size), run.how());
    write_answers(run, {keys.slice(first, size), values, found}, fallback);
    first += size;
  }
}

}  // namespace

void lookup(session& run) {
  const std::span<input> inputs = run.open_inputs(
      run.request(wanted::keys_and_value, io::value_kind::picked), session::writing::meanwhile);
  (void)run.spell(inputs.first(1), 0);
  const dtype value_type = inputs.front().types().back();
  io::schema others{inputs.front().source().fields().back()};
  others.front().name = "value";
  const column fallback = parse_default(run.given().fallback, others.front());
  if (!run.given().fallback) others.push_back({"found", dtype::u8});
  run.begin_output(run.keys(), {others});

  row_reader table(run, inputs.first(1));
  row_reader queries(run, inputs.last(1));
  if (const auto all = table.whole(run.work_bytes() / 3)) {
    while (const auto rows = queries.next()) {
      require_one_encoding(inputs, run.team());
      search_in_memory(run, {all->front(), all->back()}, rows->front(), fallback);
    }
    return;
  }
  stream::sorted_lookup search(run.keys().type(), value_type, run.room(), run.how());
  while (const auto rows = table.next()) search.add_table({rows->front(), rows->back()});
  while (const auto rows = queries.next()) search.add_queries(rows->front());
  require_one_encoding(inputs, run.team());
  search.finish([&](const io::batch_view& rows) { write_answers(run, rows, fallback); });
}

}  // namespace kvtool::cli
