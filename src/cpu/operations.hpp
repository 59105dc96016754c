// The CPU engine's operations. The contracts are those of columns/engine.hpp.
#pragma once

#include "columns/engine.hpp"
#include "cpu/team.hpp"

namespace kvtool::detail::cpu {

column_table histogram(const context& ctx, column_view keys, input_order order);
column dense_histogram(const context& ctx, column_view keys, const dense_options& options);
column expand(const context& ctx, column_view values, column_view counts);
column expand_by_key(const context& ctx, table_view source, column_view rows, column_view fill);
column_table reduce(const context& ctx, table_view rows, reduce_op op, input_order order);
column_table inverse_index(const context& ctx, column_view keys);
column_table diff(const context& ctx, table_view a, table_view b, const diff_options& options);

void count_stored(const context& ctx, const stored_column& keys, std::size_t batch_rows,
                  const tuned_engine::batch_consumer& consume);
column_table exact_sums(const context& ctx, table_view rows);

column tokenize(const context& ctx, std::string_view text, const token_options& options);
column_table count_tokens(const context& ctx, std::string_view text, const token_options& options);
column_table count_strings(const context& ctx, column_view strings);
column_table encode_strings(const context& ctx, column_view strings);
/// Throws unsorted_input if they are not in order.
column_table count_sorted_strings(const context& ctx, column_view strings);

}  // namespace kvtool::detail::cpu
