// The entry points that the Thrust headers and the Python module call.
#include "cuda/ops/waiting_calls.cuh"

namespace kvtool::detail {
namespace {

template <class Operation, class... Arguments>
std::size_t in_context(const cuda_call& call, Operation operation, Arguments&&... arguments) {
  gpu::context ctx(call);
  return operation(ctx, std::forward<Arguments>(arguments)...);
}

}  // namespace

std::size_t cuda_group(const cuda_call& call, const key_columns& keys, input_order order,
                       const group_sinks& out) {
  return in_context(call, gpu::waiting::group, keys, order, out);
}

std::size_t cuda_top(const cuda_call& call, const key_columns& keys, std::size_t wanted,
                     input_order order, keyed_sink out) {
  return in_context(call, gpu::waiting::top, keys, wanted, order, out);
}

std::size_t cuda_reduce(const cuda_call& call, const keyed_rows& rows, reduce_op op,
                        input_order order, keyed_sink out) {
  return in_context(call, gpu::waiting::reduce, rows, op, order, out);
}

std::size_t cuda_diff(const cuda_call& call, const keyed_rows& a, const keyed_rows& b,
                      const diff_options& options, keyed_sink out) {
  return in_context(call, gpu::waiting::diff, a, b, options, out);
}

std::size_t cuda_fold(const cuda_call& call, device_groups groups, const key_columns& keys,
                      std::initializer_list<fold_request> requests) {
  return in_context(call, gpu::waiting::fold, groups, keys, requests);
}

std::size_t cuda_describe(const cuda_call& call, device_groups groups, group_fact fact,
                          index_sink out) {
  return in_context(call, gpu::waiting::describe_groups, groups, fact, out);
}

std::size_t cuda_expand_rows(const cuda_call& call, value_rows values, column_view counts,
                             column_sink& out) {
  return in_context(call, gpu::waiting::expand, values, counts, out);
}

std::size_t cuda_lookup(const cuda_call& call, table_view source, column_view keys,
                        column_view fill, column_sink& values, column_sink* found) {
  return in_context(call, gpu::waiting::lookup, source, keys, fill, values, found);
}

std::size_t cuda_dense_histogram(const cuda_call& call, column_view keys,
                                 const dense_options& options, column_sink& counts) {
  return in_context(call, gpu::waiting::dense_histogram, keys, nullptr, options, counts);
}

std::size_t cuda_weighted_histogram(const cuda_call& call, table_view rows,
                                    const dense_options& options, column_sink& totals) {
  return in_context(call, gpu::waiting::dense_histogram, rows.keys, &rows.values, options, totals);
}

std::size_t cuda_binned_histogram(const cuda_call& call, column_view values,
                                  const column_view* weights, const equal_bins& range,
                                  column_sink& totals) {
  return in_context(call, gpu::waiting::binned_histogram, values, weights, range, totals);
}

}  // namespace kvtool::detail
