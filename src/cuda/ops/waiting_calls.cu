// Each call codes its keys, enqueues an operation, waits once, and turns a fault into an exception.
#include "cuda/ops/waiting_calls.cuh"

#include <kvtool/detail/fail.hpp>

#include <algorithm>
#include <cstring>
#include <list>
#include <vector>

#include "cuda/fold/fold_groups.cuh"
#include "cuda/keys/coded_keys.cuh"
#include "cuda/ops/operations.cuh"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu::waiting {
namespace {

/// Runs `operation(keys and values of the result, outcome)`, and delivers both columns.
template <class Operation>
std::size_t collect(context& ctx, coded_keys& keys, column_sink& sink, dtype type,
                    std::size_t width, Operation operation) {
  outcome result(ctx);
  result_column values(ctx, &sink, width * size_of(type));
  operation(result_table{keys.distinct(), values}, result);
  keys.deliver(result);
  const std::size_t rows = result.wait();
  values.deliver(rows);
  if (const auto fault = result.fault()) fail_result_overflow(keys.describe(fault->row), type);
  return rows;
}

bool wants_only_counts(const group_sinks& out) {
  return out.keys != nullptr && out.counts.to != nullptr &&
         size_of(out.counts.type) == sizeof(u64) && out.inverse.to == nullptr &&
         out.first_rows.to == nullptr && out.offsets == nullptr && out.members.to == nullptr;
}

struct copy_rank {
  __device__ void operator()(u64 row) const { out.put(row, ranks[row]); }

  key_reader ranks;
  index_column out;
};

run_list runs_of(device_groups groups, std::size_t width) {
  // Nothing writes through the members.
  auto* members = const_cast<std::byte*>(groups.members.bytes());
  return {typed<u64>(groups.offsets.bytes()),
          groups.size(),
          groups.members.size(),
          {members, static_cast<u32>(size_of(groups.members.type()))},
          width};
}

bool is_same_matrix(value_rows a, value_rows b) {
  return a.elements.bytes() == b.elements.bytes() && a.elements.type() == b.elements.type() &&
         a.width == b.width;
}

/// Keys in a type that has arithmetic.
class numeric_keys {
 public:
  numeric_keys(context& ctx, column_view keys) : keys_(keys) {
    if (is_half(keys.type())) reals_.emplace(ctx, keys);
  }

  [[nodiscard]] column_view view() const { return reals_ ? reals_->view() : keys_; }

 private:
  column_view keys_;
  std::optional<widened> reals_;
};

/// `fail_outside` is given the first row that has no bin.
template <class FailOutside>
std::size_t fill_bins(context& ctx, const dense_bins& bins, column_view numbers,
                      const column_view* weights, bool drop_outside, column_sink& totals,
                      FailOutside fail_outside) {
  std::optional<outcome> result;
  if (!drop_outside || (weights != nullptr && !is_float(weights->type()))) result.emplace(ctx);
  gpu::dense_histogram(ctx, bins, numbers, weights, drop_outside, totals.reserve(bins.size()),
                       result ? &*result : nullptr);
  ctx.wait();
  const auto fault = result ? result->fault() : std::nullopt;
  if (!fault) return bins.size();
  if (fault->kind == async::fault::overflow && weights != nullptr) {
    fail_result_overflow(describe(bins.min() + fault->row),
                         reduced_type(reduce_op::sum, weights->type()));
  }
  fail_outside(fault->row);
  return 0;
}

}  // namespace

std::size_t group(context& ctx, const key_columns& keys, input_order order,
                  const group_sinks& out) {
  for (const index_sink& numbers : {out.counts, out.inverse, out.first_rows, out.members}) {
    if (numbers.to != nullptr) require_index_type(numbers.type, keys.rows);
  }
  if (keys.rows == 0) {
    if (out.offsets != nullptr) ctx.zero(typed<u64>(out.offsets->reserve(1)), 1);
    ctx.wait();
    return 0;
  }
  coded_keys coded(ctx, keys, {}, out.keys, {.narrow_integers = wants_only_counts(out)});
  outcome result(ctx);
  index_result counts(ctx, out.counts);
  index_result inverse(ctx, out.inverse);
  index_result first_rows(ctx, out.first_rows);
  result_column offsets(ctx, out.offsets, sizeof(u64));
  index_result members(ctx, out.members);
  if (const auto ranks = coded.ranks(); ranks && order == input_order::any && !counts.wanted() &&
                                        !first_rows.wanted() && !offsets.wanted() &&
                                        !members.wanted()) {
    result.set_rows(*ranks);
    if (inverse.wanted()) {
      each_row(ctx, keys.rows,
               copy_rank{coded.first(), {inverse.reserve_exactly(keys.rows), inverse.width}});
    }
  } else {
    gpu::describe_groups(ctx, coded.first(), order,
                         {coded.distinct(), counts, inverse, first_rows, offsets, members}, result);
  }
  coded.deliver(result);
  const std::size_t rows = result.wait();
  counts.deliver(rows);
  offsets.deliver(rows + 1);
  ctx.wait();
  return rows;
}

std::size_t top(context& ctx, const key_columns& keys, std::size_t wanted, input_order order,
                keyed_sink out) {
  if (keys.rows == 0) return 0;
  coded_keys coded(ctx, keys, {}, &out.keys, {.narrow_integers = true});
  return collect(ctx, coded, out.values, dtype::i64, 1, [&](result_table to, outcome& result) {
    gpu::top(ctx, coded.first(), wanted, order, to, result);
  });
}

std::size_t reduce(context& ctx, const keyed_rows& rows, reduce_op op, input_order order,
                   keyed_sink out) {
  if (rows.keys.rows == 0) return 0;
  coded_keys coded(ctx, rows.keys, {}, &out.keys);
  return collect(ctx, coded, out.values, reduced_type(op, rows.values.elements.type()),
                 rows.values.width, [&](result_table to, outcome& result) {
                   gpu::reduce(ctx, {coded.first(), rows.values}, op, order, to, result);
                 });
}

std::size_t exact_sums(context& ctx, table_view rows, keyed_sink out) {
  if (rows.keys.empty()) return 0;
  coded_keys coded(ctx, rows.keys, {}, &out.keys);
  return collect(ctx, coded, out.values, dtype::i64, 1, [&](result_table to, outcome& result) {
    gpu::exact_sums(ctx, {coded.first(), rows.values}, to, result);
  });
}

std::size_t diff(context& ctx, const keyed_rows& a, const keyed_rows& b,
                 const diff_options& options, keyed_sink out) {
  if (a.keys.rows == 0 && b.keys.rows == 0) return 0;
  coded_keys coded(ctx, a.keys, b.keys, &out.keys);
  return collect(
      ctx, coded, out.values, difference_type(a.values.elements.type(), b.values.elements.type()),
      a.values.width, [&](result_table to, outcome& result) {
        gpu::diff(ctx, {coded.first(), a.values}, {coded.second(), b.values}, options, to, result);
      });
}

std::size_t fold(context& ctx, device_groups groups, const key_columns& keys,
                 std::initializer_list<fold_request> requests) {
  if (groups.size() == 0) return 0;
  struct integer_sum {
    integer_sum(context& ctx, dtype totals) : result(ctx), type(totals) { result.clear(); }

    outcome result;
    dtype type;
  };
  std::list<integer_sum> may_overflow;
  std::vector<fold_request> left(requests);
  // A sum or a mean finds the extremes of its column in the same read.
  const auto is_total = [](reduce_op op) { return op == reduce_op::sum || op == reduce_op::mean; };
  std::ranges::stable_partition(left, is_total, &fold_request::op);
  const auto zeros = zeroed<u64>(ctx, left.size());
  while (!left.empty()) {
    const fold_request next = left.front();
    left.erase(left.begin());
    const auto take = [&](reduce_op op) -> std::byte* {
      const auto found = std::ranges::find_if(left, [&](const fold_request& other) {
        return other.op == op && is_same_matrix(other.values, next.values);
      });
      if (!is_total(next.op) || found == left.end()) return nullptr;
      std::byte* out = found->out->reserve(groups.size());
      left.erase(found);
      return out;
    };
    const column_view values = next.values.elements;
    const bool checked = next.op == reduce_op::sum && !is_float(values.type());
    if (checked) may_overflow.emplace_back(ctx, reduced_type(next.op, values.type()));
    run_list runs = runs_of(groups, next.values.width);
    if (kind_of_reduction(next.op) == reduction_kind::fold)
      runs.spare_zero = zeros.data() + left.size();
    fold_groups(ctx, runs, values, next.op, next.out->reserve(groups.size()),
                checked ? may_overflow.back().result.ref() : outcome_ref{},
                {take(reduce_op::min), take(reduce_op::max)});
  }
  ctx.wait();
  for (const integer_sum& sums : may_overflow) {
    if (const auto fault = sums.result.fault())
      fail_result_overflow(describe_row(ctx, keys, fault->row), sums.type);
  }
  return groups.size();
}

std::size_t describe_groups(context& ctx, device_groups groups, group_fact fact, index_sink out) {
  require_index_type(out.type, groups.members.size());
  if (groups.size() == 0) return 0;
  const bool by_group = fact == group_fact::counts || fact == group_fact::first_rows;
  const std::size_t rows = by_group ? groups.size() : groups.members.size();
  const index_column to{out.to->reserve(rows), static_cast<u32>(size_of(out.type))};
  const run_list runs = runs_of(groups, 1);
  switch (fact) {
    case group_fact::counts: write_counts(ctx, runs, to); break;
    case group_fact::inverse: write_inverse(ctx, runs, to); break;
    case group_fact::first_rows: write_first_rows(ctx, runs, to); break;
    case group_fact::stable_order: write_stable_order(ctx, runs, to); break;
  }
  ctx.wait();
  return rows;
}

std::size_t expand(context& ctx, value_rows values, column_view counts, column_sink& out) {
  if (counts.empty()) return 0;
  outcome result(ctx);
  result_column rows(ctx, &out, values.width * size_of(values.elements.type()));
  gpu::expand(ctx, values, counts, rows, result);
  if (const auto fault = result.fault()) {
    if (fault->kind == async::fault::negative_count) fail_negative_count(fault->row);
    fail_too_many_rows(fault->row);
  }
  return result.wait();
}

std::size_t lookup(context& ctx, table_view source, column_view keys, column_view fill,
                   column_sink& values, column_sink* found) {
  if (keys.empty()) return 0;
  u64 fill_bits = 0;
  std::memcpy(&fill_bits, fill.bytes(), fill.size_bytes());
  const coded_keys coded(ctx, keys, source.keys, nullptr);
  gpu::lookup(ctx,
              {coded.second(), source.values, coded.first(), fill_bits, values.reserve(keys.size()),
               found != nullptr ? typed<u8>(found->reserve(keys.size())) : nullptr});
  ctx.wait();
  return keys.size();
}

std::size_t dense_histogram(context& ctx, column_view keys, const column_view* weights,
                            const dense_options& options, column_sink& totals) {
  const wide_int min = options.min.value();
  const numeric_keys numbers(ctx, keys);
  const key_reach reach = options.bins ? key_reach{0, true} : find_reach(ctx, numbers.view(), min);
  const dense_bins bins(numbers.view(), min, checked_bins(options, reach.bins));
  // Where every key has a bin, none need be looked for.
  return fill_bins(
      ctx, bins, numbers.view(), weights, options.drop_outside || !reach.has_strays, totals,
      [&](u64 row) { fail_outside_bins(describe_row(ctx, keys, row), min, bins.size()); });
}

std::size_t binned_histogram(context& ctx, column_view values, const column_view* weights,
                             const equal_bins& range, column_sink& totals) {
  require_valid(range, arithmetic_type(values.type()) == dtype::f32);
  const numeric_keys numbers(ctx, values);
  return fill_bins(ctx, {numbers.view(), range}, numbers.view(), weights, range.drop_outside,
                   totals,
                   [&](u64 row) { fail_outside_range(describe_row(ctx, values, row), range); });
}

}  // namespace kvtool::detail::gpu::waiting
