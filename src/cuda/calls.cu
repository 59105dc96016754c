// The entry points that the Thrust headers call.
#include "cuda/ops/operations.cuh"

namespace kvtool::detail {

std::size_t cuda_histogram(const cuda_call& call, column_view keys, input_order order,
                           table_sink out) {
  gpu::context ctx(call);
  gpu::count_table table(out, keys.type());
  return gpu::histogram(ctx, keys, order, table);
}

std::size_t cuda_dense_histogram(const cuda_call& call, column_view keys,
                                 const dense_options& options, column_sink& counts) {
  gpu::context ctx(call);
  return gpu::dense_histogram(ctx, keys, options, counts);
}

std::size_t cuda_expand(const cuda_call& call, column_view values, column_view counts,
                        column_sink& out) {
  gpu::context ctx(call);
  return gpu::expand(ctx, values, counts, out);
}

std::size_t cuda_expand_by_key(const cuda_call& call, table_view source, column_view rows,
                               column_view fill, column_sink& out) {
  gpu::context ctx(call);
  return gpu::expand_by_key(ctx, source, rows, fill, out);
}

std::size_t cuda_reduce(const cuda_call& call, table_view rows, reduce_op op, input_order order,
                        table_sink out) {
  gpu::context ctx(call);
  return gpu::reduce(ctx, rows, op, order, out);
}

std::size_t cuda_diff(const cuda_call& call, table_view a, table_view b,
                      const diff_options& options, table_sink out) {
  gpu::context ctx(call);
  return gpu::diff(ctx, a, b, options, out);
}

}  // namespace kvtool::detail
