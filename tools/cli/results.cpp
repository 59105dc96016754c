#include "cli/results.hpp"

#include <ranges>

#include "base/parallel.hpp"
#include "columns/missing.hpp"
#include "columns/select_rows.hpp"
#include "cpu/sort.hpp"
#include "stream/row_sorter.hpp"

namespace kvtool::cli {
namespace {

/// For each value a number that is lower the better it ranks. NaNs come last.
column places_of(column_view values, ranking order) {
  column places(dtype::u64, values.size());
  detail::parallel_rows(values.size(), [=, numbers = detail::value_reader(values),
                                        codes = detail::key_reader(values),
                                        out = places.as<std::uint64_t>()](std::size_t row) {
    if (values.is_missing(row)) {
      out[row] = 0;
    } else if (detail::is_float(numbers.type)) {
      const double real = numbers.real(row);
      out[row] =
          ~(std::isnan(real) ? 0
                             : detail::encode_key(order == ranking::value ? real : std::abs(real)));
    } else {
      const detail::wide_int whole = numbers.integer(row);
      out[row] =
          ~(order == ranking::value ? codes[row]
                                    : static_cast<std::uint64_t>(whole < 0 ? -whole : whole));
    }
  });
  return places;
}

/// The `wanted` best rows in order, after two columns that rank them: whether the value is missing,
/// and its place.
io::batch best_of(const io::batch& rows, std::size_t wanted, ranking order) {
  const column lacks = detail::missing_flags(rows[1]);
  const column places = places_of(rows[1], order);
  const auto* lack = lacks.as<std::uint8_t>();
  // A heap pays only while it turns most rows away.
  const bool is_few = wanted < places.size() / 16;
  std::vector<std::int64_t> kept(is_few ? wanted : places.size());
  if (is_few) {
    const auto rank = [lack, place = places.as<std::uint64_t>()](std::int64_t row) {
      return std::tuple(lack[row], place[row], row);
    };
    std::ranges::partial_sort_copy(
        std::views::iota(std::int64_t{0}, static_cast<std::int64_t>(places.size())), kept, {}, rank,
        rank);
  } else if (!kept.empty()) {
    const auto sorted = detail::cpu::sorted_pairs({}, places);
    std::ranges::transform(std::span(sorted.data(), sorted.size()), kept.begin(),
                           &detail::cpu::coded_pair::payload);
    if (rows[1].view().validity() != nullptr)
      std::ranges::stable_partition(kept, [lack](std::int64_t row) { return lack[row] == 0; });
    kept.resize(std::min(wanted, kept.size()));
  }
  io::batch best = detail::batch_of(detail::gather(lacks, kept), detail::gather(places, kept));
  for (const column& each : rows) best.push_back(detail::gather(each, kept));
  return best;
}

/// The best rows of each batch are merged, so even they need not fit in memory.
void write_top(session& run, const result_columns& shown, const result_source& next,
               ranking order) {
  if (shown.fields.front().type == dtype::str)
    throw usage_error("--top needs a first result that is a number");
  std::size_t wanted_rows = run.given().top.value();
  stream::row_sorter best(3, run.room(), backend::cpu);
  run.team().relay(
      [&] {
        const io::batch rows = next();
        return rows.empty() ? io::batch() : best_of(rows, wanted_rows, order);
      },
      [&](const io::batch_view& rows) { best.add(rows, input_order::sorted); });
  run.begin_output(run.keys(), shown);
  for (io::batch_view rows; wanted_rows != 0 && !(rows = best.next()).front().empty();) {
    const std::size_t size = std::min(wanted_rows, rows.front().size());
    run.write(detail::slice({rows.begin() + 2, rows.end()}, 0, size));
    wanted_rows -= size;
  }
}

}  // namespace

result_source only(io::batch rows) {
  return [held = std::make_shared<io::batch>(std::move(rows))] { return std::exchange(*held, {}); };
}

void write_results(session& run, const io::schema& fields, const result_source& next,
                   bool has_counts, ranking order) {
  result_columns shown{.fields = fields,
                       .bars = has_counts ? std::optional<std::size_t>(0) : std::nullopt};
  const auto timed_next = [&] { return run.timed("merge", next); };
  if (run.given().top) return write_top(run, shown, timed_next, order);
  // A result of one batch is checked whole before any of it is written, and its length is known.
  io::batch rows = timed_next();
  io::batch second = rows.empty() ? io::batch() : timed_next();
  if (second.empty() && run.team().is_alone()) shown.rows = rows.empty() ? 0 : rows.front().size();
  run.begin_output(run.keys(), shown);
  if (!rows.empty()) run.write(io::view_of(rows));
  for (rows = std::move(second); !rows.empty(); rows = timed_next())
    run.write(io::view_of(std::exchange(rows, {})));
}

}  // namespace kvtool::cli
