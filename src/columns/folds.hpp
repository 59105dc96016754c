// The reductions that read each value once, as both engines, spilling and MPI compute them.
//
// A fold has a `state` whose default value is neutral, and an exactly associative and commutative
// `combine`. `read(element)` stands apart from `add(state, operand, result)`, so that a kernel can
// have several reads in flight. `emit(result, state, rows)` returns false if the result does not
// fit.
#pragma once

#include <kvtool/detail/rules/statistics.hpp>
#include <kvtool/error.hpp>
#include <kvtool/reduce_op.hpp>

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
    store(out, row, mean_of(total, averages ? rows : 1));
    return true;
  }
  /// The same from a sum that a double holds exactly.
  KVTOOL_HOST_DEVICE void emit_exact(std::size_t row, double total, std::size_t rows) const {
    store(out, row, canonical_float(averages ? total / static_cast<double>(rows) : total));
  }

  value_reader values;
  std::byte* out;
  bool averages = false;
};

/// Writes the sums unrounded, so that they can be added to others.
struct fold_float_sums : fold_floats {
  [[nodiscard]] KVTOOL_HOST_DEVICE bool emit(std::size_t row, state total,
                                             std::size_t /*rows*/) const {
    store(out, row, total);
    return true;
  }
};

struct fold_integers {
  enum class result : std::uint8_t { signed_sum, unsigned_sum, wide_sum, average };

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
    if (form == result::average) {
      store(out, row, mean_of(total, rows));
    } else if (form == result::wide_sum) {
      store(out, row, total);
    } else {
      store(out, row, static_cast<std::uint64_t>(total));
      return form == result::signed_sum ? fits<std::int64_t>(total) : fits<std::uint64_t>(total);
    }
    return true;
  }

  value_reader values;
  std::byte* out;
  result form;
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

/// Calls `work` with the fold that writes `op` of `values` to `out`. Throws invalid_argument if
/// `op` is of another kind.
template <class Work>
decltype(auto) with_fold(reduce_op op, column_view values, std::byte* out, Work work) {
  using enum fold_integers::result;
  if (kind_of_reduction(op) != reduction_kind::fold)
    throw invalid_argument("this call takes only sum, min, max and mean");
  if (result_kind_of(op) == result_kind::value)
    return work(fold_extremes{values, out, op == reduce_op::max});
  if (is_float(values.type())) return work(fold_floats{values, out, op == reduce_op::mean});
  const auto form = is_signed_integer(values.type()) ? signed_sum : unsigned_sum;
  return work(fold_integers{values, out, op == reduce_op::mean ? average : form});
}

/// The 64-bit words of one unrounded sum of `values`.
constexpr std::size_t exact_sum_words(dtype values) {
  return (is_float(values) ? sizeof(float_sum) : sizeof(wide_int)) / sizeof(std::uint64_t);
}

/// Calls `work` with the fold that writes unrounded sums of `values` to `out`.
template <class Work>
void with_exact_fold(column_view values, std::byte* out, Work work) {
  if (is_float(values.type())) return work(fold_float_sums{{values, out}});
  work(fold_integers{values, out, fold_integers::result::wide_sum});
}

}  // namespace kvtool::detail
