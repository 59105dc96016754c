// Expansion by counts and by key: on the tuned engine where it applies, otherwise through
// permutation iterators.
#pragma once

#include <kvtool/detail/bridge/cuda_bridge.hpp>
#include <kvtool/detail/pipeline/segments.hpp>

#include <thrust/binary_search.h>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Counts>
struct is_negative {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE bool operator()(std::int64_t row) const {
    return value_t<Counts>(counts[row]) < 0;
  }

  Counts counts;
};

template <class Count>
struct to_rows {
  KVTOOL_HOST_DEVICE std::uint64_t operator()(Count count) const {
    return static_cast<std::uint64_t>(count);
  }
};

struct passes_max_rows {
  KVTOOL_HOST_DEVICE bool operator()(std::int64_t row) const { return ends[row] > max_rows; }

  const std::uint64_t* ends;
};

/// Checks the counts, writes where each row's run ends in the output, and returns the total.
template <class Policy, class Counts>
std::size_t scan_counts(Policy& policy, Counts counts, std::size_t rows, std::uint64_t* ends) {
  static_assert(std::is_integral_v<value_t<Counts>>, "counts must be integers");
  if (rows == 0) return 0;
  if constexpr (std::is_signed_v<value_t<Counts>>) {
    const std::size_t row = first_row_where(policy, rows, is_negative<Counts>{counts});
    if (row != rows) fail_negative_count(row);
  }
  const auto lengths = thrust::make_transform_iterator(counts, to_rows<value_t<Counts>>());
  thrust::inclusive_scan(policy, lengths, detail::advanced(lengths, rows), ends, add_rows());
  const std::uint64_t total = detail::fetch(policy, ends + rows - 1);
  if (total > max_rows) fail_too_many_rows(first_row_where(policy, rows, passes_max_rows{ends}));
  return total;
}

/// Maps a row of the output to the row of the input that it repeats.
struct source_row {
  KVTOOL_HOST_DEVICE std::int64_t operator()(std::int64_t output_row) const {
    return thrust::upper_bound(thrust::seq, ends, ends + rows,
                               static_cast<std::uint64_t>(output_row)) -
           ends;
  }

  const std::uint64_t* ends = nullptr;
  std::size_t rows = 0;
};

template <class Policy, class Values, class Counts, class Out>
std::size_t pipeline_expand(Policy& policy, Values values, std::size_t rows, Counts counts,
                            Out out) {
  temporary<std::uint64_t, Policy> ends(policy, rows);
  const std::size_t total = scan_counts(policy, counts, rows, raw(ends));
  const auto cells = detail::picked_cells(values, by_row(source_row{raw(ends), rows}));
  const std::size_t size = cells_in(total, width_of(values));
  copy_exactly(policy, names_of(policy, cells), cells, size, out.reserve(size));
  return total;
}

template <class Policy, class Values, class Counts, class Out>
std::size_t run_expand(Policy& policy, Values values, std::size_t rows, Counts counts, Out out) {
  static_assert(std::is_integral_v<value_t<Counts>>, "counts must be integers");
  return public_call(policy, "expand", [&] {
    if constexpr (is_tuned_v<Policy, cell_t<Values>, value_t<Counts>>) {
      const staged_input<Policy, Values> value_input(policy, values, rows);
      const staged_input<Policy, Counts> count_input(policy, counts, rows);
      staged_output<cell_t<Values>, Policy, Out> repeated(policy, out, width_of(values));
      const std::size_t total = cuda_expand_rows(policy_call<Policy>(policy), value_input.matrix(),
                                                 count_input.cells(), repeated);
      repeated.finish(total);
      return total;
    } else {
      return pipeline_expand(policy, values, rows, counts, out);
    }
  });
}

template <class Key, class Values, class Compare>
struct value_of_key {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE value_t<Values> operator()(const Key& key) const {
    const Key* match = thrust::lower_bound(thrust::seq, keys, keys + rows, key, less);
    if (match == keys + rows || less(key, *match)) return fill;
    return values[origins[match - keys]];
  }

  const Key* keys;
  const std::int64_t* origins;
  std::size_t rows;
  Values values;
  value_t<Values> fill;
  mutable Compare less;
};

template <class Policy, class Keys, class Values, class Rows, class Out, class Compare>
void run_expand_by_key(Policy& policy, Keys keys, std::size_t table_rows, Values values, Rows rows,
                       std::size_t row_count, Out out, const value_t<Values>& fill,
                       [[maybe_unused]] Compare less) {
  using key = value_t<Keys>;
  static_assert(!is_number_v<key> || std::is_same_v<key, value_t<Rows>>,
                "the table's keys and the rows must have the same type");
  require_same_width(key_width_of(keys), key_width_of(rows));
  public_call(policy, "expand_by_key", [&] {
    if constexpr (is_tuned_v<Policy, key, value_t<Values>> && is_default_order_v<key, Compare>) {
      const staged_input<Policy, Keys> key_input(policy, keys, table_rows);
      const staged_input<Policy, Values> value_input(policy, values, table_rows);
      const staged_input<Policy, Rows> row_input(policy, rows, row_count);
      staged_output<value_t<Values>, Policy, Out> found(policy, out);
      cuda_lookup(policy_call<Policy>(policy), {key_input.cells(), value_input.cells()},
                  row_input.cells(), column_view(&fill, 1), found, nullptr);
      found.finish(row_count, names_of(policy, rows));
    } else if constexpr (require_no_matrix<Values>()) {
      temporary<key, Policy> sorted(policy, table_rows);
      temporary<std::int64_t, Policy> origins(policy, table_rows);
      copy_keys(policy, keys, table_rows, raw(sorted));
      sort_with_origins(policy, raw(sorted), table_rows, raw(origins), less);
      const auto found = thrust::make_transform_iterator(
          rows, value_of_key<key, Values, Compare>{raw(sorted), raw(origins), table_rows, values,
                                                   fill, less});
      copy_exactly(policy, names_of(policy, rows), found, row_count, out.reserve(row_count));
    }
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
