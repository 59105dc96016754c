// The Thrust pipeline for two keyed lists: sort them together, keep the keys that the join asks
// for, and total each key's rows on each side.
#pragma once

#include <kvtool/detail/pipeline/folds.hpp>

#include <thrust/merge.h>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Keys, class Values>
struct keyed_list {
  Keys keys;
  Values values;
  std::size_t size;
};

template <class Keys, class Values>
keyed_list<Keys, Values> keyed(Keys keys, Values values, std::size_t size) {
  return {keys, values, size};
}

template <class A, class B, class... Outputs>
void keep_apart_from_both(const A& a, const B& b, Outputs&... outputs) {
  keep_apart(a.keys, a.size, outputs...);
  keep_apart(a.values, a.size, outputs...);
  keep_apart(b.keys, b.size, outputs...);
  keep_apart(b.values, b.size, outputs...);
}

/// One key's total on each side.
template <class Sum>
struct side_totals {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE side_totals operator+(const side_totals& other) const {
    return {a + other.a, b + other.b, in_a || other.in_a, in_b || other.in_b};
  }

  Sum a{};
  Sum b{};
  bool in_a = false;
  bool in_b = false;
};

/// Reads a row of the two sides laid end to end.
template <class Sum, class AValues, class BValues>
struct read_side {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE side_totals<Sum> operator()(std::int64_t row) const {
    if (row < a_rows) return {rounded_to<Sum>(value_t<AValues>(a[row])), Sum{}, true, false};
    return {Sum{}, rounded_to<Sum>(value_t<BValues>(b[row - a_rows])), false, true};
  }

  AValues a;
  BValues b;
  std::int64_t a_rows;
};

/// The sort is stable, so within a segment the rows of a come first.
struct kept_by_join {
  KVTOOL_HOST_DEVICE bool operator()(std::int64_t id) const {
    return join_keeps(join, origins[starts[id]] < a_rows, origins[starts[id + 1] - 1] >= a_rows);
  }

  const std::int64_t* origins;
  const std::int64_t* starts;
  std::int64_t a_rows;
  join_kind join;
};

/// Writes the keys that the join keeps. For each column of values, `write(names, totals, size,
/// out)` gets their `side_totals<Sum>` and the place of their results.
template <class Sum, class Policy, class A, class B, class KeysOut, class ValuesOut, class Compare,
          class Write>
std::size_t pipeline_join(Policy& policy, A a, B b, KeysOut keys_out, ValuesOut values_out,
                          const diff_options& options, Compare less, Write write) {
  using key = value_t<decltype(a.keys)>;
  const std::size_t rows = a.size + b.size;
  const auto a_rows = static_cast<std::int64_t>(a.size);
  temporary<key, Policy> both(policy, rows);
  temporary<std::int64_t, Policy> origins(policy, rows);
  const auto copy_sides = [&](key* to) {
    copy_keys(policy, a.keys, a.size, to);
    copy_keys(policy, b.keys, b.size, to + a.size);
  };
  if (options.order == input_order::sorted) {
    temporary<key, Policy> sides(policy, rows);
    copy_sides(raw(sides));
    key* middle = raw(sides) + a.size;
    require_sorted(policy, raw(sides), a.size, less, operand::first);
    require_sorted(policy, middle, b.size, less, operand::second);
    thrust::merge_by_key(policy, raw(sides), middle, middle, middle + b.size, row_number(0),
                         row_number(a.size), raw(both), raw(origins), less);
  } else {
    copy_sides(raw(both));
    sort_with_origins(policy, raw(both), rows, raw(origins), less);
  }
  const segments<Policy> runs(policy, raw(both), rows, less);
  require_countable<Policy>(runs.size());
  temporary<std::int64_t, Policy> kept(policy, runs.size());
  const std::size_t size = rows_between(
      raw(kept), thrust::copy_if(policy, row_number(0), row_number(runs.size()), raw(kept),
                                 kept_by_join{raw(origins), runs.starts(), a_rows, options.join}));
  const auto keys = thrust::make_permutation_iterator(runs.firsts(raw(both)), raw(kept));

  const auto out = values_out.reserve(size * width_of(a.values));
  temporary<side_totals<Sum>, Policy> totals(policy, runs.size());
  for (std::size_t column = 0; column < width_of(a.values); ++column) {
    auto of_a = detail::column_of(a.values, column);
    auto of_b = detail::column_of(b.values, column);
    const read_side<Sum, decltype(of_a), decltype(of_b)> read{of_a, of_b, a_rows};
    runs.reduce(thrust::make_transform_iterator(raw(origins), read), raw(totals),
                thrust::plus<side_totals<Sum>>());
    write(names_of(policy, keys), thrust::make_permutation_iterator(raw(totals), raw(kept)), size,
          detail::column_like(a.values, out, column));
  }
  write_keys(policy, keys, size, width_of(a.keys), keys_out);
  return size;
}

/// Whether the two sides have keys that can be compared.
template <class A, class B>
constexpr bool require_same_keys() {
  constexpr bool same = std::is_same_v<value_t<decltype(A::keys)>, value_t<decltype(B::keys)>>;
  static_assert(same, "both sides must have the same key type");
  return same;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
