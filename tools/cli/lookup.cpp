#include "cli/commands.hpp"
#include "cli/row_reader.hpp"
#include "columns/select_rows.hpp"
#include "io/text/number_cells.hpp"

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

/// `rows` are keys, values and flags of 1, which are missing where a key was not found. A default
/// takes the place of the flags.
void write_answers(session& run, const io::batch_view& rows, column_view fallback) {
  std::vector<std::int64_t> found(rows[2].size());
  for (std::size_t row = 0; row < found.size(); ++row)
    found[row] = rows[2].is_missing(row) ? -1 : static_cast<std::int64_t>(row);
  const column values = detail::gather(rows[1], found, fallback);
  if (run.given().fallback) return run.write({rows[0], values});
  run.write({rows[0], values, detail::gather(rows[2], found)});
}

}  // namespace

void lookup(session& run) {
  const std::span<input> inputs = run.open_inputs(
      run.request(wanted::keys_and_value, io::value_kind::picked), session::writing::meanwhile);
  (void)run.spell(inputs.first(1), 0);
  inputs.front().keep_missing_keys_apart();
  io::schema others{inputs.front().source().fields().back()};
  others.front().name = "value";
  const column fallback = parse_default(run.given().fallback, others.front());
  if (!run.given().fallback) others.push_back({"found", dtype::u8});
  run.begin_output(run.keys(), {others});

  row_reader table = streamed(run, inputs.front());
  row_reader queries = streamed(run, inputs.back());
  std::vector<std::uint8_t> flags;
  stream::join_rows(
      stream::pairing::first, [&] { return io::batch_view(2, queries.next().front()); },
      [&] {
        const io::batch_view rows = table.next();
        flags.resize(rows.front().size(), 1);
        return io::batch_view{rows.front(), rows.back(), flags};
      },
      run.room(), run.how(),
      [&](const io::batch_view& rows, bool /*lacks_left*/) {
        require_one_encoding(inputs, run.team());
        write_answers(run, rows, fallback);
      });
}

}  // namespace kvtool::cli
