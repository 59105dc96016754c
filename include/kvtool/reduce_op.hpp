// The built-in reductions, as values for the host calls and as types for the Thrust calls.
#pragma once

#include <kvtool/types.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace kvtool {

enum class reduce_op : std::uint8_t {
  sum,
  min,
  max,
  mean,
  count,
  /// The value of a key's first or last row in the input.
  first,
  last,
  /// The standard deviation of a sample, which is NaN for one row.
  stddev,
  /// The middle value, or the mean of the middle two.
  median,
  /// How many different values a key has.
  distinct,
  /// The first row that holds a key's least or greatest value, or its first NaN.
  argmin,
  argmax
};

/// What a sum of `Value`s is stored in: i64, u64 or f64 for numbers, otherwise the type itself.
template <class Value>
using total_t = std::conditional_t<
    std::is_floating_point_v<Value> || detail::is_half_v<Value>, double,
    std::conditional_t<std::is_integral_v<Value>,
                       std::conditional_t<std::is_signed_v<Value>, std::int64_t, std::uint64_t>,
                       Value>>;

namespace detail {

/// How the type of a result follows from the type of the values.
enum class result_kind : std::uint8_t { total, value, real, tally };

/// What a reduction needs to know of a key's rows.
enum class reduction_kind : std::uint8_t {
  /// Their number.
  tally,
  /// Their values, once and in any order.
  fold,
  /// Their places in the input too.
  position,
  /// Their values, twice.
  spread,
  /// Their values in ascending order.
  ranks
};

struct reduction_facts {
  reduce_op op;
  std::string_view name;
  result_kind result;
  reduction_kind needs;
  /// Whether it only compares or picks values, and so takes strings too.
  bool takes_strings;
};

/// In the order of `reduce_op`.
inline constexpr std::array<reduction_facts, 12> all_reductions{{
    {reduce_op::sum, "sum", result_kind::total, reduction_kind::fold, false},
    {reduce_op::min, "min", result_kind::value, reduction_kind::fold, true},
    {reduce_op::max, "max", result_kind::value, reduction_kind::fold, true},
    {reduce_op::mean, "mean", result_kind::real, reduction_kind::fold, false},
    {reduce_op::count, "count", result_kind::tally, reduction_kind::tally, true},
    {reduce_op::first, "first", result_kind::value, reduction_kind::position, true},
    {reduce_op::last, "last", result_kind::value, reduction_kind::position, true},
    {reduce_op::stddev, "stddev", result_kind::real, reduction_kind::spread, false},
    {reduce_op::median, "median", result_kind::real, reduction_kind::ranks, false},
    {reduce_op::distinct, "distinct", result_kind::tally, reduction_kind::ranks, true},
    {reduce_op::argmin, "argmin", result_kind::tally, reduction_kind::position, true},
    {reduce_op::argmax, "argmax", result_kind::tally, reduction_kind::position, true},
}};

constexpr const reduction_facts& facts_of(reduce_op op) {
  return all_reductions.at(static_cast<std::size_t>(op));
}
constexpr result_kind result_kind_of(reduce_op op) { return facts_of(op).result; }
constexpr reduction_kind kind_of_reduction(reduce_op op) { return facts_of(op).needs; }

template <result_kind Kind, class Value>
using result_of_kind = std::conditional_t<
    Kind == result_kind::total, total_t<Value>,
    std::conditional_t<Kind == result_kind::real, double,
                       std::conditional_t<Kind == result_kind::tally, count_type, Value>>>;

}  // namespace detail

template <reduce_op Op>
struct reduction {
  template <class Value>
  using result = detail::result_of_kind<detail::result_kind_of(Op), Value>;

  constexpr operator reduce_op() const { return Op; }
};

// In a namespace of their own, so that a parameter named `first` does not trip g++'s -Wshadow.
inline namespace reductions {

inline constexpr reduction<reduce_op::sum> sum;
inline constexpr reduction<reduce_op::mean> mean;
inline constexpr reduction<reduce_op::count> count;
inline constexpr reduction<reduce_op::first> first;
inline constexpr reduction<reduce_op::last> last;
inline constexpr reduction<reduce_op::stddev> stddev;
inline constexpr reduction<reduce_op::median> median;
inline constexpr reduction<reduce_op::distinct> distinct;
inline constexpr reduction<reduce_op::argmin> argmin;
inline constexpr reduction<reduce_op::argmax> argmax;

/// nvcc declares ::min and ::max, so under `using namespace kvtool` write these two qualified.
inline constexpr reduction<reduce_op::min> min;
inline constexpr reduction<reduce_op::max> max;

}  // namespace reductions
}  // namespace kvtool
