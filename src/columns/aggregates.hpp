// Every reduction of rows that are grouped already, defined once for both engines.
#pragma once

#include "columns/folds.hpp"

namespace kvtool::detail {

/// Finds a group's first or last element, and writes its value or, without values, its number.
struct fold_ends {
  using state = std::uint64_t;
  [[nodiscard]] KVTOOL_HOST_DEVICE state read(std::size_t element) const {
    return last ? element : ~element;
  }
  KVTOOL_HOST_DEVICE static void add(state& best, state ranked, std::size_t /*result*/) {
    best = combine(best, ranked);
  }
  KVTOOL_HOST_DEVICE static state combine(state a, state b) { return a < b ? b : a; }
  [[nodiscard]] KVTOOL_HOST_DEVICE bool emit(std::size_t row, state best,
                                             std::size_t /*rows*/) const {
    const std::uint64_t element = read(best);
    store_bits(out, width, row, values != nullptr ? load_bits(values, width, element) : element);
    return true;
  }

  const std::byte* values;
  std::byte* out;
  std::uint32_t width;
  bool last;
};

/// Finds the first row that holds a group's extreme.
struct fold_extreme_rows : fold_extremes {
  struct state {
    std::uint64_t rank;
    /// Grows as the element comes earlier.
    std::uint64_t earliness;
  };

  [[nodiscard]] KVTOOL_HOST_DEVICE state read(std::size_t element) const {
    return {rank(element), ~element};
  }
  [[nodiscard]] KVTOOL_HOST_DEVICE state read_single(std::size_t element) const {
    return {fold_extremes::read_single(element), ~element};
  }
  KVTOOL_HOST_DEVICE static void add(state& best, state other, std::size_t /*result*/) {
    best = combine(best, other);
  }
  KVTOOL_HOST_DEVICE static state combine(state a, state b) {
    return (a.rank != b.rank ? a.rank < b.rank : a.earliness < b.earliness) ? b : a;
  }
  [[nodiscard]] KVTOOL_HOST_DEVICE bool emit(std::size_t row, state best,
                                             std::size_t /*rows*/) const {
    store(out, row, ~best.earliness / width);
    return true;
  }

  std::size_t width;
};

/// The second pass of a standard deviation.
struct fold_deviations {
  using state = deviation_sums;
  [[nodiscard]] KVTOOL_HOST_DEVICE std::uint64_t read(std::size_t element) const {
    return load_bits(values.bytes, values.width, element);
  }
  KVTOOL_HOST_DEVICE void add(state& sums, std::uint64_t stored, std::size_t result) const {
    const double centre = means[result];
    sums.add(is_float(values.type) ? deviation_of(values.real_of(stored), centre)
                                   : deviation_of(values.integer_of(stored), centre));
  }
  KVTOOL_HOST_DEVICE static state combine(const state& a, const state& b) { return a + b; }
  [[nodiscard]] KVTOOL_HOST_DEVICE bool emit(std::size_t row, const state& sums,
                                             std::size_t rows) const {
    store(out, row, canonical_float(sums.stddev(rows, !is_float(values.type))));
    return true;
  }

  value_reader values;
  const double* means;
  std::byte* out;
};

/// A quantile of values of `type`, from the codes at its two places and the greatest code.
KVTOOL_HOST_DEVICE inline double quantile_of_codes(quantile_place place, dtype type,
                                                   std::uint64_t lower, std::uint64_t upper,
                                                   std::uint64_t greatest) {
  const auto between = [&](auto value_of) {
    return place.between(value_of(lower), value_of(upper), value_of(greatest));
  };
  if (is_half(type)) {
    return between([&](std::uint64_t code) {
      return format_of(type).widen(half_format::decode(static_cast<std::uint16_t>(code)));
    });
  }
  return with_type(type, [&](auto zero) {
    using value = decltype(zero);
    return between([](std::uint64_t code) {
      return decode_key<value>(static_cast<bits_t<sizeof(value)>>(code));
    });
  });
}

/// Writes `what` of each group and column to `out`, and nothing for a group without rows. An engine
/// brings the means to run a fold, and the few methods that are no fold.
template <class Engine>
void fold_with(Engine& engine, const fold_spec& what, value_rows rows, std::byte* out) {
  const column_view values = rows.elements;
  const auto run = [&](auto fold) { engine.run(fold); };
  switch (what.op) {
    case reduce_op::sum:
    case reduce_op::mean:
      if (what.unrounded) return with_exact_fold(values, out, run);
      [[fallthrough]];
    case reduce_op::min:
    case reduce_op::max: return with_fold(what, values, out, run);
    case reduce_op::count: return engine.count(out);
    case reduce_op::first:
    case reduce_op::last:
      return run(fold_ends{values.bytes(), out, static_cast<std::uint32_t>(size_of(values.type())),
                           what.op == reduce_op::last});
    case reduce_op::argmin:
    case reduce_op::argmax:
      return run(fold_extreme_rows{{values, out, what.op == reduce_op::argmax}, rows.width});
    case reduce_op::stddev: {
      const auto means = engine.doubles_for_results();
      with_fold(reduce_op::mean, values, reinterpret_cast<std::byte*>(means.data()), run);
      return run(fold_deviations{values, means.data(), out});
    }
    case reduce_op::median: return engine.quantile(what.share, out);
    case reduce_op::distinct: return engine.count_distinct(out);
  }
}

}  // namespace kvtool::detail
