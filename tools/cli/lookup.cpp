#include <charconv>

#include "cli/commands.hpp"
#include "core/text_escape.hpp"

namespace kvtool::cli {
namespace {

column parse_default(const std::string& text, dtype type) {
  column value(type, 1);
  detail::with_type(type, [&]<class T>(T) {
    const auto [end, status] =
        std::from_chars(text.data(), text.data() + text.size(), *value.as<T>());
    if (status == std::errc() && end == text.data() + text.size()) return;
    throw usage_error("--default " + detail::quote(text) + " is not a value of the table's type, " +
                      std::string(name_of(type)));
  });
  return value;
}

}  // namespace

void lookup(session& run) {
  const std::span<input> inputs = run.open_inputs(wanted::keys_and_value);
  const column_table table = run.read_all(inputs.first(1));
  const column keys = run.read_all(inputs.last(1)).keys;
  io::schema others{{"value", table.values.type()}};
  if (const auto& fallback = run.given().fallback) {
    const column values = host::expand_by_key(
        view_of(table), keys, parse_default(*fallback, table.values.type()), run.how());
    run.begin_output(run.keys(), others, keys.size());
    run.write({keys, values});
    return;
  }
  const auto [values, found] = host::lookup(view_of(table), keys, run.how());
  others.push_back({"found", found.type()});
  run.begin_output(run.keys(), others, keys.size());
  run.write({keys, values, found});
}

}  // namespace kvtool::cli
