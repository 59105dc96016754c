// Reduction by key: on the tuned engine where it applies, otherwise as a Thrust pipeline.
#pragma once

#include <kvtool/detail/bridge/cuda_bridge.hpp>
#include <kvtool/detail/pipeline/histogram.hpp>
#include <kvtool/detail/pipeline/segments.hpp>
#include <kvtool/reduce_op.hpp>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

template <class Operation, class Value>
struct reduce_traits {
  static constexpr bool built_in = false;
  using result = Value;
};

template <reduce_op Op, class Value>
struct reduce_traits<reduction<Op>, Value> {
  static constexpr bool built_in = true;
  using result = typename reduction<Op>::template result<Value>;
};

template <class To>
struct convert_to {
  KVTOOL_ANY_SPACE
  template <class From>
  KVTOOL_HOST_DEVICE To operator()(const From& value) const {
    return To(value);
  }
};

/// Rows sorted stably by key, and their segments.
template <class Policy, class Key>
class grouped_rows {
 public:
  template <class Keys, class Compare>
  grouped_rows(Policy& policy, Keys keys, std::size_t rows, input_order order, Compare less)
      : keys_(policy, rows),
        origins_(policy, rows),
        runs_(policy, arrange(policy, keys, order, less), rows, less) {}

  [[nodiscard]] const segments<Policy>& runs() const { return runs_; }
  [[nodiscard]] auto distinct() const { return runs_.firsts(raw(keys_)); }

  /// A column of the input, in key order.
  template <class Values>
  [[nodiscard]] auto arranged(Values values) const {
    return thrust::make_permutation_iterator(values, raw(origins_));
  }

 private:
  template <class Keys, class Compare>
  const Key* arrange(Policy& policy, Keys keys, input_order order, Compare less) {
    copy_keys(policy, keys, keys_.size(), raw(keys_));
    if (order == input_order::sorted) {
      require_sorted(policy, raw(keys_), keys_.size(), less);
      thrust::sequence(policy, raw(origins_), raw(origins_) + origins_.size());
    } else {
      sort_with_origins(policy, raw(keys_), keys_.size(), raw(origins_), less);
    }
    return raw(keys_);
  }

  temporary<Key, Policy> keys_;
  temporary<std::int64_t, Policy> origins_;
  segments<Policy> runs_;
};

/// One level of a tree over each segment: every `fan_in`-th partial result takes in those after it.
template <class Value, class Operation>
struct fold_level {
  static constexpr std::int64_t fan_in = 64;

  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE void operator()(std::int64_t row) const {
    if (((row - starts[ids[row]]) & (stride * fan_in - 1)) != 0) return;
    const std::int64_t end = starts[ids[row] + 1];
    Value total = values[row];
    for (std::int64_t i = 1; i < fan_in && row + i * stride < end; ++i)
      total = operation(total, values[row + i * stride]);
    values[row] = total;
  }

  const std::int64_t* ids;
  const std::int64_t* starts;
  Value* values;
  std::int64_t stride;
  mutable Operation operation;
};

/// Leaves each segment's fold in its first row. The tree's shape follows from the segment's length
/// alone and keeps the rows' order, so rounding repeats and `operation` need not commute.
template <class Policy, class Value, class Operation>
void fold_in_order(Policy& policy, const segments<Policy>& runs, Value* values, std::size_t rows,
                   Operation operation) {
  using level = fold_level<Value, Operation>;
  const count_type longest =
      thrust::reduce(policy, runs.lengths(), detail::advanced(runs.lengths(), runs.size()),
                     count_type{0}, thrust::maximum<count_type>());
  for (std::int64_t stride = 1; stride < longest; stride *= level::fan_in) {
    thrust::for_each(policy, row_number(0), row_number(rows),
                     level{runs.ids(), runs.starts(), values, stride, operation});
  }
}

template <class Value, bool Largest>
struct extreme_of {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE Value operator()(const Value& a, const Value& b) const {
    if constexpr (std::is_floating_point_v<Value>) {
      if (a != a || b != b) return a + b;
    }
    return (Largest ? a < b : b < a) ? b : a;
  }
};

/// Turns a segment's total into its sum or its mean.
template <class Sum, class Result, bool Mean>
struct finish_total {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE Result operator()(std::int64_t id) const {
    const auto rows = static_cast<double>(Mean ? segment_length{starts}(id) : 1);
    if constexpr (std::is_same_v<Sum, float_sum>) {
      return canonical_float(totals[id].value(rows));
    } else if constexpr (Mean) {
      return scaled_quotient(totals[id], 0, rows);
    } else {
      return static_cast<Result>(totals[id]);
    }
  }

  const Sum* totals;
  const std::int64_t* starts;
};

template <class Policy, class Key, class Values, class Out, class Operation>
void reduce_groups(Policy& policy, const grouped_rows<Policy, Key>& groups, Values values,
                   std::size_t rows, Out out, Operation operation) {
  temporary<value_t<Values>, Policy> folded(policy, rows);
  thrust::copy_n(policy, groups.arranged(values), rows, raw(folded));
  fold_in_order(policy, groups.runs(), raw(folded), rows, operation);
  copy_exactly(policy, groups.distinct(), groups.runs().firsts(raw(folded)), groups.runs().size(),
               out);
}

template <class Policy, class Key, class Values, class Out, reduce_op Op>
void reduce_groups(Policy& policy, const grouped_rows<Policy, Key>& groups, Values values,
                   std::size_t rows, Out out, reduction<Op> /*operation*/) {
  using value = value_t<Values>;
  using result = typename reduction<Op>::template result<value>;
  const segments<Policy>& runs = groups.runs();
  if constexpr (Op == reduce_op::min || Op == reduce_op::max) {
    temporary<value, Policy> extremes(policy, runs.size());
    runs.reduce(groups.arranged(values), raw(extremes), extreme_of<value, Op == reduce_op::max>());
    copy_exactly(policy, groups.distinct(),
                 thrust::make_transform_iterator(raw(extremes), to_canonical<value>()), runs.size(),
                 out);
  } else if constexpr (!std::is_arithmetic_v<value>) {
    static_assert(Op == reduce_op::sum, "a mean needs numbers");
    reduce_groups(policy, groups, values, rows, out, thrust::plus<value>());
  } else {
    using total = sum_t<value>;
    temporary<total, Policy> totals(policy, runs.size());
    runs.reduce(thrust::make_transform_iterator(groups.arranged(values), convert_to<total>()),
                raw(totals), thrust::plus<total>());
    if constexpr (std::is_integral_v<result>) {
      const std::size_t row =
          first_row_where(policy, runs.size(), does_not_fit<result, const total*>{raw(totals)});
      if (row != runs.size())
        fail_result_overflow(describe_key(policy, groups.distinct(), row), dtype_of<result>());
    }
    copy_exactly(
        policy, groups.distinct(),
        by_row(finish_total<total, result, Op == reduce_op::mean>{raw(totals), runs.starts()}),
        runs.size(), out);
  }
}

template <class Policy, class Keys, class Values, class KeysOut, class ValuesOut, class Operation,
          class Compare>
std::size_t run_reduce(Policy& policy, Keys keys, std::size_t rows, [[maybe_unused]] Values values,
                       KeysOut keys_out, ValuesOut values_out, [[maybe_unused]] Operation operation,
                       input_order order, [[maybe_unused]] Compare less) {
  using key = value_t<Keys>;
  using traits = reduce_traits<Operation, value_t<Values>>;
  return public_call("reduce", [&] {
    if constexpr (std::is_same_v<Operation, reduction<reduce_op::count>>) {
      return run_histogram(policy, keys, rows, keys_out, values_out, order, less);
    } else if constexpr (traits::built_in && is_tuned_v<Policy, key, value_t<Values>> &&
                         is_default_order_v<key, Compare>) {
      const staged_input<Policy, Keys> key_input(policy, keys, rows);
      const staged_input<Policy, Values> value_input(policy, values, rows);
      return collect_table<key, typename traits::result>(
          policy, keys_out, values_out, [&](table_sink out) {
            return cuda_reduce(policy_call<Policy>(policy), {key_input, value_input}, operation,
                               order, out);
          });
    } else {
      const grouped_rows<Policy, key> groups(policy, keys, rows, order, less);
      const std::size_t size = groups.runs().size();
      reduce_groups(policy, groups, values, rows, values_out.reserve(size), operation);
      thrust::copy_n(policy, groups.distinct(), size, keys_out.reserve(size));
      return size;
    }
  });
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
