// The keyed difference: on the tuned engine where it applies, otherwise as a Thrust pipeline.
#pragma once

#include <kvtool/detail/bridge/cuda_bridge.hpp>
#include <kvtool/detail/pipeline/join.hpp>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class A, class B>
struct common_difference {
  static_assert(std::is_integral_v<A> == std::is_integral_v<B>,
                "one side has integer values and the other does not: convert one of them");
  using type = std::common_type_t<difference_t<A>, difference_t<B>>;
};

template <class A, class B>
using common_difference_t = typename common_difference<A, B>::type;

template <class Result>
struct subtract_sides {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE Result operator()(const side_totals<sum_t<Result>>& totals) const {
    if constexpr (std::is_floating_point_v<Result>) {
      return canonical_float(static_cast<Result>(totals.a.value() - totals.b.value()));
    } else {
      return static_cast<Result>(totals.a - totals.b);
    }
  }
};

template <class Totals>
struct difference_overflows {
  KVTOOL_HOST_DEVICE bool operator()(std::int64_t row) const {
    const side_totals<wide_int> sides = totals[row];
    return !fits<std::int64_t>(sides.a - sides.b);
  }

  Totals totals;
};

template <class Result, class Policy, class A, class B, class KeysOut, class ValuesOut,
          class Compare>
std::size_t pipeline_diff(Policy& policy, A a, B b, KeysOut keys_out, ValuesOut values_out,
                          const diff_options& options, Compare less) {
  return pipeline_join<sum_t<Result>>(
      policy, a, b, options, less, [&](auto keys, auto totals, std::size_t rows) {
        if constexpr (std::is_integral_v<Result>) {
          const std::size_t row =
              first_row_where(policy, rows, difference_overflows<decltype(totals)>{totals});
          if (row != rows) fail_result_overflow(describe_key(policy, keys, row), dtype::i64);
        }
        copy_exactly(policy, keys,
                     thrust::make_transform_iterator(totals, subtract_sides<Result>()), rows,
                     values_out.reserve(rows));
        thrust::copy(policy, keys, detail::advanced(keys, rows), keys_out.reserve(rows));
      });
}

template <class Policy, class AKeys, class AValues, class BKeys, class BValues, class KeysOut,
          class ValuesOut, class Compare>
std::size_t run_diff(Policy& policy, keyed_rows<AKeys, AValues> a, keyed_rows<BKeys, BValues> b,
                     KeysOut keys_out, ValuesOut values_out, const diff_options& options,
                     [[maybe_unused]] Compare less) {
  using key = value_t<AKeys>;
  using result = common_difference_t<value_t<AValues>, value_t<BValues>>;
  static_assert(std::is_same_v<key, value_t<BKeys>>, "both sides must have the same key type");
  return public_call("diff", [&] {
    if constexpr (is_tuned_v<Policy, key, value_t<AValues>, value_t<BValues>> &&
                  is_default_order_v<key, Compare>) {
      const staged_input<Policy, AKeys> a_keys(policy, a.keys, a.size);
      const staged_input<Policy, AValues> a_values(policy, a.values, a.size);
      const staged_input<Policy, BKeys> b_keys(policy, b.keys, b.size);
      const staged_input<Policy, BValues> b_values(policy, b.values, b.size);
      return collect_table<key, result>(policy, keys_out, values_out, [&](table_sink out) {
        return cuda_diff(policy_call<Policy>(policy), {a_keys, a_values}, {b_keys, b_values},
                         options, out);
      });
    } else {
      return pipeline_diff<result>(policy, a, b, keys_out, values_out, options, less);
    }
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
