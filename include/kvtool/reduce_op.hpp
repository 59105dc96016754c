// The built-in reductions, as values for the host calls and as types for the Thrust calls.
#pragma once

#include <kvtool/types.hpp>

#include <cstdint>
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
  distinct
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

constexpr result_kind result_kind_of(reduce_op op) {
  switch (op) {
    case reduce_op::sum: return result_kind::total;
    case reduce_op::min:
    case reduce_op::max:
    case reduce_op::first:
    case reduce_op::last: return result_kind::value;
    case reduce_op::mean:
    case reduce_op::stddev:
    case reduce_op::median: return result_kind::real;
    case reduce_op::count:
    case reduce_op::distinct: break;
  }
  return result_kind::tally;
}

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

/// nvcc declares ::min and ::max, so under `using namespace kvtool` write these two qualified.
inline constexpr reduction<reduce_op::min> min;
inline constexpr reduction<reduce_op::max> max;

}  // namespace reductions
}  // namespace kvtool
