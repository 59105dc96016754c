// The CPU's algorithms behind the stages of site/site.hpp. Keys are one column of numbers that C++
// computes with: a boolean comes as u8, and a 16-bit float as f32.
#pragma once

#include "cpu/team.hpp"
#include "site/site.hpp"

namespace kvtool::detail::cpu {

column_table histogram(const context& ctx, column_view keys, input_order order);
/// The distinct keys, and for each row the i64 number of its key among them.
column_table inverse_index(const context& ctx, column_view keys);
/// How many bins from `min` on reach the largest key.
std::uint64_t bins_needed(const context& ctx, column_view keys, wide_int min);
/// A key without a bin is an error unless it is dropped.
column dense_histogram(const context& ctx, column_view keys, const bin_rule& rule);

// These two report the rows of their result that do not fit.

/// `what` is a fold in its own type.
column_table reduce(const context& ctx, table_view rows, const fold_spec& what, input_order order,
                    lowest_row& overflow);
column_table diff(const context& ctx, const key_codes& keys, value_rows a, value_rows b,
                  const diff_options& options, lowest_row& overflow);

column expand(const context& ctx, column_view values, column_view counts);
void search(const context& ctx, const search_job& job);

column tokenize(const context& ctx, std::string_view text, const token_options& options);
column_table count_tokens(const context& ctx, std::string_view text, const token_options& options);
column_table count_strings(const context& ctx, column_view strings, input_order order);
column_table encode_strings(const context& ctx, column_view strings);

}  // namespace kvtool::detail::cpu
