// The operations on device memory, for callers that already have a context. The contracts are those
// of kvtool/detail/bridge/cuda_calls.hpp.
#pragma once

#include "cuda/results.cuh"

namespace kvtool::detail::gpu {

std::size_t histogram(context& ctx, column_view keys, input_order order, count_table& out);
std::size_t dense_histogram(context& ctx, column_view keys, const dense_options& options,
                            column_sink& counts);
std::size_t expand(context& ctx, column_view values, column_view counts, column_sink& out);
std::size_t expand_by_key(context& ctx, table_view source, column_view rows, column_view fill,
                          column_sink& out);
std::size_t reduce(context& ctx, table_view rows, reduce_op op, input_order order, table_sink out);
/// The values are the words of tuned_engine::exact_sums.
std::size_t exact_sums(context& ctx, table_view rows, table_sink out);
std::size_t diff(context& ctx, table_view a, table_view b, const diff_options& options,
                 table_sink out);

}  // namespace kvtool::detail::gpu
