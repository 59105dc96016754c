// The histogram: on the tuned engine where it applies, otherwise as a Thrust pipeline.
#pragma once

#include <kvtool/detail/bridge/cuda_bridge.hpp>
#include <kvtool/detail/pipeline/segments.hpp>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Policy, class Keys, class KeysOut, class CountsOut, class Compare>
std::size_t pipeline_histogram(Policy& policy, Keys keys, std::size_t rows, KeysOut keys_out,
                               CountsOut counts_out, input_order order, Compare less) {
  using key = value_t<Keys>;
  temporary<key, Policy> storage(policy, rows);
  key* sorted = raw(storage);
  copy_keys(policy, keys, rows, sorted);
  if (order == input_order::sorted) {
    require_sorted(policy, sorted, rows, less);
  } else {
    detail::sort_keys(policy, sorted, rows, sort_order<Policy, key>(less));
  }
  const segments<Policy> runs(policy, sorted, rows, less);
  const auto distinct = runs.firsts(sorted);
  copy_exactly(policy, distinct, runs.lengths(), runs.size(), counts_out.reserve(runs.size()));
  thrust::copy(policy, distinct, detail::advanced(distinct, runs.size()),
               keys_out.reserve(runs.size()));
  return runs.size();
}

template <class Policy, class Keys, class KeysOut, class CountsOut, class Compare>
std::size_t run_histogram(Policy& policy, Keys keys, std::size_t rows, KeysOut keys_out,
                          CountsOut counts_out, input_order order, [[maybe_unused]] Compare less) {
  using key = value_t<Keys>;
  return public_call("histogram", [&] {
    if constexpr (is_tuned_v<Policy, key> && is_default_order_v<key, Compare>) {
      const staged_input<Policy, Keys> input(policy, keys, rows);
      return collect_table<key, count_type, true>(
          policy, keys_out, counts_out, [&](table_sink out) {
            return cuda_histogram(policy_call<Policy>(policy), input, order, out);
          });
    } else {
      return pipeline_histogram(policy, keys, rows, keys_out, counts_out, order, less);
    }
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
