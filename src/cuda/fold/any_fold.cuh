// Whichever fold a grouping carries, if any, so that its kernels are compiled once for all.
#pragma once

#include "cuda/fold/fold_sides.cuh"

namespace kvtool::detail::gpu {

/// Room for the state of any fold.
struct alignas(16) fold_state {
  std::byte bytes[sizeof(fold_sides<float_sum>::state)];
};

struct any_fold {
  any_fold(const grouping& job, fold_state* room) : partials(room) {
    const auto& [what, type, out, difference] = job.fold;
    if (out == nullptr) return;
    const column_view values(type, job.values, 0);
    if (difference) {
      sides = {values, values, 0, 1, *difference, *what.type, out};
    } else {
      with_fold(what, values, out, [&](auto chosen) { set(chosen); });
    }
  }

  void set(fold_floats fold) { floats = fold; }
  void set(fold_integers fold) { integers = fold; }
  void set(fold_extremes fold) { extremes = fold; }

  [[nodiscard]] __device__ bool wanted() const { return partials != nullptr; }
  [[nodiscard]] __device__ bool subtracts() const { return sides.out != nullptr; }
  template <class Work>
  __device__ void visit(Work work) const {
    if (floats.out != nullptr) return work(floats);
    if (integers.out != nullptr) return work(integers);
    if (!subtracts()) return work(extremes);
    is_float(sides.result) ? work(fold_sides<float_sum>{sides}) : work(fold_sides<wide_int>{sides});
  }

  fold_floats floats{};
  fold_integers integers{};
  fold_extremes extremes{column_view(), nullptr, false};
  side_rule sides{};
  /// One for each leaf, which the parts of a frequent key use.
  fold_state* partials;
};

}  // namespace kvtool::detail::gpu
