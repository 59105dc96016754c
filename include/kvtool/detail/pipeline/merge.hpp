// The general merge of two keyed lists: a Thrust pipeline, after the tuned engine has summed each
// side where it applies.
#pragma once

#include <kvtool/detail/pipeline/join.hpp>
#include <kvtool/detail/pipeline/reduce.hpp>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Total, class Operation>
struct combine_sides {
  using result = std::decay_t<std::invoke_result_t<Operation, Total, Total>>;

  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE result operator()(const side_totals<sum_t<Total>>& sides) const {
    const to_total<Total, sum_t<Total>> total_of{};
    return operation(sides.in_a ? total_of(sides.a) : a_fill,
                     sides.in_b ? total_of(sides.b) : b_fill);
  }

  mutable Operation operation;
  Total a_fill;
  Total b_fill;
};

template <class Total>
struct side_overflows {
  KVTOOL_HOST_DEVICE bool operator()(const side_totals<wide_int>& sides) const {
    return !fits<Total>(sides.a) || !fits<Total>(sides.b);
  }
};

/// One side with each key once, in order.
template <class Policy, class Key, class Total>
class summed_side {
 public:
  explicit summed_side(Policy& policy) : policy_(policy), keys_(policy), totals_(policy) {}

  /// False if a sum does not fit. That is an error only if the join keeps its key.
  template <class Side>
  bool try_sum(const Side& side) try {
    size_ = run_reduce(policy_, side.keys, side.size, side.values, keys_.output(), totals_.output(),
                       kvtool::sum, input_order::any, key_less<Key>());
    return true;
  } catch (const overflow_error&) {
    return false;
  }

  [[nodiscard]] auto rows() const { return keyed(keys_.data(), totals_.data(), size_); }

 private:
  Policy& policy_;
  late_temporary<Key, Policy> keys_;
  late_temporary<Total, Policy> totals_;
  std::size_t size_ = 0;
};

template <class Policy, class A, class B, class KeysOut, class ValuesOut, class Total,
          class Operation, class Compare>
std::size_t run_merge(Policy& policy, A a, B b, KeysOut keys_out, ValuesOut values_out,
                      combine_sides<Total, Operation> combine, const diff_options& options,
                      Compare less) {
  using key = value_t<decltype(a.keys)>;
  using a_value = value_t<decltype(a.values)>;
  using b_value = value_t<decltype(b.values)>;
  static_assert(std::is_same_v<Total, total_t<b_value>>,
                "both sides' values must be signed, unsigned or floats alike");
  require_same_width(key_width_of(a.keys), key_width_of(b.keys));
  keep_apart_from_both(a, b, keys_out, values_out);
  return public_call(policy, "merge", [&]() -> std::size_t {
    if constexpr (!require_same_keys<A, B>() || !require_addable<Total>()) {
      return 0;
    } else {
      const auto write = [&](const auto& names, auto totals, std::size_t size, auto out) {
        if constexpr (std::is_integral_v<Total>) {
          const std::size_t row = first_row_where(policy, totals, size, side_overflows<Total>());
          if (row != size) fail_result_overflow(names(row), dtype_of<Total>());
        }
        copy_exactly(policy, names, thrust::make_transform_iterator(totals, combine), size, out);
      };
      if constexpr (is_tuned_key_v<Policy, key, Compare> && !is_row_v<key> &&
                    is_tuned_v<Policy, a_value, b_value>) {
        summed_side<Policy, key, Total> left(policy);
        summed_side<Policy, key, Total> right(policy);
        if (options.order == input_order::any && left.try_sum(a) && right.try_sum(b)) {
          return pipeline_join<sum_t<Total>>(policy, left.rows(), right.rows(), keys_out,
                                             values_out, {options.join, input_order::sorted}, less,
                                             write);
        }
      }
      return pipeline_join<sum_t<Total>>(policy, a, b, keys_out, values_out, options, less, write);
    }
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
