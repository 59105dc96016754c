// What each row learns from its group, as Thrust pipelines. `order` lists the rows by segment.
#pragma once

#include <kvtool/detail/pipeline/folds.hpp>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Value>
struct ranks_before {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE bool operator()(const value_in_segment<Value>& a,
                                     const value_in_segment<Value>& b) const {
    return descending && thrust::get<0>(a) == thrust::get<0>(b) ? key_before(b, a)
                                                                : key_before(a, b);
  }

  bool descending;
};

struct place_in_segment {
  KVTOOL_HOST_DEVICE std::int64_t operator()(std::int64_t place) const {
    return from_back ? starts[ids[place] + 1] - 1 - place : place - starts[ids[place]];
  }

  const std::int64_t* ids;
  const std::int64_t* starts;
  bool from_back;
};

/// Stands for no values to rank by.
struct input_rank {};

template <class Policy, class Values, class Output>
void rank_rows(Policy& policy, const segments<Policy>& runs, const std::int64_t* order,
               [[maybe_unused]] Values by, bool descending, Output out) {
  constexpr bool by_value = !std::is_same_v<Values, input_rank>;
  const std::size_t rows = runs.rows();
  temporary<std::int64_t, Policy> ranked(policy, rows);
  thrust::copy_n(policy, order, rows, raw(ranked));
  if constexpr (by_value) {
    temporary<value_in_segment<value_t<Values>>, Policy> entries(policy, rows);
    pair_with_segments(policy, runs, thrust::make_permutation_iterator(by, order), raw(entries));
    detail::sort_keys(policy, raw(entries), rows, ranks_before<value_t<Values>>{descending},
                      raw(ranked));
  }
  copy_exactly(policy, row_names(),
               by_row(place_in_segment{runs.ids(), runs.starts(), descending && !by_value}), rows,
               thrust::make_permutation_iterator(out.reserve(rows), raw(ranked)));
}

template <class Policy, class Names, class Values, class Output>
void sum_running(Policy& policy, const segments<Policy>& runs, const std::int64_t* order,
                 const Names& names, Values values, Output output) {
  using total = exact_t<cell_t<Values>>;
  const std::size_t rows = runs.rows();
  const auto out = output.reserve(rows * width_of(values));
  const auto group_names = [&](std::size_t place) {
    return names(static_cast<std::size_t>(detail::fetch(policy, runs.ids() + place)));
  };
  temporary<total, Policy> sums(policy, rows);
  for (std::size_t column = 0; column < width_of(values); ++column) {
    thrust::inclusive_scan_by_key(
        policy, runs.ids(), runs.ids() + rows,
        thrust::make_transform_iterator(
            thrust::make_permutation_iterator(detail::column_of(values, column), order),
            convert_from<total, cell_t<Values>>()),
        raw(sums));
    write_totals<total_t<cell_t<Values>>>(
        policy, group_names, raw(sums), rows,
        thrust::make_permutation_iterator(detail::column_like(values, out, column), order));
  }
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
