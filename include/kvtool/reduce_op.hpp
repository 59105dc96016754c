// The built-in reductions, as values for the host calls and as types for the Thrust calls.
#pragma once

#include <kvtool/types.hpp>

#include <cstdint>
#include <type_traits>

namespace kvtool {

enum class reduce_op : std::uint8_t { sum, min, max, mean, count };

/// What a sum of `Value`s is stored in: i64, u64 or f64 for numbers, otherwise the type itself.
template <class Value>
using total_t = std::conditional_t<
    std::is_floating_point_v<Value>, double,
    std::conditional_t<std::is_integral_v<Value>,
                       std::conditional_t<std::is_signed_v<Value>, std::int64_t, std::uint64_t>,
                       Value>>;

template <reduce_op Op>
struct reduction {
  template <class Value>
  using result = std::conditional_t<
      Op == reduce_op::sum, total_t<Value>,
      std::conditional_t<Op == reduce_op::mean, double,
                         std::conditional_t<Op == reduce_op::count, count_type, Value>>>;

  constexpr operator reduce_op() const { return Op; }
};

inline constexpr reduction<reduce_op::sum> sum;
inline constexpr reduction<reduce_op::mean> mean;
inline constexpr reduction<reduce_op::count> count;

/// nvcc declares ::min and ::max, so under `using namespace kvtool` write these two qualified.
inline constexpr reduction<reduce_op::min> min;
inline constexpr reduction<reduce_op::max> max;

}  // namespace kvtool
