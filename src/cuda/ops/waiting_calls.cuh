// The calls of kvtool/detail/bridge/cuda_calls.hpp, for callers that already have a context.
#pragma once

#include "cuda/runtime/context.cuh"

namespace kvtool::detail::gpu::waiting {

std::size_t group(context& ctx, const key_columns& keys, input_order order, const group_sinks& out);
std::size_t top(context& ctx, const key_columns& keys, std::size_t wanted, input_order order,
                keyed_sink out);
std::size_t reduce(context& ctx, const keyed_rows& rows, reduce_op op, input_order order,
                   keyed_sink out);
/// The values are the words of tuned_engine::exact_sums.
std::size_t exact_sums(context& ctx, table_view rows, keyed_sink out);
std::size_t diff(context& ctx, const keyed_rows& a, const keyed_rows& b,
                 const diff_options& options, keyed_sink out);
std::size_t fold(context& ctx, device_groups groups, const key_columns& keys,
                 std::initializer_list<fold_request> requests);
std::size_t describe_groups(context& ctx, device_groups groups, group_fact fact, index_sink out);
std::size_t expand(context& ctx, value_rows values, column_view counts, column_sink& out);
std::size_t lookup(context& ctx, table_view source, column_view keys, column_view fill,
                   column_sink& values, column_sink* found);
/// With null `weights`, these two give counts.
std::size_t dense_histogram(context& ctx, column_view keys, const column_view* weights,
                            const dense_options& options, column_sink& totals);
std::size_t binned_histogram(context& ctx, column_view values, const column_view* weights,
                             const equal_bins& range, column_sink& totals);

}  // namespace kvtool::detail::gpu::waiting
