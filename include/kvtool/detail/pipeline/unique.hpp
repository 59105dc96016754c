// The most frequent keys, the inverse and the first rows: on the tuned engine where it applies,
// otherwise as Thrust pipelines.
#pragma once

#include <kvtool/detail/pipeline/groups.hpp>
#include <kvtool/detail/pipeline/histogram.hpp>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

/// Sorts ascending as counts descend.
struct descending_count {
  KVTOOL_HOST_DEVICE std::uint64_t operator()(count_type rows) const {
    return ~static_cast<std::uint64_t>(rows);
  }
};

template <class Policy, class Keys, class KeysOut, class CountsOut, class Compare>
std::size_t run_top(Policy& policy, Keys keys, std::size_t rows, std::size_t wanted,
                    KeysOut keys_out, CountsOut counts_out, [[maybe_unused]] Compare less) {
  return public_call(policy, "top", [&] {
    if constexpr (is_tuned_key_v<Policy, value_t<Keys>, Compare>) {
      const staged_keys<Policy, Keys> input(policy, keys, rows);
      return collect_table<count_for_t<CountsOut>>(
          policy, keys, keys_out, counts_out, 1, [&](keyed_sink out) {
            return cuda_top(policy_call<Policy>(policy), input.columns(), wanted, input_order::any,
                            out);
          });
    } else {
      return pipeline_histogram(
          policy, keys, rows, input_order::any, less,
          [&](auto found, auto counts, std::size_t size) {
            temporary<std::uint64_t, Policy> ranks(policy, size);
            temporary<std::int64_t, Policy> origins(policy, size);
            thrust::transform(policy, counts, detail::advanced(counts, size), raw(ranks),
                              descending_count());
            sort_with_origins(policy, raw(ranks), size, raw(origins), key_less<std::uint64_t>());
            const std::size_t kept = std::min(wanted, size);
            const auto best = thrust::make_permutation_iterator(found, raw(origins));
            copy_exactly(policy, names_of(policy, best),
                         thrust::make_permutation_iterator(counts, raw(origins)), kept,
                         counts_out.reserve(kept));
            write_keys(policy, best, kept, width_of(keys), keys_out);
            return kept;
          });
    }
  });
}

/// The distinct keys, and the inverse or their first rows.
template <group_fact Fact, class Policy, class Keys, class KeysOut, class Out, class Compare>
std::size_t run_numbering(Policy& policy, Keys keys, std::size_t rows, KeysOut keys_out, Out out,
                          [[maybe_unused]] Compare less) {
  const char* name = Fact == group_fact::inverse ? "inverse_index" : "first_occurrence";
  return public_call(policy, name, [&] {
    if constexpr (is_tuned_key_v<Policy, value_t<Keys>, Compare>) {
      return tuned_group<Fact>(policy, keys, rows, input_order::any, keys_out, out);
    } else {
      const sorted_groups<Policy, value_t<Keys>> groups(policy, keys, rows, input_order::any, less);
      groups.template write<Fact>(out);
      groups.write_keys_to(keys_out);
      return groups.size();
    }
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
