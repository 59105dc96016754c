#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/results.hpp"
#include "cli/row_reader.hpp"
#include "columns/build_strings.hpp"
#include "columns/missing.hpp"
#include "columns/select_rows.hpp"
#include "stream/difference.hpp"
#include "stream/redistribute.hpp"
#include "stream/sorted_partials.hpp"

namespace kvtool::cli {
namespace {

using value_types = std::vector<stream::difference::column_types>;

/// Whether the inputs are lists of keys, each of which counts 1.
bool are_lists(std::span<input> sides, const io::input_options& given) {
  const auto is_list = [](const input& each) { return each.types().size() == each.key_parts(); };
  const auto list = std::ranges::find_if(sides, is_list);
  if (list == sides.end()) return false;
  for (const input& each : sides) {
    if (is_list(each) || each.field(0).vacant) continue;
    throw format_error(
        fmt::format("{} has keys but no values, and {} has both; give two lists or two tables",
                    list->name(), each.name()));
  }
  const auto header_of = [](const input& each) { return io::lower_case(each.field(0).name); };
  const auto may_lack_header = [&](const input& each) {
    return each.source().found().header_line != 0 && each.types().front() == dtype::str &&
           header_of(each) != "key";
  };
  if (given.columns.keys.empty() && !given.text.header_line &&
      std::ranges::all_of(sides, may_lack_header) && header_of(sides[0]) != header_of(sides[1])) {
    throw format_error(
        fmt::format("{} and {} start with different rows, which may be keys and not headers; give "
                    "--no-header, or --key and --b-key",
                    sides[0].name(), sides[1].name()));
  }
  return true;
}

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

/// Where it matters, this has the sides give their numbers as typed too, and adds the places of the
/// fields that will show them to `spelled`.
io::schema difference_fields(const session& run, std::span<input> sides, const value_types& types,
                             bool is_list, std::vector<std::size_t>& spelled) {
  io::schema fields;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const io::field values = is_list ? io::field{} : sides[0].field(sides[0].key_parts() + i);
    const std::string name = types.size() == 1 ? "value" : values.name;
    if (types[i].a != dtype::str) {
      fields.push_back(
          {.name = name,
           .type = detail::difference_type(types[i].a, types[i].b),
           .time_type = values.time_type.empty() ? "" : "m" + values.time_type.substr(1)});
    }
    if (!run.given().sides) continue;
    const bool is_spelled = !is_list && run.spell(sides, i);
    for (const auto& [ending, type] : {std::pair("_a", types[i].a), std::pair("_b", types[i].b)}) {
      if (is_spelled) spelled.push_back(fields.size());
      fields.push_back(is_spelled ? io::numerals_named(name + ending)
                                  : io::field{.name = name + ending,
                                              .type = stream::difference::side_type(type),
                                              .binary = values.binary,
                                              .time_type = values.time_type});
    }
  }
  if (run.given().sides) fields.push_back({"status", dtype::str});
  return fields;
}

/// One row for each key of a side: its count, or the sum of its numbers and the one text that it
/// may have. The spellings of numbers follow, for keys that have only one.
stream::fold_rule rule_for(const session& run, const input& side, const value_types& types,
                           bool is_list) {
  if (is_list) return {{{reduce_op::count}}, {}};
  const std::vector<dtype> read = side.value_types();
  std::vector<stream::aggregate> results(read.size());
  for (std::size_t i = 0; i < read.size(); ++i) {
    results[i] = {reduce_op::sum, i};
    if (read[i] == dtype::str)
      results[i].how = i < types.size() ? stream::pick_rule::agreed : stream::pick_rule::sole;
  }
  return {results, read, [&](column_view key, std::size_t value) {
            throw format_error(fmt::format(
                "{}: key {} has several texts in {}, and they cannot be added up; tell its rows "
                "apart with another --key",
                side.name(), run.keys().describe(key),
                detail::quote(side.field(side.key_parts() + value).name)));
          }};
}

/// Each number as it was typed, or printed where it has no `spellings`.
column as_typed(column_view numbers, column_view spellings) {
  using digits = std::array<char, io::number_chars>;
  const auto text_at = [&](std::size_t row, digits&& room) -> std::string_view {
    if (numbers.is_missing(row)) return {};
    if (const std::string_view typed = spellings.string_at(row); !typed.empty()) return typed;
    return {room.data(), io::print_element(room.data(), numbers, row, {})};
  };
  column texts = detail::build_strings(
      numbers.size(), [&](std::size_t row) { return text_at(row, {}).size(); },
      [&](std::size_t row, char* out) { return std::ranges::copy(text_at(row, {}), out).out; });
  detail::copy_missing(numbers, texts);
  return texts;
}

/// One call of an engine. Returns false, with nothing written, where changes are asked about and a
/// difference is NaN, since that does not show whether its sides differ.
bool subtract_in_memory(session& run, const io::batch_view& a, const io::batch_view& b,
                        const io::schema& fields) {
  const arguments& given = run.given();
  auto [keys, values] =
      host::diff({a[0], a[1]}, {b[0], b[1]}, {given.join, run.order()}, run.how());
  column changed(dtype::i64, given.changed || given.exit_code ? values.size() : 0);
  std::size_t kept = 0;
  bool has_nan = false;
  const detail::value_reader differences(values.view());
  // Whether a key has changed may be a coin toss, so nothing branches on it.
  for (std::int64_t row = 0, *out = changed.as<std::int64_t>(); row < std::ssize(changed); ++row) {
    const double apart = differences.number(row);
    has_nan |= std::isnan(apart);
    out[kept] = row;
    kept += apart != 0 ? 1 : 0;
  }
  if (has_nan) return false;
  if (kept != 0) run.note_difference();
  io::batch rows = detail::batch_of(std::move(keys), std::move(values));
  for (column& each : rows) {
    if (given.changed && kept != each.size())
      each = detail::gather(each, detail::as_rows(changed).first(kept));
  }
  write_results(run, fields, only(std::move(rows)), false, ranking::magnitude);
  return true;
}

}  // namespace

void diff(session& run) {
  const arguments& given = run.given();
  io::column_request columns = run.request(
      wanted::keys_and_value, given.sides ? io::value_kind::compared : io::value_kind::number);
  columns.takes_all_values = given.sides;
  columns.takes_lists = true;
  const std::span<input> sides = run.open_inputs(columns);
  const bool is_list = are_lists(sides, given.reading);
  const value_types types = is_list ? value_types{{dtype::i64, dtype::i64}} : match_values(sides);
  std::vector<std::size_t> spelled;
  const io::schema fields = difference_fields(run, sides, types, is_list, spelled);
  const std::array rules{rule_for(run, sides[0], types, is_list),
                         rule_for(run, sides[1], types, is_list)};

  // Each of `partials` gives one side's next partial result.
  const auto subtract = [&](auto& partials) {
    std::array<io::batch, 2> held;
    const auto totals_of = [&](std::size_t side) {
      held[side].clear();
      held[side] = rules[side].finish(partials[side].next(), stream::fold_rule::sums::as_totals);
      return io::view_of(held[side]);
    };
    stream::difference both([&] { return totals_of(0); }, [&] { return totals_of(1); },
                            {types, given.join, given.sides, given.changed, given.tolerance});
    const auto next = [&] {
      io::batch rows = both.next();
      if (run.team().is_alone()) require_one_encoding(sides, run.team());
      if (rows.empty()) return rows;
      for (std::size_t i = 0; i < spelled.size(); ++i)
        rows[1 + spelled[i]] = as_typed(rows[1 + spelled[i]], rows[1 + fields.size() + i]);
      rows.resize(1 + fields.size());
      return rows;
    };
    write_results(run, fields, next, false, ranking::magnitude);
    if (both.has_differed()) run.note_difference();
  };

  std::array totals{run.make_aggregator(rules[0], run.keys().type()),
                    run.make_aggregator(rules[1], run.keys().type())};
  if (run.order() == input_order::any && (is_list || can_fold_while_parsing(run, sides))) {
    for (const std::size_t side : {0, 1}) {
      fold_inputs(run, sides.subspan(side, 1), totals.at(side));
      totals.at(side).runs.make_room();
    }
  } else {
    row_reader a(run, sides.first(1), detail::operand::first);
    row_reader b(run, sides.last(1), detail::operand::second);
    const bool is_plain = fields.size() == 1 && !is_list && given.tolerance == 0;
    const auto all_a = is_plain ? a.whole(run.work_bytes() / 2) : std::nullopt;
    const auto all_b = all_a ? b.whole(run.work_bytes() / 2) : std::nullopt;
    if (all_b && subtract_in_memory(run, *all_a, *all_b, fields)) return;
    if (run.order() == input_order::sorted && run.team().is_alone()) {
      std::array<stream::sorted_partials, 2> steps{
          {{[&] { return a.next(); }, rules[0], run.room(), run.how()},
           {[&] { return b.next(); }, rules[1], run.room(), run.how()}}};
      return subtract(steps);
    }
    a.add_to(totals[0]);
    totals[0].runs.make_room();
    b.add_to(totals[1]);
  }
  const column splitters =
      stream::agree_on_splitters(run.team(), {&totals[0].runs, &totals[1].runs});
  std::array merged{stream::own_range(run.team(), totals[0].runs, splitters),
                    stream::own_range(run.team(), totals[1].runs, splitters)};
  subtract(merged);
}

}  // namespace kvtool::cli
