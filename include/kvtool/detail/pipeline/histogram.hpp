// The histogram: on the tuned engine where it applies, otherwise as a Thrust pipeline.
#pragma once

#include <kvtool/detail/bridge/cuda_keys.hpp>
#include <kvtool/detail/pipeline/segments.hpp>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

/// Calls `emit(keys, counts, size)` with iterators over the histogram, and returns what that does.
template <class Policy, class Keys, class Compare, class Emit>
std::size_t pipeline_histogram(Policy& policy, Keys keys, std::size_t rows, input_order order,
                               Compare less, Emit emit) {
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
  return emit(runs.firsts(sorted), runs.lengths(), runs.size());
}

template <class Policy, class Keys, class KeysOut, class CountsOut, class Compare>
std::size_t run_histogram(Policy& policy, Keys keys, std::size_t rows, KeysOut keys_out,
                          CountsOut counts_out, input_order order, [[maybe_unused]] Compare less) {
  keep_apart(keys, rows, keys_out, counts_out);
  return public_call(policy, "histogram", [&] {
    if constexpr (is_tuned_key_v<Policy, value_t<Keys>, Compare>) {
      return tuned_group(policy, keys, rows, keys_out, counts_out, no_output(), no_output(),
                         key_order::ascending, order);
    } else {
      return pipeline_histogram(
          policy, keys, rows, order, less, [&](auto found, auto counts, std::size_t size) {
            copy_exactly(policy, names_of(policy, found), counts, size, counts_out.reserve(size));
            write_keys(policy, found, size, width_of(keys), keys_out);
            return size;
          });
    }
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
