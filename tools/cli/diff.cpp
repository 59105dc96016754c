#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/results.hpp"
#include "cli/row_reader.hpp"
#include "columns/select_rows.hpp"
#include "stream/difference.hpp"
#include "stream/sorted_totals.hpp"

namespace kvtool::cli {
namespace {

using value_types = std::vector<stream::difference::column_types>;

/// Integers meet floats as f64, where that is exact.
value_types match_values(std::span<input> sides) {
  if (sides[0].types().size() != sides[1].types().size())
    throw usage_error(
        "the two tables have different numbers of value columns; choose them with --value");
  value_types types;
  for (std::size_t i = sides[0].key_parts(); i < sides[0].types().size(); ++i) {
    unify_kind(sides, i);
    const bool any_float =
        detail::is_float(sides[0].types()[i]) || detail::is_float(sides[1].types()[i]);
    for (input& side : sides) {
      if (any_float && !detail::is_float(side.types()[i])) side.convert_to(i, dtype::f64);
      side.refuse_nat_in(i);
    }
    types.push_back({sides[0].types()[i], sides[1].types()[i]});
  }
  return types;
}

io::schema difference_fields(const input& a, const value_types& types, bool with_sides) {
  io::schema fields;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const io::field& values = a.source().fields()[a.key_parts() + i];
    const std::string name = types.size() == 1 ? "value" : values.name;
    if (types[i].a != dtype::str) {
      fields.push_back(
          {.name = name,
           .type = detail::difference_type(types[i].a, types[i].b),
           .time_type = values.time_type.empty() ? "" : "m" + values.time_type.substr(1)});
    }
    for (const bool is_a : {true, false}) {
      if (!with_sides) break;
      fields.push_back({.name = name + (is_a ? "_a" : "_b"),
                        .type = stream::difference::side_type(is_a ? types[i].a : types[i].b),
                        .binary = values.binary,
                        .time_type = values.time_type});
    }
  }
  if (with_sides) fields.push_back({"status", dtype::str});
  return fields;
}

io::batch only_changed(io::batch rows, bool has_status) {
  if (rows.empty()) return rows;
  const auto has_changed = [&](std::size_t row) {
    if (has_status) return rows.back().string_at(row) != stream::difference::unchanged;
    return std::any_of(rows.begin() + 1, rows.end(),
                       [&](const column& values) { return io::element_value(values, row) != 0; });
  };
  std::vector<std::int64_t> kept;
  for (std::size_t row = 0; row < rows.front().size(); ++row) {
    if (has_changed(row)) kept.push_back(static_cast<std::int64_t>(row));
  }
  for (column& each : rows) each = detail::gather(each, kept);
  return rows;
}

/// One table with one row for each key: the sum of its numbers, and the one text that it may have.
class grouped_side {
 public:
  grouped_side(session& run, input& from)
      : run_(run),
        from_(from),
        table_(run.keys().type(), from.value_types(), results_for(from.value_types()), run.room(),
               [&](const stream::budget& room) { return run.placement_in(room); }) {}

  stream::grouped_table& table() { return table_; }

  io::batch next() {
    io::batch rows = table_.next(stream::grouped_table::sums::as_totals);
    for (std::size_t i = 1; i < rows.size(); ++i) {
      if (rows[i].type() != dtype::str) continue;
      const std::span texts(rows[i + 1].as<count_type>(), rows[i + 1].size());
      if (const auto many = std::ranges::find_if(texts, [](count_type n) { return n > 1; });
          many != texts.end()) {
        throw format_error(
            fmt::format("{}: key {} has several texts in {}, and they cannot be added up; tell its "
                        "rows apart with another --key",
                        from_.source().name(),
                        run_.keys().describe(rows.front().view().slice(many - texts.begin(), 1)),
                        detail::quote(from_.source().fields()[from_.key_parts() + i - 1].name)));
      }
      rows.erase(rows.begin() + i + 1);
    }
    return rows;
  }

 private:
  static std::vector<stream::aggregate> results_for(const std::vector<dtype>& types) {
    std::vector<stream::aggregate> results;
    for (std::size_t i = 0; i < types.size(); ++i) {
      results.push_back({types[i] == dtype::str ? reduce_op::first : reduce_op::sum, i});
      if (types[i] == dtype::str) results.push_back({reduce_op::distinct, i});
    }
    return results;
  }

  session& run_;
  input& from_;
  stream::grouped_table table_;
};

}  // namespace

void diff(session& run) {
  const arguments& given = run.given();
  io::column_request columns = run.request(
      wanted::keys_and_value, given.sides ? io::value_kind::compared : io::value_kind::number);
  columns.takes_all_values = given.sides;
  const std::span<input> sides = run.open_inputs(columns);
  const value_types types = match_values(sides);
  const io::schema fields = difference_fields(sides[0], types, given.sides);
  const auto write = [&](const result_source& next) {
    const auto checked = [&] {
      io::batch rows = next();
      if (run.team().is_alone()) require_one_encoding(sides, run.team());
      return given.changed ? only_changed(std::move(rows), given.sides) : std::move(rows);
    };
    write_results(run, fields, checked, false, ranking::magnitude);
  };
  const auto subtract = [&](stream::difference::side_source a, stream::difference::side_source b) {
    stream::difference rows(std::move(a), std::move(b), types, given.join, given.sides);
    write([&] { return rows.next(); });
  };

  std::array<grouped_side, 2> grouped{{{run, sides[0]}, {run, sides[1]}}};
  const bool has_only_numbers = grouped[0].table().folds_only() != nullptr;
  if (has_only_numbers && can_fold_while_parsing(run, sides)) {
    fold_inputs(run, sides.first(1), *grouped[0].table().folds_only());
    grouped[0].table().make_room();
    fold_inputs(run, sides.last(1), *grouped[1].table().folds_only());
  } else {
    row_reader a(run, sides.first(1), detail::operand::first);
    row_reader b(run, sides.last(1), detail::operand::second);
    const auto all_a = fields.size() == 1 ? a.whole(run.work_bytes() / 2) : std::nullopt;
    if (const auto all_b = all_a ? b.whole(run.work_bytes() / 2) : std::nullopt) {
      auto [keys, values] =
          host::diff({all_a->front(), all_a->back()}, {all_b->front(), all_b->back()},
                     {given.join, run.order()}, run.how());
      return write(only(detail::batch_of(std::move(keys), std::move(values))));
    }
    if (has_only_numbers && run.order() == input_order::sorted && run.team().is_alone()) {
      stream::sorted_totals left([&] { return a.next(); }, sides[0].value_types(), run.room(),
                                 run.how());
      stream::sorted_totals right([&] { return b.next(); }, sides[1].value_types(), run.room(),
                                  run.how());
      return subtract([&] { return left.next(); }, [&] { return right.next(); });
    }
    a.add_to(grouped[0].table());
    grouped[0].table().make_room();
    b.add_to(grouped[1].table());
  }
  stream::grouped_table::share_out(run.team(), {&grouped[0].table(), &grouped[1].table()});
  subtract([&] { return grouped[0].next(); }, [&] { return grouped[1].next(); });
}

}  // namespace kvtool::cli
