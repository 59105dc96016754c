// The most frequent keys, and the distinct keys with their numbers: on the tuned engine where it
// applies, otherwise as Thrust pipelines.
#pragma once

#include <kvtool/detail/pipeline/groups.hpp>
#include <kvtool/detail/pipeline/histogram.hpp>

#include <thrust/scatter.h>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Policy, class Keys, class KeysOut, class CountsOut, class Compare>
std::size_t run_top(Policy& policy, Keys keys, std::size_t rows, std::size_t wanted,
                    KeysOut keys_out, CountsOut counts_out, [[maybe_unused]] Compare less) {
  keep_apart(keys, rows, keys_out, counts_out);
  return public_call(policy, "top", [&] {
    if constexpr (is_tuned_key_v<Policy, value_t<Keys>, Compare>) {
      const staged_keys<Policy, Keys> input(policy, keys, rows);
      return collect_table<count_for_t<CountsOut>>(
          policy, keys, keys_out, counts_out, 1, [&](keyed_sink out) {
            return ops::top(policy_site<Policy>(policy), input.columns(), wanted, input_order::any,
                            out);
          });
    } else {
      const auto emit = [&](auto found, auto counts, std::size_t size) {
        temporary<count_type, Policy> falling(policy, size);
        temporary<std::int64_t, Policy> origins(policy, size);
        thrust::copy_n(policy, counts, size, raw(falling));
        sort_with_origins(policy, raw(falling), size, raw(origins), thrust::greater<count_type>());
        const std::size_t kept = std::min(wanted, size);
        const auto best = thrust::make_permutation_iterator(found, raw(origins));
        copy_exactly(policy, names_of(policy, best), raw(falling), kept, counts_out.reserve(kept));
        write_keys(policy, best, kept, width_of(keys), keys_out);
        return kept;
      };
      return pipeline_histogram(policy, keys, rows, input_order::any, less, emit);
    }
  });
}

/// Any output of numbers may be `no_output`.
template <class Policy, class Keys, class KeysOut, class Counts, class Inverse, class FirstRows,
          class Compare>
std::size_t run_unique(Policy& policy, Keys keys, std::size_t rows, KeysOut keys_out, Counts counts,
                       Inverse inverse, FirstRows first_rows, key_order order,
                       [[maybe_unused]] Compare less) {
  keep_apart(keys, rows, keys_out, counts, inverse, first_rows);
  return public_call(policy, "unique", [&] {
    if constexpr (is_tuned_key_v<Policy, value_t<Keys>, Compare>) {
      return tuned_group(policy, keys, rows, keys_out, counts, inverse, first_rows, order,
                         input_order::any);
    } else {
      const sorted_groups<Policy, value_t<Keys>> groups(policy, keys, rows, input_order::any, less);
      const std::size_t size = groups.size();
      const auto firsts = groups.runs().firsts(groups.order());
      // The group that stands at each place of the result, and the reverse.
      temporary<std::int64_t, Policy> group_at(policy, size);
      temporary<std::int64_t, Policy> place_of(policy, size);
      thrust::sequence(policy, raw(group_at), raw(group_at) + size);
      if (order == key_order::first_seen) {
        thrust::copy_n(policy, firsts, size, raw(place_of));
        sort_with_origins(policy, raw(place_of), size, raw(group_at), key_less<std::int64_t>());
      }
      thrust::scatter(policy, row_number(0), row_number(size), raw(group_at), raw(place_of));
      const auto placed = [&](auto of_groups) {
        return thrust::make_permutation_iterator(of_groups, raw(group_at));
      };
      const auto names = names_of(policy, placed(groups.keys()));
      if constexpr (Counts::wanted)
        copy_exactly(policy, names, placed(groups.runs().lengths()), size, counts.reserve(size));
      if constexpr (FirstRows::wanted)
        copy_exactly(policy, names, placed(firsts), size, first_rows.reserve(size));
      if constexpr (Inverse::wanted) {
        copy_exactly(policy,
                     names_of(policy, thrust::make_permutation_iterator(keys, groups.order())),
                     thrust::make_permutation_iterator(raw(place_of), groups.runs().ids()), rows,
                     thrust::make_permutation_iterator(inverse.reserve(rows), groups.order()));
      }
      write_keys(policy, placed(groups.keys()), size, width_of(keys), keys_out);
      return size;
    }
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
