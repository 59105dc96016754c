// The Thrust pipeline for two keyed lists: sort them together, total each key's rows on each side,
// and keep the keys that the join asks for.
#pragma once

#include <kvtool/detail/pipeline/segments.hpp>
#include <kvtool/detail/rules/arithmetic.hpp>

#include <thrust/merge.h>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Keys, class Values>
struct keyed_rows {
  Keys keys;
  Values values;
  std::size_t size;
};

template <class Keys, class Values>
keyed_rows<Keys, Values> keyed(Keys keys, Values values, std::size_t size) {
  return {keys, values, size};
}

/// One key's total on each side.
template <class Sum>
struct side_totals {
  Sum a{};
  Sum b{};
  bool in_a = false;
  bool in_b = false;
};

template <class Sum>
struct add_sides {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE side_totals<Sum> operator()(const side_totals<Sum>& x,
                                                 const side_totals<Sum>& y) const {
    return {x.a + y.a, x.b + y.b, x.in_a || y.in_a, x.in_b || y.in_b};
  }
};

/// Reads a row of the two sides laid end to end.
template <class Sum, class AValues, class BValues>
struct read_side {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE side_totals<Sum> operator()(std::int64_t row) const {
    if (row < a_rows) return {Sum(value_t<AValues>(a[row])), Sum{}, true, false};
    return {Sum{}, Sum(value_t<BValues>(b[row - a_rows])), false, true};
  }

  AValues a;
  BValues b;
  std::int64_t a_rows;
};

template <class Sum>
struct kept_by_join {
  KVTOOL_HOST_DEVICE bool operator()(std::int64_t id) const {
    return join_keeps(join, totals[id].in_a, totals[id].in_b);
  }

  const side_totals<Sum>* totals;
  join_kind join;
};

/// Calls `emit(keys, totals, rows)` with iterators over the joined rows, and returns `rows`.
template <class Sum, class Policy, class A, class B, class Compare, class Emit>
std::size_t pipeline_join(Policy& policy, A a, B b, const diff_options& options, Compare less,
                          Emit emit) {
  using key = value_t<decltype(a.keys)>;
  const std::size_t rows = a.size + b.size;
  temporary<key, Policy> storage(policy, rows);
  temporary<std::int64_t, Policy> origins(policy, rows);
  key* keys = raw(storage);
  if (options.order == input_order::sorted) {
    temporary<key, Policy> sides(policy, rows);
    key* middle = raw(sides) + a.size;
    copy_keys(policy, a.keys, a.size, raw(sides));
    copy_keys(policy, b.keys, b.size, middle);
    require_sorted(policy, raw(sides), a.size, less, operand::first);
    require_sorted(policy, middle, b.size, less, operand::second);
    thrust::merge_by_key(policy, raw(sides), middle, middle, middle + b.size, row_number(0),
                         row_number(a.size), keys, raw(origins), less);
  } else {
    copy_keys(policy, a.keys, a.size, keys);
    copy_keys(policy, b.keys, b.size, keys + a.size);
    sort_with_origins(policy, keys, rows, raw(origins), less);
  }

  const segments<Policy> runs(policy, keys, rows, less);
  temporary<side_totals<Sum>, Policy> totals(policy, runs.size());
  const read_side<Sum, decltype(a.values), decltype(b.values)> read{
      a.values, b.values, static_cast<std::int64_t>(a.size)};
  runs.reduce(thrust::make_transform_iterator(raw(origins), read), raw(totals), add_sides<Sum>());

  // The origins have served, and there are at least as many of them as segments.
  std::int64_t* kept = raw(origins);
  const std::size_t kept_rows =
      rows_between(kept, thrust::copy_if(policy, row_number(0), row_number(runs.size()), kept,
                                         kept_by_join<Sum>{raw(totals), options.join}));
  emit(thrust::make_permutation_iterator(runs.firsts(keys), kept),
       thrust::make_permutation_iterator(raw(totals), kept), kept_rows);
  return kept_rows;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
