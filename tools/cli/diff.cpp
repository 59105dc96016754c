#include "cli/commands.hpp"
#include "cli/row_reader.hpp"
#include "columns/select_rows.hpp"
#include "stream/difference.hpp"
#include "stream/redistribute.hpp"

namespace kvtool::cli {
namespace {

void write_rows(session& run, const column_table& all) {
  if (!run.given().changed) return run.write({all.keys, all.values});
  std::vector<std::int64_t> rows;
  for (std::size_t row = 0; row < all.values.size(); ++row) {
    if (io::element_value(all.values, row) != 0) rows.push_back(static_cast<std::int64_t>(row));
  }
  run.write({detail::gather(all.keys, rows), detail::gather(all.values, rows)});
}

/// Integers meet floats as f64, where that is exact. Returns the type of the result.
dtype match_values(std::span<input> sides) {
  const bool any_float =
      detail::is_float(sides[0].types().back()) || detail::is_float(sides[1].types().back());
  for (input& side : sides) {
    if (any_float && !detail::is_float(side.types().back()))
      side.convert_to(side.key_parts(), dtype::f64);
  }
  return detail::difference_type(sides[0].types().back(), sides[1].types().back());
}

}  // namespace

void diff(session& run) {
  const arguments& given = run.given();
  const std::span<input> sides = run.open_inputs(wanted::keys_and_value);
  const dtype type = match_values(sides);
  run.begin_output(run.keys(), {{"value", type}}, std::nullopt);
  row_reader a(run, sides.first(1), detail::operand::first);
  row_reader b(run, sides.last(1), detail::operand::second);
  const auto all_a = a.whole(run.work_bytes() / 2);
  if (const auto all_b = all_a ? b.whole(run.work_bytes() / 2) : std::nullopt) {
    require_one_encoding(sides, run.team());
    return write_rows(run, host::diff(*all_a, *all_b, {given.join, given.order()}, run.how()));
  }
  stream::run_set a_sums = a.aggregate(reduce_op::sum);
  a_sums.make_room();
  stream::run_set b_sums = b.aggregate(reduce_op::sum);
  require_one_encoding(sides, run.team());
  std::vector<stream::merger> ranges = stream::redistribute(run.team(), {&a_sums, &b_sums});
  for (stream::difference rows(std::move(ranges[0]), std::move(ranges[1]), given.join, type);
       !rows.empty();)
    write_rows(run, run.timed("merge", [&] { return rows.next(); }));
}

}  // namespace kvtool::cli
