// The folds of columns/folds.hpp in the form that kernels take, which parts reading a value from
// adding it so that several reads can be in flight.
//
// `add(state, read(element), result)` is told which element of the result the state is for. A fold
// that `emits_singles` has a short cut for a key with one row.
#pragma once

#include "columns/folds.hpp"
#include "cuda/block/block.cuh"

namespace kvtool::detail::gpu {

template <class Fold>
struct device_fold : Fold {
  using state = typename Fold::state;
  static constexpr bool emits_singles = std::is_same_v<Fold, fold_floats>;

  [[nodiscard]] __device__ auto read(u64 element) const {
    if constexpr (std::is_same_v<Fold, fold_extremes>) {
      return this->rank(element);
    } else if constexpr (std::is_same_v<Fold, fold_integers>) {
      // Without values, the sum is a count.
      return this->values.bytes != nullptr ? this->values.integer(element) : wide_int{1};
    } else {
      return this->values.real(element);
    }
  }

  template <class Operand>
  __device__ void add(state& total, Operand operand, u64 /*result*/) const {
    if constexpr (std::is_same_v<state, float_sum>) {
      total.add(operand);
    } else {
      total = Fold::combine(total, operand);
    }
  }

  __device__ void emit_single(u64 result, double value) const {
    store(this->out, result, canonical_float(value));
  }
};

template <class Fold>
device_fold<Fold> on_device(Fold fold) {
  return {fold};
}

}  // namespace kvtool::detail::gpu
