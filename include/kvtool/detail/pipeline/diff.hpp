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

/// Rounds a difference, which may leave a negative zero, and gives it its one spelling.
template <class Real>
struct canonical_from {
  KVTOOL_HOST_DEVICE Real operator()(double exact) const {
    return to_canonical<Real>()(rounded_to<Real>(exact));
  }
};

/// Integers stay wide, to be checked as they are copied.
template <class Result>
struct subtract_sides {
  using result = std::conditional_t<std::is_integral_v<Result>, wide_int, Result>;

  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE result operator()(const side_totals<exact_t<Result>>& totals) const {
    if constexpr (is_real_v<Result>) {
      return canonical_from<Result>()(totals.a.value() - totals.b.value());
    } else {
      return static_cast<result>(totals.a - totals.b);
    }
  }
};

template <class Result, class Policy, class A, class B, class KeysOut, class ValuesOut,
          class Compare>
std::size_t pipeline_diff(Policy& policy, A a, B b, KeysOut keys_out, ValuesOut values_out,
                          const diff_options& options, Compare less) {
  const joined_keys<Policy, value_t<decltype(a.keys)>> joined(policy, a, b, options, less);
  const std::size_t rows = joined.size();
  const auto out = values_out.reserve(rows * width_of(a.values));
  for (std::size_t column = 0; column < width_of(a.values); ++column) {
    joined.template total<exact_t<Result>>(
        detail::column_of(a.values, column), detail::column_of(b.values, column), [&](auto totals) {
          using subtract = subtract_sides<Result>;
          const auto exact = thrust::make_transform_iterator(totals, subtract());
          if constexpr (std::is_integral_v<Result>)
            require_fit<Result>(policy, joined.names(), exact, rows);
          copy_exactly(policy, joined.names(),
                       thrust::make_transform_iterator(
                           exact, convert_from<Result, typename subtract::result>()),
                       rows, detail::column_like(a.values, out, column));
        });
  }
  joined.write_keys_to(keys_out);
  return rows;
}

template <class Result, class Policy, class A, class B, class KeysOut, class ValuesOut>
std::size_t tuned_diff(Policy& policy, A a, B b, KeysOut keys_out, ValuesOut values_out,
                       const diff_options& options) {
  const std::size_t width = width_of(a.values);
  if constexpr (is_half_v<Result>) {
    // The engine would round to f32 first. With f64 on one side, the only rounding is the last.
    temporary_output<double, Policy> exact(policy);
    const row_iterator widened(
        thrust::make_transform_iterator(cells_of(b.values), convert_from<double, Result>()), width);
    const std::size_t rows = tuned_diff<double>(policy, a, keyed(b.keys, widened, b.size), keys_out,
                                                exact.output(), options);
    copy_rounded(policy, thrust::make_transform_iterator(exact.data(), canonical_from<Result>()),
                 rows * width, values_out.reserve(rows * width));
    return rows;
  } else {
    const staged_keys<Policy, decltype(a.keys)> a_keys(policy, a.keys, a.size);
    const staged_input<Policy, decltype(a.values)> a_values(policy, a.values, a.size);
    const staged_keys<Policy, decltype(b.keys)> b_keys(policy, b.keys, b.size);
    const staged_input<Policy, decltype(b.values)> b_values(policy, b.values, b.size);
    return collect_table<Result>(policy, a.keys, keys_out, values_out, width, [&](keyed_sink out) {
      return ops::diff(policy_site<Policy>(policy), keyed_rows{a_keys.columns(), a_values.matrix()},
                       keyed_rows{b_keys.columns(), b_values.matrix()}, options, out);
    });
  }
}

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
      return tuned_diff<result>(policy, a, b, keys_out, values_out, options);
    } else {
      return pipeline_diff<result>(policy, a, b, keys_out, values_out, options, less);
    }
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
