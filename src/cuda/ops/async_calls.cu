// The calls of kvtool/async.hpp. Each checks its arguments, enqueues an operation from the caller's
// workspace, and ends with a kernel that writes the status. The same code, run with no workspace,
// measures how large one must be.
#include <kvtool/async.hpp>
#include <kvtool/detail/fail.hpp>

#include "columns/folds.hpp"
#include "cuda/keys/coded_keys.cuh"
#include "cuda/ops/operations.cuh"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

using async::fault;

struct write_status {
  __device__ void operator()(u64 /*only*/) const {
    async::status status{static_cast<std::int64_t>(rows()), 0, fault::none, wording};
    if (record != nullptr && record->fault.any()) {
      const fault_report first = record->first_fault();
      status.fault = first.kind;
      status.fault_row = static_cast<std::int64_t>(first.row);
      if (first.kind == (names_input ? fault::key_out_of_range : fault::overflow))
        status.detail.key = load_bits(keys, key_bytes, first.row);
    } else if (rows() > capacity) {
      status.fault = fault::too_little_room;
      status.fault_row = static_cast<std::int64_t>(capacity);
    }
    *out = status;
  }

  row_count rows;
  u64 capacity;
  const outcome_ref::record* record = nullptr;
  async::status::wording wording = {};
  /// The keys that a fault names: the input's for a dense histogram, and otherwise the result's.
  const std::byte* keys = nullptr;
  u32 key_bytes = 0;
  bool names_input = false;
  async::status* out = nullptr;
};

void require(bool holds, const char* message) {
  if (!holds) throw invalid_argument(message);
}

void require_output(const async::output& out, dtype type, const char* name) {
  if (out.type != type || (out.bytes == nullptr && out.capacity != 0)) {
    throw invalid_argument(std::string(name) + " must be device memory for elements of type " +
                           std::string(name_of(type)));
  }
}

counted_column counted(const async::input& in) {
  require(!is_text(in.column.type()), "calls that never wait take no strings");
  return {in.column, in.rows};
}

value_rows rows_for(const async::input& keys, column_view values, std::size_t width) {
  require(!is_text(values.type()), "calls that never wait take no strings");
  require(width != 0, "a row of values has at least one element");
  require_same_size(keys.column.size() * width, values.size());
  return {values, width};
}

/// One of the caller's outputs, as a column of a result.
struct fixed_output {
  fixed_output(context& ctx, const async::output& out, std::size_t capacity, std::size_t width = 1)
      : memory(out.bytes), rows(ctx, &memory, width * size_of(out.type), capacity) {}

  given_sink memory;
  result_column rows;
};

struct fixed_indices {
  fixed_indices(context& ctx, const async::output& out, std::size_t input_rows,
                std::size_t capacity)
      : memory(out.bytes),
        rows(ctx, {out.bytes != nullptr ? &memory : nullptr, out.type}, capacity) {
    if (out.bytes != nullptr) require_index_type(out.type, input_rows);
  }

  given_sink memory;
  index_result rows;
};

/// The keys of an operation on their way in and out, and the status that ends it.
class keyed_call {
 public:
  keyed_call(context& ctx, const async::input& first, const async::input& second,
             const async::output& out, std::size_t capacity)
      : ctx_(ctx),
        out_(out),
        capacity_(capacity),
        memory_(out.bytes),
        sink_(memory_, out.type),
        coded(ctx, counted(first).view, counted(second).view, &sink_, {.capacity = capacity}),
        result(ctx) {
    require_output(out, first.column.type(), "the distinct keys");
  }

  void finish(dtype result_type, async::status* status) {
    coded.deliver(result);
    each_row(ctx_, 1,
             write_status{.rows = result.rows(max_rows),
                          .capacity = capacity_,
                          .record = result.ref().device,
                          .wording = {out_.type, result_type, false, 0, 0, 0},
                          .keys = out_.bytes,
                          .key_bytes = static_cast<u32>(size_of(out_.type)),
                          .out = status});
  }

 private:
  context& ctx_;
  async::output out_;
  std::size_t capacity_;
  given_sink memory_;
  plain_key_sink sink_;

 public:
  coded_keys coded;
  outcome result;
};

void enqueue_unique(context& ctx, async::status* status, const async::input& keys,
                    const async::unique_outputs& out) {
  const std::size_t rows = keys.column.size();
  std::size_t capacity = out.keys.capacity;
  for (const async::output& other : {out.counts, out.first_rows}) {
    if (other.bytes != nullptr) capacity = smaller(capacity, other.capacity);
  }
  require(out.inverse.bytes == nullptr || out.inverse.capacity >= rows,
          "the inverse needs room for every row of the input");
  fixed_indices counts(ctx, out.counts, rows, capacity);
  fixed_indices inverse(ctx, out.inverse, rows, unlimited);
  fixed_indices first_rows(ctx, out.first_rows, rows, capacity);
  result_column no_offsets(ctx, nullptr, 0);
  index_result no_members(ctx, {});
  keyed_call call(ctx, keys, column_view(), out.keys, capacity);
  describe_groups(
      ctx, {call.coded.first(), keys.rows}, input_order::any,
      {call.coded.distinct(), counts.rows, inverse.rows, first_rows.rows, no_offsets, no_members},
      call.result);
  call.finish(dtype::i64, status);
}

void enqueue_reduce(context& ctx, async::status* status, const async::input& keys,
                    column_view values, reduce_op op, const async::output& distinct,
                    const async::output& results, std::size_t width) {
  const value_rows rows = rows_for(keys, values, width);
  require_output(results, reduced_type(op, values.type()), "the results");
  const std::size_t capacity = smaller(distinct.capacity, results.capacity / width);
  fixed_output out(ctx, results, capacity, width);
  keyed_call call(ctx, keys, column_view(), distinct, capacity);
  reduce(ctx, {{call.coded.first(), keys.rows}, rows}, op, input_order::any,
         {call.coded.distinct(), out.rows}, call.result);
  call.finish(results.type, status);
}

void enqueue_diff(context& ctx, async::status* status, const table<async::input, column_view>& a,
                  const table<async::input, column_view>& b, const async::output& keys,
                  const async::output& differences, join_kind join, std::size_t width) {
  const value_rows a_rows = rows_for(a.keys, a.values, width);
  const value_rows b_rows = rows_for(b.keys, b.values, width);
  require(a.keys.column.type() == b.keys.column.type(), "both sides' keys must have one type");
  require(is_float(a.values.type()) == is_float(b.values.type()),
          "both sides' values must be integers, or both floats");
  require_output(differences, difference_type(a.values.type(), b.values.type()), "the differences");
  const std::size_t capacity = smaller(keys.capacity, differences.capacity / width);
  fixed_output out(ctx, differences, capacity, width);
  keyed_call call(ctx, a.keys, b.keys, keys, capacity);
  diff(ctx, {{call.coded.first(), a.keys.rows}, a_rows},
       {{call.coded.second(), b.keys.rows}, b_rows}, {join, input_order::any},
       {call.coded.distinct(), out.rows}, call.result);
  call.finish(differences.type, status);
}

void enqueue_dense(context& ctx, async::status* status, const async::input& keys,
                   const column_view* weights, const async::output& totals,
                   const dense_options& options) {
  require(!options.bins || *options.bins == totals.capacity,
          "the number of bins must be the capacity of the output");
  std::optional<widened> real_keys;
  column_view numbers = counted(keys).view;
  if (is_half(numbers.type())) numbers = real_keys.emplace(ctx, numbers).view();
  if (weights != nullptr) {
    rows_for(keys, *weights, 1);
    require_output(totals, reduced_type(reduce_op::sum, weights->type()), "the totals");
  } else {
    require_output(totals, totals.type == dtype::u64 ? dtype::u64 : dtype::i64, "the counts");
  }
  const wide_int min = options.min.value();
  outcome result(ctx);
  dense_histogram(ctx, {numbers, min, totals.capacity}, {numbers, keys.rows}, weights,
                  options.drop_outside, totals.bytes, &result);
  each_row(ctx, 1,
           write_status{.rows = totals.capacity,
                        .capacity = unlimited,
                        .record = result.ref().device,
                        .wording = {keys.column.type(), totals.type, min < 0, 0,
                                    static_cast<u64>(min), totals.capacity},
                        .keys = keys.column.bytes(),
                        .key_bytes = static_cast<u32>(size_of(keys.column.type())),
                        .names_input = true,
                        .out = status});
}

void enqueue_expand(context& ctx, async::status* status, column_view values,
                    const async::input& counts, const async::output& out, std::size_t width) {
  require(is_integer(counts.column.type()), "counts must be integers");
  const value_rows rows = rows_for(counts, values, width);
  require_output(out, values.type(), "the output");
  fixed_output repeated(ctx, out, out.capacity / width, width);
  outcome result(ctx);
  expand(ctx, rows, counted(counts), repeated.rows, result);
  each_row(ctx, 1,
           write_status{.rows = result.rows(max_rows),
                        .capacity = out.capacity / width,
                        .record = result.ref().device,
                        .out = status});
}

void enqueue_lookup(context& ctx, async::status* status,
                    const table<async::input, column_view>& source, const async::input& keys,
                    const async::output& values, const async::output& found) {
  rows_for(source.keys, source.values, 1);
  require(source.keys.column.type() == keys.column.type(),
          "the table's keys and those looked up must have one type");
  require_output(values, source.values.type(), "the values");
  std::size_t capacity = values.capacity;
  if (found.bytes != nullptr) {
    require(found.type == dtype::u8 || found.type == dtype::boolean,
            "the flags must be u8 or bool");
    capacity = smaller(capacity, found.capacity);
  }
  const column_view queries = counted(keys).view.slice(0, smaller(capacity, keys.column.size()));
  const coded_keys coded(ctx, queries, source.keys.column, nullptr);
  lookup(ctx, {{coded.second(), source.keys.rows},
               source.values,
               {coded.first(), keys.rows},
               0,
               values.bytes,
               typed<u8>(found.bytes)});
  each_row(ctx, 1, write_status{.rows = counted(keys).rows, .capacity = capacity, .out = status});
}

template <class Enqueue, class... Arguments>
void on_stream(const async::call& on, Enqueue enqueue, const Arguments&... arguments) {
  require(on.outcome != nullptr, "a call that never waits needs a status record in device memory");
  require(on.workspace != nullptr, "a call that never waits needs a workspace");
  context ctx({on.stream}, {on.workspace, on.workspace_size});
  enqueue(ctx, on.outcome, arguments...);
}

/// Finds the workspace for `rows` rows, by going through the calls that need the most.
class workspace_meter {
 public:
  workspace_meter(const async::limits& most, std::size_t rows)
      : most_(most), rows_(rows), ctx_({}, {}) {}

  std::size_t measure(async::operation which) {
    const async::input keys(column(most_.keys, rows_), &some_rows_);
    const column_view values = column(most_.values, rows_ * most_.width);
    const async::output distinct = room(most_.keys, rows_);
    switch (which) {
      case async::operation::unique: {
        const async::output numbers = room(dtype::i64, rows_);
        enqueue_unique(ctx_, nullptr, keys, {distinct, numbers, numbers, numbers});
        break;
      }
      case async::operation::reduce:
        for (const reduce_op op :
             {reduce_op::sum, reduce_op::first, reduce_op::stddev, reduce_op::distinct}) {
          enqueue_reduce(ctx_, nullptr, keys, values, op, distinct,
                         room(reduced_type(op, most_.values), values.size()), most_.width);
        }
        break;
      case async::operation::dense_histogram: {
        const column_view weights = column(most_.values, rows_);
        enqueue_dense(ctx_, nullptr, keys.column, nullptr, room(dtype::i64, most_.bins), {});
        enqueue_dense(ctx_, nullptr, keys, &weights,
                      room(reduced_type(reduce_op::sum, most_.values), most_.bins), {});
        break;
      }
      case async::operation::expand:
        enqueue_expand(ctx_, nullptr, values, column(dtype::u8, rows_), room(most_.values, 0),
                       most_.width);
        break;
      case async::operation::diff: {
        // A side with one row takes a tile of its own.
        const table<async::input, column_view> row{column(most_.keys, 1),
                                                   column(most_.values, most_.width)};
        enqueue_diff(ctx_, nullptr, {keys, values}, row, room(most_.keys, rows_ + 1),
                     room(difference_type(most_.values, most_.values), values.size() + most_.width),
                     join_kind::inner, most_.width);
        break;
      }
      case async::operation::lookup: {
        const std::size_t queries = size_of(most_.keys) < sizeof(u32) ? rows_ : max_rows >> 8;
        enqueue_lookup(ctx_, nullptr, {keys, column(most_.values, rows_)},
                       column(most_.keys, queries), room(most_.values, queries), {});
        break;
      }
    }
    return ctx_.peak_bytes();
  }

 private:
  // Nothing is launched, so any address will do.
  column_view column(dtype type, std::size_t size) { return {type, &anywhere_, size}; }
  async::output room(dtype type, std::size_t size) { return {type, &anywhere_, size}; }

  async::limits most_;
  std::size_t rows_;
  context ctx_;
  std::byte anywhere_{};
  std::int64_t some_rows_ = 0;
};

}  // namespace
}  // namespace kvtool::detail::gpu

namespace kvtool::async {

namespace gpu = kvtool::detail::gpu;

std::size_t workspace_bytes(operation which, const limits& most) {
  // Fewer rows may take another route, or round their tiles up further. The margin covers both.
  constexpr std::size_t spare_bytes = std::size_t{2} << 20;
  std::size_t bytes = 0;
  for (std::size_t bins = most.bins;; bins = bins * 7 / 8) {
    limits fewer = most;
    fewer.bins = bins;
    bytes = std::max(bytes, gpu::workspace_meter(fewer, most.rows).measure(which));
    if (which != operation::dense_histogram || bins == 0) break;
  }
  return bytes + bytes / 8 + spare_bytes;
}

void unique(const call& on, input keys, const unique_outputs& out) {
  gpu::on_stream(on, gpu::enqueue_unique, keys, out);
}

void reduce(const call& on, input keys, column_view values, reduce_op op, output distinct,
            output results, std::size_t width) {
  gpu::on_stream(on, gpu::enqueue_reduce, keys, values, op, distinct, results, width);
}

void dense_histogram(const call& on, input keys, output counts, const dense_options& options) {
  gpu::on_stream(on, gpu::enqueue_dense, keys, nullptr, counts, options);
}

void dense_histogram(const call& on, input keys, column_view weights, output totals,
                     const dense_options& options) {
  gpu::on_stream(on, gpu::enqueue_dense, keys, &weights, totals, options);
}

void expand(const call& on, column_view values, input counts, output out, std::size_t width) {
  gpu::on_stream(on, gpu::enqueue_expand, values, counts, out, width);
}

void diff(const call& on, table<input, column_view> a, table<input, column_view> b, output keys,
          output differences, join_kind join, std::size_t width) {
  gpu::on_stream(on, gpu::enqueue_diff, a, b, keys, differences, join, width);
}

void lookup(const call& on, table<input, column_view> source, input keys, output values,
            output found) {
  gpu::on_stream(on, gpu::enqueue_lookup, source, keys, values, found);
}

}  // namespace kvtool::async
