#include "cli/results.hpp"

#include <numeric>
#include <ranges>

#include "base/parallel.hpp"
#include "columns/missing.hpp"
#include "columns/select_rows.hpp"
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

/// The `wanted` best rows, after two columns that rank them: whether the value is missing, and its
/// place.
io::batch best_of(const io::batch& rows, std::size_t wanted, ranking order) {
  const column lacks = detail::missing_flags(rows[1]);
  const column places = places_of(rows[1], order);
  const auto rank = [lack = lacks.as<std::uint8_t>(), place = places.as<std::uint64_t>()](
                        std::int64_t row) { return std::tuple(lack[row], place[row], row); };
  std::vector<std::int64_t> kept(std::min(wanted, places.size()));
  if (kept.size() == places.size()) {
    std::iota(kept.begin(), kept.end(), 0);
  } else {
    std::ranges::partial_sort_copy(
        std::views::iota(std::int64_t{0}, static_cast<std::int64_t>(places.size())), kept, {}, rank,
        rank);
  }
  io::batch best = detail::batch_of(detail::gather(lacks, kept), detail::gather(places, kept));
  for (const column& each : rows) best.push_back(detail::gather(each, kept));
  return best;
}

/// The best rows of each batch are sorted together, so even they need not fit in memory.
void write_top(session& run, const io::schema& fields, const result_source& next, ranking order,
               const std::function<void()>& begin, const share_column& shares) {
  if (fields.front().type == dtype::str)
    throw usage_error("--top needs a first result that is a number");
  std::size_t wanted_rows = run.given().top.value();
  std::vector<dtype> types{dtype::u8, dtype::u64, run.keys().type()};
  for (const io::field& each : fields) types.push_back(each.type);
  stream::row_sorter best(types, 3, run.room(), {backend::cpu});
  run.team().relay(
      [&] {
        const io::batch rows = next();
        return rows.empty() ? io::batch() : best_of(rows, wanted_rows, order);
      },
      [&](const io::batch_view& rows) { best.add(rows); });
  begin();
  for (io::batch rows; wanted_rows != 0 && !(rows = best.next()).front().empty();) {
    const io::batch_view kept = detail::slice({rows.begin() + 2, rows.end()}, 0,
                                              std::min(wanted_rows, rows.front().size()));
    shares.write(kept);
    wanted_rows -= kept.front().size();
  }
}

}  // namespace

io::schema share_column::added_to(io::schema fields) const {
  if (run_.given().percent) fields.push_back({"percent", dtype::f64});
  return fields;
}

void share_column::write(io::batch_view rows) const {
  if (!run_.given().percent) return run_.write(rows);
  column shares(dtype::f64, rows.back().size());
  const auto* counts = rows.back().as<count_type>();
  std::transform(counts, counts + shares.size(), shares.as<double>(), [&](count_type each) {
    return 100 * static_cast<double>(each) /
           static_cast<double>(std::max<std::uint64_t>(all_rows_, 1));
  });
  rows.push_back(shares);
  run_.write(rows);
}

result_source only(io::batch rows) {
  return [held = std::make_shared<io::batch>(std::move(rows))] { return std::exchange(*held, {}); };
}

void write_results(session& run, const io::schema& fields, const result_source& next,
                   bool has_counts, ranking order) {
  const share_column shares(run);
  result_columns shown{.fields = shares.added_to(fields),
                       .bars = has_counts ? std::optional<std::size_t>(0) : std::nullopt};
  const auto begin = [&] { run.begin_output(run.keys(), shown); };
  const auto timed_next = [&] { return run.timed("merge", next); };
  if (run.given().top) return write_top(run, fields, timed_next, order, begin, shares);
  // A result of one batch is checked whole before any of it is written, and its length is known.
  io::batch rows = timed_next();
  io::batch second = rows.empty() ? io::batch() : timed_next();
  if (second.empty() && run.team().is_alone()) shown.rows = rows.empty() ? 0 : rows.front().size();
  begin();
  if (!rows.empty()) shares.write(io::view_of(rows));
  for (rows = std::move(second); !rows.empty(); rows = timed_next()) {
    shares.write(io::view_of(rows));
    rows.clear();
  }
}

}  // namespace kvtool::cli
