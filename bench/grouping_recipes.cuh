// The baselines of groupings, under the same terms as those of recipes.cuh. `Total` is float to be
// timed, and double for the sums that kvtool's are compared with.
#pragma once

#include "device.cuh"

namespace kvtool::bench {

template <class Total>
struct column_summary {
  Total sum;
  float least;
  float greatest;
};

/// One pair sort, and for each column one ReduceByKey that gathers as it reads. `values` holds the
/// columns one after another. Column c's summaries start at `out` + c * `pitch`.
template <class Total>
std::size_t sort_and_summarise(const array<i64>& keys, const array<float>& values, i64* keys_out,
                               column_summary<Total>* out, std::size_t pitch);

inline constexpr unsigned embedding_width = 64;

/// The steps of torch.unique and index_add_: the inverse, and then one atomic for each value.
std::size_t number_and_add(const array<i64>& keys, const array<float>& rows, float* out);

/// A pair sort, and then short stretches of sorted rows are summed in registers.
template <class Total>
std::size_t sort_and_sum_rows(const array<i64>& keys, const array<float>& rows, Total* out);

template <class T, std::size_t Width>
struct tuple_key {
  T fields[Width];
};

/// Thrust's sort of tuples, a scan and a scatter. `columns` holds them one after another.
template <class T, std::size_t Width>
std::size_t sort_tuples_and_number(const array<T>& columns,
                                   const keyed_rows<tuple_key<T, Width>, i64>& out);

}  // namespace kvtool::bench
