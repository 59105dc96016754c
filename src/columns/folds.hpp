// The reductions that read each value once, as both engines, spilling and MPI compute them.
//
// A fold has a `state` whose default value is neutral, and an exactly associative and commutative
// `combine`. `read(element)` stands apart from `add(state, operand, result)`, so that a kernel can
// have several reads in flight. `emit(result, state, rows)` returns false if the result does not
// fit.
#pragma once

#include <kvtool/detail/bridge/operands.hpp>
#include <kvtool/detail/rules/statistics.hpp>
#include <kvtool/error.hpp>

#include "columns/elements.hpp"

namespace kvtool::detail {

constexpr dtype reduced_type(reduce_op op, dtype values) {
  switch (result_kind_of(op)) {
    case result_kind::value: return values;
    case result_kind::tally: return dtype::i64;
    case result_kind::real: return dtype::f64;
    case result_kind::total: break;
  }
  if (is_float(values)) return dtype::f64;
  return is_signed_integer(values) ? dtype::i64 : dtype::u64;
}

/// Stores a sum as a float of any width, rounded once. `sum` is `total` as the nearest double, and
/// what that took away matters only if it lies on a tie.
template <class Total>
[[gnu::noinline]] KVTOOL_HOST_DEVICE void store_sum(std::byte* out, dtype type, std::size_t row,
                                                    double sum, Total total) {
  constexpr std::uint64_t below_ties = (std::uint64_t{1} << 28) - 1;
  const auto bits = bit_cast<std::uint64_t>(sum);
  if ((bits & below_ties) == 0 && sum != 0 && sum - sum == 0) {
    const double rest = mean_of(total + static_cast<Total>(-sum), 1);
    if (rest != 0) sum = bit_cast<double>((rest > 0) == (sum > 0) ? bits + 1 : bits - 1);
  }
  store_real(out, type, row, sum);
}

template <class Total>
KVTOOL_HOST_DEVICE void store_total(std::byte* out, dtype type, std::size_t row, Total total,
                                    bool averages, std::size_t rows) {
  const double rounded = mean_of(total, averages ? rows : 1);
  if (type == dtype::f64) return store(out, row, rounded);
  averages ? store_real(out, type, row, rounded) : store_sum(out, type, row, rounded, total);
}

/// A sum or a mean in any float type.
struct fold_floats {
  using state = float_sum;
  [[nodiscard]] KVTOOL_HOST_DEVICE double read(std::size_t element) const {
    return values.real(element);
  }
  KVTOOL_HOST_DEVICE static void add(state& total, double value, std::size_t /*result*/) {
    total.add(value);
  }
  KVTOOL_HOST_DEVICE void add(state& total, std::size_t row) const { total.add(read(row)); }
  KVTOOL_HOST_DEVICE static state combine(state a, state b) { return a + b; }
  [[nodiscard]] KVTOOL_HOST_DEVICE bool emit(std::size_t row, state total, std::size_t rows) const {
    store_total(out, type, row, total, averages, rows);
    return true;
  }
  /// The same from a sum that a double holds exactly.
  KVTOOL_HOST_DEVICE void emit_exact(std::size_t row, double total, std::size_t rows) const {
    store_real(out, type, row, averages ? total / static_cast<double>(rows) : total);
  }

  value_reader values;
  std::byte* out;
  bool averages = false;
  dtype type = dtype::f64;
};

/// Writes the sums unrounded, so that they can be added to others.
struct fold_float_sums : fold_floats {
  [[nodiscard]] KVTOOL_HOST_DEVICE bool emit(std::size_t row, state total,
                                             std::size_t /*rows*/) const {
    store(out, row, total);
    return true;
  }
};

/// A sum in any type of number, or a mean in any float type.
struct fold_integers {
  using state = wide_int;
  /// Without values, the sum is a count.
  [[nodiscard]] KVTOOL_HOST_DEVICE state read(std::size_t element) const {
    return values.bytes != nullptr ? values.integer(element) : 1;
  }
  KVTOOL_HOST_DEVICE static void add(state& total, state value, std::size_t /*result*/) {
    total += value;
  }
  KVTOOL_HOST_DEVICE void add(state& total, std::size_t row) const { total += values.integer(row); }
  KVTOOL_HOST_DEVICE static state combine(state a, state b) { return a + b; }
  [[nodiscard]] KVTOOL_HOST_DEVICE bool emit(std::size_t row, state total, std::size_t rows) const {
    if (is_float(type)) {
      store_total(out, type, row, total, averages, rows);
      return true;
    }
    if (unrounded) {
      store(out, row, total);
      return true;
    }
    return with_type(type, [&](auto zero) {
      using whole = std::conditional_t<std::is_integral_v<decltype(zero)>, decltype(zero), int>;
      store(out, row, static_cast<whole>(total));
      return fits<whole>(total);
    });
  }

  value_reader values;
  std::byte* out;
  bool averages = false;
  dtype type = dtype::i64;
  /// Whether it writes its state.
  bool unrounded = false;
};

/// The state is a rank that grows as a value gets more extreme. NaN outranks everything.
struct fold_extremes {
  using state = std::uint64_t;
  static constexpr state top = ~state{0};

  [[nodiscard]] KVTOOL_HOST_DEVICE state rank(std::size_t row) const {
    const state code = values[row];
    if (is_float(values.type) && code == nan_code()) return top;
    return largest ? code : ~code;
  }
  [[nodiscard]] KVTOOL_HOST_DEVICE state read(std::size_t element) const { return rank(element); }
  /// The same where the values are f32, with no branch between two reads.
  [[nodiscard]] KVTOOL_HOST_DEVICE state read_single(std::size_t element) const {
    using codec = key_codec<std::uint32_t>;
    const state code = codec::encode_float(load<std::uint32_t>(values.bytes, element));
    return code == codec::encode_float(~0U) ? top : code ^ (largest ? 0 : top);
  }
  KVTOOL_HOST_DEVICE static void add(state& best, state ranked, std::size_t /*result*/) {
    best = combine(best, ranked);
  }
  KVTOOL_HOST_DEVICE void add(state& best, std::size_t row) const {
    best = combine(best, rank(row));
  }
  KVTOOL_HOST_DEVICE static state combine(state a, state b) { return a < b ? b : a; }
  [[nodiscard]] KVTOOL_HOST_DEVICE bool emit(std::size_t row, state best,
                                             std::size_t /*rows*/) const {
    const state code = is_float(values.type) && best == top ? nan_code() : largest ? best : ~best;
    store_key(out, values.type, row, code);
    return true;
  }
  [[nodiscard]] KVTOOL_HOST_DEVICE state nan_code() const {
    if (is_half(values.type)) return format_of(values.type).encode(0xFFFF);
    return values.type == dtype::f32 ? key_codec<std::uint32_t>::encode_float(~0U)
                                     : key_codec<state>::encode_float(top);
  }

  key_reader values;
  std::byte* out;
  bool largest;
};

/// Calls `work` with the fold that writes `what` of `values` to `out`. Throws invalid_argument if
/// it is a reduction of another kind.
template <class Work>
decltype(auto) with_fold(const fold_spec& what, column_view values, std::byte* out, Work work) {
  const reduce_op op = what.op;
  if (kind_of_reduction(op) != reduction_kind::fold)
    throw invalid_argument("this call takes only sum, min, max and mean");
  if (result_kind_of(op) == result_kind::value)
    return work(fold_extremes{values, out, op == reduce_op::max});
  const dtype type = what.type.value_or(reduced_type(op, values.type()));
  if (is_float(values.type())) return work(fold_floats{values, out, op == reduce_op::mean, type});
  return work(fold_integers{values, out, op == reduce_op::mean, type});
}

/// The 64-bit words of one unrounded sum of `values`.
constexpr std::size_t exact_sum_words(dtype values) {
  return (is_float(values) ? sizeof(float_sum) : sizeof(wide_int)) / sizeof(std::uint64_t);
}

/// Calls `work` with the fold that writes unrounded sums of `values` to `out`.
template <class Work>
void with_exact_fold(column_view values, std::byte* out, Work work) {
  if (is_float(values.type())) return work(fold_float_sums{{values, out}});
  work(fold_integers{.values = values, .out = out, .unrounded = true});
}

}  // namespace kvtool::detail
