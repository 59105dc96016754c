// Reduction by key: in one call of the tuned engine where it applies, otherwise over a grouping.
#pragma once

#include <kvtool/detail/pipeline/groups.hpp>
#include <kvtool/detail/pipeline/histogram.hpp>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Policy, class Keys, class Values, class KeysOut, class ValuesOut, class Operation,
          class Compare>
std::size_t run_reduce(Policy& policy, Keys keys, std::size_t rows, [[maybe_unused]] Values values,
                       KeysOut keys_out, ValuesOut values_out, [[maybe_unused]] Operation operation,
                       input_order order, [[maybe_unused]] Compare less) {
  using key = value_t<Keys>;
  keep_apart(keys, rows, keys_out, values_out);
  keep_apart(values, rows, keys_out, values_out);
  return public_call(policy, "reduce", [&] {
    if constexpr (counts_rows_v<Operation, Values>) {
      return run_histogram(policy, keys, rows, keys_out, values_out, order, less);
    } else if constexpr (reduce_traits<Operation, cell_t<Values>>::built_in &&
                         is_tuned_key_v<Policy, key, Compare> &&
                         is_tuned_v<Policy, cell_t<Values>>) {
      const staged_keys<Policy, Keys> key_input(policy, keys, rows);
      const staged_input<Policy, Values> value_input(policy, values, rows);
      return collect_table<reduced_t<Operation, Values>>(
          policy, keys, keys_out, values_out, width_of(values), [&](keyed_sink out) {
            return ops::reduce(policy_site<Policy>(policy),
                               {key_input.columns(), value_input.matrix()}, spec_of(operation),
                               order, out);
          });
    } else {
      const groups_t<Policy, key, Compare> groups(policy, keys, rows, order, less);
      groups.reduce(
          fold_job<Values, decltype(values_out), Operation>{values, values_out, operation});
      groups.write_keys_to(keys_out);
      return groups.size();
    }
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
