// The keyed difference: on the tuned engine where it applies, otherwise as a Thrust pipeline.
#pragma once

#include <kvtool/detail/bridge/cuda_keys.hpp>
#include <kvtool/detail/pipeline/join.hpp>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class A, class B>
struct common_difference {
  static_assert(std::is_integral_v<A> == std::is_integral_v<B>,
                "one side has integer values and the other does not: convert one of them");
  using type =
      std::conditional_t<std::is_same_v<A, B>, difference_t<A>,
                         std::common_type_t<difference_t<number_t<A>>, difference_t<number_t<B>>>>;
};

/// The type of one difference, for two columns or matrices of values.
template <class AValues, class BValues>
using common_difference_t = typename common_difference<cell_t<AValues>, cell_t<BValues>>::type;

/// Integers stay wide, to be checked as they are copied.
template <class Result>
struct subtract_sides {
  using result = std::conditional_t<std::is_integral_v<Result>, wide_int, Result>;

  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE result operator()(const side_totals<exact_t<Result>>& totals) const {
    if constexpr (is_real_v<Result>) {
      // Rounding may leave a negative zero.
      return to_canonical<Result>()(rounded_to<Result>(totals.a.value() - totals.b.value()));
    } else {
      return static_cast<result>(totals.a - totals.b);
    }
  }
};

template <class Policy, class AKeys, class AValues, class BKeys, class BValues, class KeysOut,
          class ValuesOut, class Compare>
std::size_t run_diff(Policy& policy, keyed_list<AKeys, AValues> a, keyed_list<BKeys, BValues> b,
                     [[maybe_unused]] KeysOut keys_out, [[maybe_unused]] ValuesOut values_out,
                     [[maybe_unused]] const diff_options& options, [[maybe_unused]] Compare less) {
  using result = common_difference_t<AValues, BValues>;
  require_same_width(key_width_of(a.keys), key_width_of(b.keys));
  require_same_width(width_of(a.values), width_of(b.values));
  keep_apart_from_both(a, b, keys_out, values_out);
  return public_call(policy, "diff", [&]() -> std::size_t {
    if constexpr (!require_same_keys<decltype(a), decltype(b)>() || !require_addable<result>()) {
      return 0;
    } else if constexpr (is_tuned_key_v<Policy, value_t<AKeys>, Compare> &&
                         is_tuned_v<Policy, cell_t<AValues>, cell_t<BValues>>) {
      const staged_keys<Policy, AKeys> a_keys(policy, a.keys, a.size);
      const staged_input<Policy, AValues> a_values(policy, a.values, a.size);
      const staged_keys<Policy, BKeys> b_keys(policy, b.keys, b.size);
      const staged_input<Policy, BValues> b_values(policy, b.values, b.size);
      return collect_table<result>(
          policy, a.keys, keys_out, values_out, width_of(a.values), [&](keyed_sink out) {
            return ops::diff(policy_site<Policy>(policy),
                             keyed_rows{a_keys.columns(), a_values.matrix()},
                             keyed_rows{b_keys.columns(), b_values.matrix()}, options, out);
          });
    } else {
      return pipeline_join<exact_t<result>>(
          policy, a, b, keys_out, values_out, options, less,
          [&](const auto& names, auto totals, std::size_t size, auto out) {
            write_totals<result>(policy, names,
                                 thrust::make_transform_iterator(totals, subtract_sides<result>()),
                                 size, out);
          });
    }
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
