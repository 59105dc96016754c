#include "stream/sorted_lookup.hpp"

#include "columns/select_rows.hpp"
#include "stream/key_search.hpp"

namespace kvtool::detail::stream {

lookup_result<column, column> look_up(table_view table, column_view keys, execution how) {
  if (!is_text(table.values.type())) return host::lookup(table, keys, how);
  auto [rows, found] = host::lookup({table.keys, row_numbers(table.keys.size())}, keys, how);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (load<std::uint8_t>(found.bytes(), i) == 0) store<std::int64_t>(rows.bytes(), i, -1);
  }
  return {gather(table.values, as_rows(rows)), std::move(found)};
}

sorted_lookup::sorted_lookup(dtype keys, dtype values, const budget& room, execution how)
    : value_type_(values),
      how_(how),
      table_({keys, dtype::i64, bits_of(values)}, room.divided(2), how),
      queries_(is_float(keys) ? std::vector{keys, dtype::i64, bits_of(keys)}
                              : std::vector{keys, dtype::i64},
               room.divided(2), how),
      answers_({dtype::i64, bits_of(values), dtype::u8, bits_of(keys)}, room.divided(2), how),
      key_type_(keys) {}

void sorted_lookup::add_table(table_view rows) {
  table_.add({rows.keys, row_numbers(rows.keys.size(), rows_),
              as_type(bits_of(value_type_), rows.values)});
  rows_ += rows.keys.size();
}

void sorted_lookup::add_queries(column_view keys) {
  const column numbers = row_numbers(keys.size(), rows_);
  batch_view columns{keys, numbers};
  if (is_float(key_type_)) columns.push_back(as_type(bits_of(key_type_), keys));
  queries_.add(columns);
  rows_ += keys.size();
}

void sorted_lookup::finish(const std::function<void(const batch_view&)>& consume) {
  batch table = table_.next();
  for (batch queries; !(queries = queries_.next()).front().empty();) {
    for (std::size_t first = 0, size = queries.front().size(); first < size;) {
      // A key's first row is in the first batch that reaches it.
      const batch_view rest = detail::slice(view_of(queries), first, size - first);
      const std::size_t covered =
          table[0].empty() ? size - first : rows_up_to(rest[0], last_of(table[0]));
      if (covered != 0) answer({table[0], table[2]}, detail::slice(rest, 0, covered));
      first += covered;
      if (first != size) table = table_.next();
    }
  }
  for (batch rows; !(rows = answers_.next()).front().empty();)
    consume({as_type(key_type_, rows[3]), as_type(value_type_, rows[1]), rows[2]});
}

void sorted_lookup::answer(table_view table, const batch_view& queries) {
  const auto [values, found] = look_up(table, queries[0], how_);
  answers_.add({queries[1], values, found,
                is_float(key_type_) ? queries[2] : as_type(bits_of(key_type_), queries[0])});
}

}  // namespace kvtool::detail::stream
