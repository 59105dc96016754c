// The kernels behind the stages of a site. Unless a comment says otherwise, each serves a call that
// waits and one that may not alike: it enqueues its work, and leaves the result's rows and any
// fault in its outcome. Where the call may wait, a large input is probed for a cheaper route first.
//
// Keys are one column of 4 or 8 bytes; see keys/coded_keys.cuh. Only a call that waits may claim
// that they are sorted.
#pragma once

#include "cuda/counters/dense_bins.cuh"
#include "cuda/partition/grouping.cuh"
#include "cuda/runtime/results.cuh"

namespace kvtool::detail::gpu {

/// Counts or row numbers, as a column of a result.
struct index_result : result_column {
  index_result(context& ctx, index_sink sink, std::size_t most_rows = unlimited,
               std::size_t columns = 1)
      : result_column(ctx, sink.to, columns * size_of(sink.type), most_rows),
        width(static_cast<u32>(size_of(sink.type))) {}

  u32 width;
};

/// The keys, counts and first rows have one capacity.
struct group_results {
  result_column& keys;
  index_result& counts;
  index_result& inverse;
  index_result& first_rows;
  result_column& offsets;
  index_result& members;
};

void describe_groups(context& ctx, counted_column keys, input_order order, const group_results& out,
                     outcome& result);
/// Keys and 64-bit counts. In a call that waits, the keys may also be narrower integers.
void histogram(context& ctx, counted_column keys, input_order order, result_table out,
               outcome& result);
/// The `wanted` rows of a histogram of `total` keys that have the highest counts. Only for a call
/// that waits.
void select_top(context& ctx, counted_column keys, const u64* counts, std::size_t total,
                std::size_t wanted, result_table out, outcome& result);

struct counted_rows {
  counted_column keys;
  value_rows values;
};

void reduce(context& ctx, const counted_rows& rows, const fold_spec& what, input_order order,
            result_table out, outcome& result);
void diff(context& ctx, const counted_rows& a, const counted_rows& b, const diff_options& options,
          result_table out, outcome& result);

struct alignas(16) key_reach {
  /// How many bins reach the largest key.
  u64 bins;
  /// Whether some key would still have none.
  bool has_strays;
};

/// Waits for the stream.
key_reach find_reach(context& ctx, column_view keys, wide_int min);
/// Counts, or with `weights` a fold of them, unless the bins are too many to total where the rows
/// lie. `keys` are those of `bins`, and of any type but a 16-bit float. A key without a bin is a
/// fault unless such keys are dropped. If no fault can arise, `faults` may have no record.
bool total_in_bins(context& ctx, const dense_bins& bins, counted_column keys,
                   const column_view* weights, const fold_spec& what, bool drop_outside,
                   std::byte* out, outcome_ref faults);
/// As `site::fold_bins`.
void fold_by_bin(context& ctx, counted_column numbers, u64 bins, const fold_task& task,
                 outcome_ref faults);

void expand(context& ctx, value_rows values, counted_column counts, result_column& out,
            outcome& result);

void search(context& ctx, const search_job& job);

}  // namespace kvtool::detail::gpu
