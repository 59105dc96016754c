// The calls of kvtool/async.hpp. Each presents the caller's memory to an operation. The same code,
// run without a workspace, measures how large one must be.
#include <kvtool/detail/fail.hpp>

#include "columns/folds.hpp"
#include "doors/async_door.hpp"
#include "ops/call.hpp"

namespace kvtool::async {
namespace {

namespace ops = detail::ops;
using detail::fixed_column;
using detail::fixed_keys;
using detail::key_columns;
using detail::site;
using detail::value_rows;
using ops::require;

/// While `workspace_bytes` goes through the calls, the workspace that they only measure.
thread_local detail::workspace* measured = nullptr;

struct measuring {
  explicit measuring(detail::workspace& meter) { measured = &meter; }
  measuring(const measuring&) = delete;
  measuring& operator=(const measuring&) = delete;
  ~measuring() { measured = nullptr; }
};

/// Runs `operation(site)`, once no output overlaps an input.
template <class Operation>
void enqueue(const call& on, std::initializer_list<column_view> inputs,
             std::initializer_list<output> outputs, Operation operation) {
  detail::workspace memory(on.workspace, on.workspace_size);
  detail::cuda_call how{.scratch = measured, .pace = detail::call_pace::measures};
  if (measured == nullptr) {
    require(on.outcome != nullptr,
            "a call that never waits needs a status record in device memory");
    require(on.workspace != nullptr, "a call that never waits needs a workspace");
    how = {on.stream, &memory, nullptr, nullptr, detail::call_pace::enqueues, on.outcome};
    for (const column_view& in : inputs) {
      require(in.type() != dtype::str, "calls that never wait take no strings");
      for (const output& out : outputs)
        detail::require_apart({in.bytes(), in.size_bytes()},
                              {out.bytes, out.capacity * size_of(out.type)});
    }
  }
  operation(detail::cuda_site(how));
}

key_columns keys_of(const input& keys) { return {keys.column, keys.rows}; }

value_rows rows_for(const input& keys, column_view values, std::size_t width) {
  require(width != 0, "a row of values has at least one element");
  detail::require_same_size(keys.column.size() * width, values.size());
  return {values, width};
}

/// The rows for which each output that is given has room, and `most` at most.
std::size_t common_capacity(std::size_t most, std::initializer_list<output> others) {
  for (const output& out : others) {
    if (out.bytes != nullptr) most = std::min(most, out.capacity);
  }
  return most;
}

void fill_bins(const call& on, const input& keys, const value_rows* values, reduce_op op,
               const output& results, dense_options options) {
  const std::size_t bins = results.capacity / (values != nullptr ? values->width : 1);
  require(options.bins.value_or(bins) == bins,
          "the number of bins must be the capacity of the output");
  options.bins = bins;
  fixed_column out(results, SIZE_MAX, "the output",
                   values == nullptr ? std::optional(dtype::u64) : std::nullopt);
  enqueue(on, {keys.column, values != nullptr ? values->elements : column_view()}, {results},
          [&](site& gpu) { ops::dense_reduce(gpu, keys_of(keys), values, op, options, out); });
}

/// Goes through the calls of one kind that need the most, with `most.rows` rows.
void rehearse(operation which, const limits& most) {
  // Nothing is launched, so any address will do.
  std::byte anywhere{};
  const std::int64_t some_rows = 0;
  const auto column_of = [&](dtype type, std::size_t size) {
    return column_view(type, &anywhere, size);
  };
  const auto room = [&](dtype type, std::size_t size) { return output(type, &anywhere, size); };
  const std::size_t rows = most.rows;
  const input keys(column_of(most.keys, rows), &some_rows);
  const column_view values = column_of(most.values, rows * most.width);
  const output numbers = room(dtype::i64, rows);
  // An index is built for many queries, and narrow ones are widened.
  const column_view queries =
      column_of(most.keys, size_of(most.keys) < 4 ? rows : detail::max_rows >> 8);
  switch (which) {
    case operation::unique:
      for (const key_order order : {key_order::ascending, key_order::first_seen})
        unique({}, keys, {room(most.keys, rows), numbers, numbers, numbers}, order);
      return;
    case operation::reduce:
    case operation::dense_reduce:
      for (const detail::reduction_facts& each : detail::all_reductions) {
        const dtype type = detail::reduced_type(each.op, most.values);
        if (which == operation::reduce) {
          reduce({}, keys, values, each.op, room(most.keys, rows), room(type, values.size()),
                 most.width);
        } else {
          dense_reduce({}, keys, values, each.op, room(type, most.bins * most.width), {},
                       most.width);
        }
      }
      if (which == operation::reduce) return;
      [[fallthrough]];
    case operation::dense_histogram:
      dense_histogram({}, keys.column, room(dtype::i64, most.bins));
      return dense_histogram({}, keys, column_of(most.values, rows),
                             room(detail::reduced_type(reduce_op::sum, most.values), most.bins));
    case operation::expand:
      return expand({}, values, column_of(dtype::u8, rows), room(most.values, 0), most.width);
    case operation::diff:
      // A side with one row takes a tile of its own, and values of two types take another route.
      for (const dtype other :
           {most.values, detail::is_float(most.values) ? dtype::f16 : dtype::i8}) {
        diff({}, {keys, values}, {column_of(most.keys, 1), column_of(other, most.width)},
             room(most.keys, rows + 1),
             room(detail::difference_type(most.values, other), values.size() + most.width),
             join_kind::inner, most.width);
      }
      return;
    case operation::lookup:
      return lookup({}, {keys, column_of(most.values, rows)}, queries,
                    room(most.values, queries.size()));
    case operation::isin: return isin({}, queries, keys, room(dtype::u8, queries.size()));
    case operation::join: return join({}, keys, keys, numbers, numbers, join_kind::outer);
  }
}

}  // namespace

std::size_t workspace_bytes(operation which, const limits& most) {
  detail::workspace meter;
  const measuring while_here(meter);
  const bool has_bins = which == operation::dense_histogram || which == operation::dense_reduce;
  for (limits fewer = most;; fewer.bins = fewer.bins * 7 / 8) {
    rehearse(which, fewer);
    if (!has_bins || fewer.bins == 0) break;
  }
  // Fewer rows may take another route, or round their tiles up further. The margin covers both.
  constexpr std::size_t spare_bytes = std::size_t{2} << 20;
  return meter.peak_bytes() + meter.peak_bytes() / 8 + spare_bytes;
}

void unique(const call& on, input keys, const unique_outputs& out, key_order order) {
  require(out.inverse.bytes == nullptr || out.inverse.capacity >= keys.column.size(),
          "the inverse needs room for every row of the input");
  const std::size_t rows = common_capacity(out.keys.capacity, {out.counts, out.first_rows});
  fixed_keys distinct(out.keys, keys.column.type(), rows);
  fixed_column counts(out.counts, rows, "the counts");
  fixed_column inverse(out.inverse, SIZE_MAX, "the inverse");
  fixed_column first_rows(out.first_rows, rows, "the first rows");
  enqueue(on, {keys.column}, {out.keys, out.counts, out.inverse, out.first_rows}, [&](site& gpu) {
    ops::unique(gpu, keys_of(keys), order,
                {&distinct, counts.indexes(), inverse.indexes(), first_rows.indexes()});
  });
}

void reduce(const call& on, input keys, column_view values, reduce_op op, output distinct,
            output results, std::size_t width) {
  const value_rows cells = rows_for(keys, values, width);
  const std::size_t rows = std::min(distinct.capacity, results.capacity / width);
  fixed_keys found(distinct, keys.column.type(), rows);
  fixed_column out(results, rows, "the results");
  enqueue(on, {keys.column, values}, {distinct, results}, [&](site& gpu) {
    ops::reduce(gpu, {keys_of(keys), cells}, op, input_order::any, {found, out});
  });
}

void dense_reduce(const call& on, input keys, column_view values, reduce_op op, output results,
                  const dense_options& options, std::size_t width) {
  const value_rows cells = rows_for(keys, values, width);
  fill_bins(on, keys, &cells, op, results, options);
}

void dense_histogram(const call& on, input keys, output counts, const dense_options& options) {
  fill_bins(on, keys, nullptr, reduce_op::count, counts, options);
}

void dense_histogram(const call& on, input keys, column_view weights, output totals,
                     const dense_options& options) {
  dense_reduce(on, keys, weights, reduce_op::sum, totals, options);
}

void expand(const call& on, column_view values, input counts, output out, std::size_t width) {
  const value_rows cells = rows_for(counts, values, width);
  fixed_column repeated(out, out.capacity / width, "the output");
  enqueue(on, {values, counts.column}, {out},
          [&](site& gpu) { ops::expand(gpu, cells, keys_of(counts), repeated); });
}

void diff(const call& on, table<input, column_view> a, table<input, column_view> b, output keys,
          output differences, join_kind join, std::size_t width) {
  const detail::keyed_rows left{keys_of(a.keys), rows_for(a.keys, a.values, width)};
  const detail::keyed_rows right{keys_of(b.keys), rows_for(b.keys, b.values, width)};
  const std::size_t rows = std::min(keys.capacity, differences.capacity / width);
  fixed_keys found(keys, a.keys.column.type(), rows);
  fixed_column out(differences, rows, "the differences");
  enqueue(on, {a.keys.column, a.values, b.keys.column, b.values}, {keys, differences},
          [&](site& gpu) { ops::diff(gpu, left, right, {join}, {found, out}); });
}

void lookup(const call& on, table<input, column_view> source, input keys, output values,
            output found, column_view fill) {
  const std::size_t rows = common_capacity(values.capacity, {found});
  fixed_column out(values, rows, "the values");
  fixed_column flags(found, rows, "the flags", dtype::u8);
  const bool in_place =
      values.bytes == keys.column.bytes() && size_of(values.type) == size_of(keys.column.type());
  enqueue(on, {source.keys.column, source.values, in_place ? column_view() : keys.column},
          {values, found}, [&](site& gpu) {
            ops::lookup(gpu, {keys_of(source.keys), source.values}, keys_of(keys), {fill}, &out,
                        flags.if_given());
          });
}

void isin(const call& on, input queries, input keys, output found) {
  fixed_column flags(found, found.capacity, "the flags", dtype::u8);
  enqueue(on, {queries.column, keys.column}, {found}, [&](site& gpu) {
    ops::lookup(gpu, {keys_of(keys), {}}, keys_of(queries), {}, nullptr, &flags);
  });
}

void join(const call& on, input left, input right, output left_rows, output right_rows,
          join_kind kind) {
  const std::size_t rows = std::min(left_rows.capacity, right_rows.capacity);
  fixed_column of_left(left_rows, rows, "the left rows");
  fixed_column of_right(right_rows, rows, "the right rows");
  enqueue(on, {left.column, right.column}, {left_rows, right_rows}, [&](site& gpu) {
    ops::join(gpu, keys_of(left), keys_of(right), kind, of_left, of_right);
  });
}

void check(const status& outcome) {
  if (outcome.fault == fault::none) return;
  if (outcome.fault == fault::too_little_room)
    throw invalid_argument("the result has " + std::to_string(outcome.rows) +
                           " rows, but its outputs have room for " +
                           std::to_string(outcome.fault_row) + "; give them a larger capacity");
  const status::wording& facts = outcome.detail;
  const detail::bin_rule bins{facts.min_is_negative
                                  ? detail::wide_int{static_cast<std::int64_t>(facts.min)}
                                  : detail::wide_int{facts.min},
                              facts.bins, false};
  const auto key = [&] {
    const std::string first =
        detail::describe({facts.key_type, reinterpret_cast<const std::byte*>(&facts.key), 1}, 0);
    return facts.key_goes_on ? "(" + first + ", ...)" : first;
  };
  ops::fail_with({outcome.fault, static_cast<std::uint64_t>(outcome.fault_row)}, key,
                 facts.result_type, facts.has_bins ? &bins : nullptr);
}

}  // namespace kvtool::async
