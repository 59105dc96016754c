#include <charconv>

#include "cli/commands.hpp"
#include "io/text_escape.hpp"

namespace kvtool::cli {
namespace {

column parse_default(const std::string& text, dtype type) {
  column value(type, 1);
  detail::with_type(type, [&]<class T>(T) {
    const auto [end, status] =
        std::from_chars(text.data(), text.data() + text.size(), *value.as<T>());
    if (status == std::errc() && end == text.data() + text.size()) return;
    throw usage_error("--default " + io::quote(text) + " is not a value of the table's type, " +
                      std::string(name_of(type)));
  });
  return value;
}

}  // namespace

void lookup(session& run) {
  const io::batch table = run.read_all(*run.open(0, wanted::keys_and_value));
  const io::batch queries = run.read_all(*run.open_queries(1));
  const column& keys = queries.front();
  io::schema fields{{"key", keys.type()}, {"value", table[1].type()}};
  if (const auto& fallback = run.given().fallback) {
    const column values = host::expand_by_key({table[0], table[1]}, keys,
                                              parse_default(*fallback, table[1].type()), run.how());
    run.begin_output(fields, keys.size());
    run.write({keys, values});
    return;
  }
  const auto [values, found] = host::lookup({table[0], table[1]}, keys, run.how());
  fields.push_back({"found", found.type()});
  run.begin_output(fields, keys.size());
  run.write({keys, values, found});
}

}  // namespace kvtool::cli
