// The general merge of two keyed lists, as a Thrust pipeline.
#pragma once

#include <kvtool/detail/pipeline/join.hpp>
#include <kvtool/reduce_op.hpp>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Total, class Sum>
KVTOOL_HOST_DEVICE Total as_total(const Sum& sum) {
  if constexpr (std::is_same_v<Sum, float_sum>) {
    return canonical_float(sum.value());
  } else {
    return static_cast<Total>(sum);
  }
}

template <class Total, class Operation>
struct combine_sides {
  using result = std::decay_t<std::invoke_result_t<Operation, Total, Total>>;

  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE result operator()(const side_totals<sum_t<Total>>& sides) const {
    return operation(sides.in_a ? as_total<Total>(sides.a) : a_fill,
                     sides.in_b ? as_total<Total>(sides.b) : b_fill);
  }

  mutable Operation operation;
  Total a_fill;
  Total b_fill;
};

template <class Total, class Totals>
struct side_overflows {
  KVTOOL_HOST_DEVICE bool operator()(std::int64_t row) const {
    const side_totals<wide_int> sides = totals[row];
    return !fits<Total>(sides.a) || !fits<Total>(sides.b);
  }

  Totals totals;
};

template <class Policy, class A, class B, class KeysOut, class ValuesOut, class Total,
          class Operation, class Compare>
std::size_t run_merge(Policy& policy, A a, B b, KeysOut keys_out, ValuesOut values_out,
                      combine_sides<Total, Operation> combine, const diff_options& options,
                      Compare less) {
  static_assert(std::is_same_v<value_t<decltype(a.keys)>, value_t<decltype(b.keys)>>,
                "both sides must have the same key type");
  static_assert(std::is_same_v<Total, total_t<value_t<decltype(b.values)>>>,
                "both sides' values must be signed, unsigned or floats alike");
  return public_call("merge", [&] {
    return pipeline_join<sum_t<Total>>(
        policy, a, b, options, less, [&](auto keys, auto totals, std::size_t rows) {
          if constexpr (std::is_integral_v<Total>) {
            const std::size_t row =
                first_row_where(policy, rows, side_overflows<Total, decltype(totals)>{totals});
            if (row != rows)
              fail_result_overflow(describe_key(policy, keys, row), dtype_of<Total>());
          }
          copy_exactly(policy, keys, thrust::make_transform_iterator(totals, combine), rows,
                       values_out.reserve(rows));
          thrust::copy_n(policy, keys, rows, keys_out.reserve(rows));
        });
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
