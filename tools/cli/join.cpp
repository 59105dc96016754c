#include <set>

#include "cli/commands.hpp"
#include "cli/row_reader.hpp"

namespace kvtool::cli {
namespace {

/// The columns that one input brings to a join.
struct passed_columns {
  void add(session& run, input& from, std::size_t value, bool is_key) {
    const std::size_t given = is_key ? value : run.spell({&from, 1}, value).value_or(value);
    places.push_back(1 + given);
    fields.push_back(from.field(from.key_parts() + given));
    fields.back().type = from.types()[from.key_parts() + given];
  }

  /// In a batch as it is read: the key, and then these.
  std::vector<std::size_t> places{0};
  io::schema fields;
};

/// Among an input's values, which are all of its columns: those of its key.
std::vector<std::size_t> key_cells(const input& from) {
  const std::vector<std::size_t>& places = from.source().places();
  return {places.begin(), places.begin() + from.key_parts()};
}

/// Either input's cell may come to stand in a key column, so both are text or have the key's type.
void match_key_cells(const session& run, input& a, input& b) {
  for (std::size_t part = 0; part < a.key_parts(); ++part) {
    const std::size_t in_a = a.key_parts() + key_cells(a)[part];
    const std::size_t in_b = b.key_parts() + key_cells(b)[part];
    if (a.types()[in_a] == dtype::str && b.types()[in_b] == dtype::str) continue;
    a.convert_to(in_a, run.keys().fields()[part].type);
    b.convert_to(in_b, run.keys().fields()[part].type);
  }
}

io::schema joined_fields(io::schema a, std::span<const io::field> b,
                         const std::vector<std::size_t>& keys) {
  std::set<std::string> in_a;
  std::set<std::string> in_b;
  for (const io::field& each : a) in_a.insert(each.name);
  for (const io::field& each : b) in_b.insert(each.name);
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (in_b.contains(a[i].name) && std::ranges::count(keys, i) == 0) a[i].name += "_a";
  }
  for (const io::field& each : b) a.emplace_back(each).name += in_a.contains(each.name) ? "_b" : "";
  return a;
}

}  // namespace

void join(session& run) {
  const stream::pairing kind = run.given().pairs;
  const std::span<input> inputs =
      run.open_inputs(run.request(wanted::whole_rows), session::writing::meanwhile);
  input& a = inputs.front();
  input& b = inputs.back();
  b.keep_missing_keys_apart();
  if (kind == stream::pairing::outer) match_key_cells(run, a, b);
  const std::vector<std::size_t> a_keys = key_cells(a);
  const std::vector<std::size_t> b_keys = key_cells(b);

  passed_columns left;
  passed_columns right;
  for (std::size_t i = 0, size = a.value_types().size(); i < size; ++i)
    left.add(run, a, i, kind == stream::pairing::outer && std::ranges::count(a_keys, i) != 0);
  for (std::size_t i = 0, size = b.value_types().size();
       stream::takes_all_partners(kind) && i < size; ++i) {
    if (std::ranges::count(b_keys, i) == 0) right.add(run, b, i, false);
  }
  const io::schema fields = joined_fields(left.fields, right.fields, a_keys);
  for (std::size_t part = 0; kind == stream::pairing::outer && part < b_keys.size(); ++part)
    right.add(run, b, b_keys[part], true);
  run.begin_output({}, {.fields = fields, .are_keys = fields.size() == 1});

  row_reader a_rows = streamed(run, a);
  row_reader b_rows = streamed(run, b);
  stream::join_rows(
      kind, [&] { return io::selected(a_rows.next(), left.places); },
      [&] { return io::selected(b_rows.next(), right.places); }, run.room(), run.how(),
      [&](io::batch_view rows, bool lacks_left) {
        require_one_encoding(inputs, run.team());
        for (std::size_t part = 0; lacks_left && part < a_keys.size(); ++part)
          rows[a_keys[part]] = rows[fields.size() + part];
        rows.resize(fields.size());
        run.write(rows);
      });
}

}  // namespace kvtool::cli
