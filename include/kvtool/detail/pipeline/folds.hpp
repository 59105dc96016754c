// Each reduction, as a Thrust pipeline over values that lie in the segments of their keys.
#pragma once

#include <kvtool/detail/pipeline/segments.hpp>
#include <kvtool/detail/rules/statistics.hpp>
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

/// The median, or any other quantile.
struct quantile_of {
  double share;
};

template <class Value>
struct reduce_traits<quantile_of, Value> : reduce_traits<reduction<reduce_op::median>, Value> {};

inline fold_spec spec_of(reduce_op op) { return op; }
inline fold_spec spec_of(quantile_of operation) {
  fold_spec what(reduce_op::median);
  what.share = operation.share;
  return what;
}

template <class Operation>
inline constexpr bool finds_rows_v = std::is_same_v<Operation, reduction<reduce_op::argmin>> ||
                                     std::is_same_v<Operation, reduction<reduce_op::argmax>>;

/// Whether the result is a histogram, for which no value is read.
template <class Operation, class Values>
inline constexpr bool counts_rows_v =
    std::is_same_v<Operation, reduction<reduce_op::count>> && !is_matrix_v<Values>;

/// The type of one result, for a column or a matrix of values.
template <class Operation, class Values>
using reduced_t = typename reduce_traits<Operation, cell_t<Values>>::result;

template <class T, class = void>
inline constexpr bool has_plus_v = false;
template <class T>
inline constexpr bool
    has_plus_v<T, std::void_t<decltype(std::declval<const T&>() + std::declval<const T&>())>> =
        true;

/// What values of type `T` are added in.
template <class T>
using exact_t = sum_t<number_t<T>>;

template <class T>
constexpr bool require_addable() {
  static_assert(has_plus_v<exact_t<T>>,
                "these values cannot be added: give their type an operator+, or pass several "
                "columns as kvtool::rows_of(flat_values, width)");
  return has_plus_v<exact_t<T>>;
}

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
    if constexpr (is_real_v<Value>) {
      if (as_number(a) != as_number(a)) return a;
      if (as_number(b) != as_number(b)) return b;
    }
    return (Largest ? key_before(a, b) : key_before(b, a)) ? b : a;
  }
};

/// Of two rows, the one with the more extreme value, and otherwise the first.
template <class Values, bool Largest>
struct extreme_row_of {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE std::int64_t operator()(std::int64_t a, std::int64_t b) const {
    const std::int64_t early = a < b ? a : b;
    const std::int64_t late = a < b ? b : a;
    const value_t<Values> kept = values[early];
    const value_t<Values> best = extreme_of<value_t<Values>, Largest>()(kept, values[late]);
    return key_before(kept, best) || key_before(best, kept) ? late : early;
  }

  Values values;
};

/// An exact sum as a `Total`, which holds it if it is an integer.
template <class Total, class Sum>
struct to_total {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE Total operator()(const Sum& sum) const {
    if constexpr (std::is_same_v<Sum, float_sum>) {
      return mean_of(sum, 1);
    } else {
      return static_cast<Total>(sum);
    }
  }
};

/// Copies exact sums to `out` as `Total`s. An integer that either cannot hold is an error.
template <class Total, class Policy, class Names, class Sums, class Out>
void write_totals(Policy& policy, const Names& names, Sums sums, std::size_t size, Out out) {
  if constexpr (std::is_integral_v<Total>) require_fit<Total>(policy, names, sums, size);
  copy_exactly(policy, names,
               thrust::make_transform_iterator(sums, to_total<Total, value_t<Sums>>()), size, out);
}

template <class Sum>
struct mean_at {
  KVTOOL_HOST_DEVICE double operator()(std::int64_t id) const {
    return mean_of(totals[id], segment_length{starts}(id));
  }

  const Sum* totals;
  const std::int64_t* starts;
};

template <class Values>
struct deviation_at {
  KVTOOL_ANY_SPACE
  KVTOOL_HOST_DEVICE deviation_sums operator()(std::int64_t row) const {
    using number = std::conditional_t<is_whole_v<value_t<Values>>, wide_int, double>;
    return deviation_sums(
        deviation_of(rounded_to<number>(value_t<Values>(values[row])), centres[ids[row]]));
  }

  Values values;
  const std::int64_t* ids;
  const double* centres;
};

struct finish_deviation {
  KVTOOL_HOST_DEVICE double operator()(std::int64_t id) const {
    return canonical_float(sums[id].stddev(segment_length{starts}(id), of_integers));
  }

  const deviation_sums* sums;
  const std::int64_t* starts;
  bool of_integers;
};

/// A sum, a mean or a standard deviation of numbers.
template <reduce_op Op, class Policy, class Names, class Values, class Out>
void fold_moments(Policy& policy, const segments<Policy>& runs, [[maybe_unused]] const Names& names,
                  Values values, Out out) {
  using value = value_t<Values>;
  using total = exact_t<value>;
  temporary<total, Policy> totals(policy, runs.size());
  runs.reduce(thrust::make_transform_iterator(values, convert_from<total, value>()), raw(totals),
              thrust::plus<total>());
  [[maybe_unused]] const auto means = by_row(mean_at<total>{raw(totals), runs.starts()});
  if constexpr (Op == reduce_op::sum) {
    write_totals<total_t<value>>(policy, names, raw(totals), runs.size(), out);
  } else if constexpr (Op == reduce_op::mean) {
    copy_rounded(policy, means, runs.size(), out);
  } else {
    temporary<double, Policy> centres(policy, runs.size());
    temporary<deviation_sums, Policy> sums(policy, runs.size());
    thrust::copy_n(policy, means, runs.size(), raw(centres));
    runs.reduce(by_row(deviation_at<Values>{values, runs.ids(), raw(centres)}), raw(sums),
                thrust::plus<deviation_sums>());
    copy_rounded(policy, by_row(finish_deviation{raw(sums), runs.starts(), is_whole_v<value>}),
                 runs.size(), out);
  }
}

/// Each row's segment and value, which as a key sort in that order.
template <class Value>
using value_in_segment = thrust::tuple<std::int64_t, Value>;

template <class Policy, class Values, class Value>
void pair_with_segments(Policy& policy, const segments<Policy>& runs, Values values,
                        value_in_segment<Value>* out) {
  thrust::copy_n(policy, thrust::make_zip_iterator(thrust::make_tuple(runs.ids(), values)),
                 runs.rows(), out);
}

template <class Value>
struct quantile_at {
  KVTOOL_HOST_DEVICE double operator()(std::int64_t id) const {
    const value_in_segment<Value>* own = sorted + starts[id];
    const auto rows = static_cast<std::uint64_t>(segment_length{starts}(id));
    const quantile_place place(share, rows);
    return place.between(as_number(thrust::get<1>(own[place.lower])),
                         as_number(thrust::get<1>(own[place.upper])),
                         as_number(thrust::get<1>(own[rows - 1])));
  }

  const value_in_segment<Value>* sorted;
  const std::int64_t* starts;
  double share;
};

/// How many segments of values start within each segment of keys.
struct inner_segments {
  KVTOOL_HOST_DEVICE count_type operator()(std::int64_t id) const {
    return inner_ids[starts[id + 1] - 1] - inner_ids[starts[id]] + 1;
  }

  const std::int64_t* inner_ids;
  const std::int64_t* starts;
};

/// A quantile or a number of distinct values, which both need each segment's values in order.
template <reduce_op Op, class Policy, class Names, class Values, class Out>
void fold_ranks(Policy& policy, const segments<Policy>& runs, const Names& names, Values values,
                Out out, [[maybe_unused]] double share = 0.5) {
  using entry = value_in_segment<value_t<Values>>;
  temporary<entry, Policy> sorted(policy, runs.rows());
  pair_with_segments(policy, runs, values, raw(sorted));
  detail::sort_keys(policy, raw(sorted), runs.rows(), key_less<entry>());
  if constexpr (Op == reduce_op::median) {
    copy_exactly(policy, names,
                 by_row(quantile_at<value_t<Values>>{raw(sorted), runs.starts(), share}),
                 runs.size(), out);
  } else {
    const segments<Policy> inner(policy, raw(sorted), runs.rows(), key_less<entry>());
    copy_exactly(policy, names, by_row(inner_segments{inner.ids(), runs.starts()}), runs.size(),
                 out);
  }
}

/// Writes one result for each segment of `values`. `names` gives a segment's key.
template <class Policy, class Names, class Values, class Out, class Operation>
void fold_segments(Policy& policy, const segments<Policy>& runs, const Names& names, Values values,
                   Out out, Operation operation) {
  temporary<value_t<Values>, Policy> folded(policy, runs.rows());
  thrust::copy_n(policy, values, runs.rows(), raw(folded));
  fold_in_order(policy, runs, raw(folded), runs.rows(), operation);
  copy_exactly(policy, names, runs.firsts(raw(folded)), runs.size(), out);
}

template <class Policy, class Names, class Values, class Out>
void fold_segments(Policy& policy, const segments<Policy>& runs, const Names& names, Values values,
                   Out out, quantile_of operation) {
  require_share(operation.share);
  fold_ranks<reduce_op::median>(policy, runs, names, values, out, operation.share);
}

template <class Policy, class Names, class Values, class Out, reduce_op Op>
void fold_segments(Policy& policy, const segments<Policy>& runs, const Names& names,
                   [[maybe_unused]] Values values, Out out, reduction<Op> /*operation*/) {
  using value = value_t<Values>;
  [[maybe_unused]] constexpr bool numeric = std::is_arithmetic_v<number_t<value>>;
  if constexpr (Op == reduce_op::count) {
    copy_exactly(policy, names, runs.lengths(), runs.size(), out);
  } else if constexpr (Op == reduce_op::first) {
    copy_exactly(policy, names, runs.firsts(values), runs.size(), out);
  } else if constexpr (Op == reduce_op::last) {
    copy_exactly(policy, names, runs.lasts(values), runs.size(), out);
  } else if constexpr (Op == reduce_op::min || Op == reduce_op::max) {
    temporary<value, Policy> extremes(policy, runs.size());
    runs.reduce(values, raw(extremes), extreme_of<value, Op == reduce_op::max>());
    copy_exactly(policy, names,
                 thrust::make_transform_iterator(raw(extremes), to_canonical<value>()), runs.size(),
                 out);
  } else if constexpr (Op == reduce_op::distinct || (Op == reduce_op::median && numeric)) {
    fold_ranks<Op>(policy, runs, names, values, out);
  } else if constexpr (!numeric) {
    static_assert(Op == reduce_op::sum,
                  "a mean, a median or a standard deviation needs numbers: pass several columns as "
                  "kvtool::rows_of(flat_values, width)");
    if constexpr (Op == reduce_op::sum) {
      if constexpr (require_addable<value>())
        fold_segments(policy, runs, names, values, out, thrust::plus<value>());
    }
  } else {
    static_assert(Op == reduce_op::sum || Op == reduce_op::mean || Op == reduce_op::stddev,
                  "this reduction has no pipeline");
    fold_moments<Op>(policy, runs, names, values, out);
  }
}

/// The same for each column of values in input order. `order` lists their rows by segment.
template <class Policy, class Names, class Values, class Output, class Operation>
void fold_columns(Policy& policy, const segments<Policy>& runs, const std::int64_t* order,
                  const Names& names, Values values, Output output,
                  [[maybe_unused]] Operation operation) {
  const auto out = output.reserve(runs.size() * width_of(values));
  for (std::size_t column = 0; column < width_of(values); ++column) {
    const auto own = detail::column_of(values, column);
    const auto to = detail::column_like(values, out, column);
    if constexpr (finds_rows_v<Operation>) {
      temporary<std::int64_t, Policy> rows(policy, runs.size());
      runs.reduce(
          order, raw(rows),
          extreme_row_of<std::remove_const_t<decltype(own)>, Operation() == reduce_op::argmax>{
              own});
      copy_exactly(policy, names, raw(rows), runs.size(), to);
    } else {
      fold_segments(policy, runs, names, thrust::make_permutation_iterator(own, order), to,
                    operation);
    }
  }
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
