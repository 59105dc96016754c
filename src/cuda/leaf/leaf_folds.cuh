// Folds of values that a leaf has staged at the start of its shared memory.
#pragma once

#include "cuda/fold/any_fold.cuh"
#include "cuda/leaf/leaf_rows.cuh"

namespace kvtool::detail::gpu {

/// A sum in two doubles, of which the second collects what the first rounds away. If a leaf's
/// values are near enough in magnitude, the second never rounds and a float_sum would drop nothing.
struct paired_sum {
  __device__ static paired_sum of(double value) {
    const auto magnitude = static_cast<u32>(bit_cast<u64>(value) >> 32) & 0x7FFFFFFFU;
    // Zero must not count as the least.
    return {value, 0, magnitude, value != 0 ? ~magnitude : 0};
  }

  __device__ friend paired_sum operator+(paired_sum a, paired_sum b) {
    const double high = a.high + b.high;
    const double from_b = high - a.high;
    const double lost = (a.high - (high - from_b)) + (b.high - from_b);
    return {high, a.low + b.low + lost, larger(a.largest, b.largest),
            larger(a.not_least, b.not_least)};
  }

  /// It keeps away from both ends of the exponents, where a sum may overflow or a mean round twice.
  [[nodiscard]] __device__ bool is_exact() const {
    constexpr u32 margin = 128;
    const u32 most = largest >> 20;
    const u32 least = ~not_least >> 20;
    return most <= least + float_sum::digit_bits && least >= margin && most < 2047 - margin;
  }

  double high;
  double low;
  /// The upper words of magnitudes.
  u32 largest;
  u32 not_least;
};

struct paired_sides {
  __device__ friend paired_sides operator+(const paired_sides& x, const paired_sides& y) {
    return {x.a + y.a, x.b + y.b, x.sides | y.sides};
  }
  [[nodiscard]] __device__ bool is_exact() const { return a.is_exact() && b.is_exact(); }

  paired_sum a;
  paired_sum b;
  u64 sides;
};

/// For a difference, whether each staged value is the second list's. It follows the values.
template <u32 Threads>
__device__ bool* staged_sides() {
  return reinterpret_cast<bool*>(dynamic_shared() + Threads * tile_items * sizeof(u64));
}

/// A fold that reads the staged values. One of floats is tried with `paired` sums first.
template <u32 Threads, class Fold>
struct staged_fold : Fold {
  static constexpr bool has_pairs = std::is_same_v<Fold, fold_floats>;
  using paired = paired_sum;

  __device__ explicit staged_fold(const Fold& fold) : Fold(fold) {
    this->values.bytes = dynamic_shared();
  }
  [[nodiscard]] __device__ u32 value_width() const { return this->values.width; }
  __device__ static paired pair_of(double value, u32 /*at*/) { return paired_sum::of(value); }
  __device__ void emit_pair(u64 group, const paired& sum, u64 rows) const {
    this->emit_exact(group, sum.high + sum.low, rows);
  }
};

template <u32 Threads, class Sum>
struct staged_fold<Threads, fold_sides<Sum>> : fold_sides<Sum> {
  using base = fold_sides<Sum>;
  static constexpr bool has_pairs = base::reals;
  using paired = paired_sides;

  __device__ explicit staged_fold(const base& fold) : base(fold) {
    this->b.bytes = dynamic_shared();
  }
  [[nodiscard]] __device__ auto read(u32 at) const {
    auto operand = base::read(at);
    operand.in_a = !staged_sides<Threads>()[at];
    return operand;
  }
  /// A frequent key's rows come side by side, so a warp's lanes seldom part here.
  __device__ static void add(typename base::state& total, typename base::operand added, u64 group) {
    if constexpr (has_pairs) {
      added.in_a ? total.a.add(added.value) : total.b.add(added.value);
      total.in_a |= added.in_a ? 1 : 0;
      total.in_b |= added.in_a ? 0 : 1;
    } else {
      base::add(total, added, group);
    }
  }
  [[nodiscard]] __device__ u32 value_width() const { return this->b.width; }
  __device__ static paired pair_of(double value, u32 at) {
    const bool in_b = staged_sides<Threads>()[at];
    return {paired_sum::of(in_b ? 0 : value), paired_sum::of(in_b ? value : 0), in_b ? 2U : 1U};
  }
  __device__ void emit_pair(u64 group, const paired& sums, u64 /*rows*/) const {
    this->put(group, (sums.a.high + sums.a.low) - (sums.b.high + sums.b.low), (sums.sides & 1) != 0,
              (sums.sides & 2) != 0);
  }
};

/// Calls `work` with a function that gives a staged float.
template <class Work>
__device__ void with_staged_reals(u32 width, Work work) {
  if (width == sizeof(float)) {
    work([](u32 at) -> double { return load<float>(dynamic_shared(), at); });
  } else {
    work([](u32 at) { return load<double>(dynamic_shared(), at); });
  }
}

/// Each set of `lanes` lanes folds the staged values [first, end) into result `group`, if there are
/// any. The whole warp calls it.
template <class Fold>
__device__ void fold_staged_run(const Fold& fold, u32 first, u32 end, u32 lanes, u64 group,
                                outcome_ref outcome) {
  const u32 own = first + (lane() & (lanes - 1));
  const bool writes = own == first && first != end;
  if constexpr (Fold::has_pairs) {
    typename Fold::paired sum{};
    with_staged_reals(fold.value_width(), [&](auto real_at) {
#pragma unroll 2
      for (u32 at = own; at < end; at += lanes) sum = sum + fold.pair_of(real_at(at), at);
    });
    sum = warp_combine(sum, [](const auto& a, const auto& b) { return a + b; }, lanes);
    if (__all_sync(all_lanes, sum.is_exact()) != 0) {
      if (writes) fold.emit_pair(group, sum, end - first);
      return;
    }
  }
  typename Fold::state state{};
#pragma unroll 1
  for (u32 at = own; at < end; at += lanes) fold.add(state, fold.read(at), group);
  if (lanes != 1) state = combine_lanes<Fold>(state, lanes);
  if (writes && !fold.emit(group, state, end - first))
    outcome.report(async::fault::overflow, group);
}

/// The values are in key order, and `starts` says where each group's start. Without it each group
/// has one. Sets of lanes take a group each, and the whole warp then takes those that are long.
template <u32 Threads, class Fold>
__device__ __noinline__ void fold_staged_groups(const Fold& chosen, const u16* starts, u32 groups,
                                                u64 first_group, outcome_ref outcome) {
  const staged_fold<Threads, Fold> fold(chosen);
  if constexpr (staged_fold<Threads, Fold>::has_pairs) {
    if (starts == nullptr) {
      return with_staged_reals(fold.value_width(), [&](auto real_at) {
#pragma unroll 2
        for (u32 group = threadIdx.x; group < groups; group += Threads)
          fold.emit_pair(first_group + group, fold.pair_of(real_at(group), group), 1);
      });
    }
  }
  const auto start_of = [&](u32 group) -> u32 {
    return starts != nullptr ? starts[smaller(group, groups)] : smaller(group, groups);
  };
  const int lane_bits = smaller(5, bit_width(Threads / groups / 2));
  const u32 long_rows = (8U << lane_bits) + 2 * start_of(groups) / groups;
  for (u32 batch = warp() * warp_lanes >> lane_bits; batch < groups;
       batch += Threads >> lane_bits) {
    u32 lanes = 1U << lane_bits;
    u32 group = batch + (lane() >> lane_bits);
    u32 first = start_of(group);
    u32 end = start_of(group + 1);
    u32 waiting = __ballot_sync(all_lanes, end - first > long_rows && (lane() & (lanes - 1)) == 0);
    if (end - first > long_rows) end = first;
    for (;; waiting &= waiting - 1) {
      fold_staged_run(fold, first, end, lanes, first_group + group, outcome);
      if (waiting == 0) break;
      lanes = warp_lanes;
      group = batch + ((__ffs(static_cast<int>(waiting)) - 1) >> lane_bits);
      first = start_of(group);
      end = start_of(group + 1);
    }
  }
}

/// Every thread gets the result. Starts with a barrier.
template <u32 Threads, class Fold>
__device__ auto combine_block(typename Fold::state own) {
  constexpr u32 warps = Threads / warp_lanes;
  auto* of_warps = reinterpret_cast<typename Fold::state*>(dynamic_shared());
  own = combine_lanes<Fold>(own, warp_lanes);
  __syncthreads();
  if (lane() == 0) of_warps[warp()] = own;
  __syncthreads();
  return combine_lanes<Fold>(of_warps[lane() % warps], warps);
}

/// Folds one part of a key's rows. The last part to end adds them up. `progress` and `partials`
/// are those of the first part.
template <class Code, u32 Threads, class Fold>
__device__ __noinline__ void fold_one_key(const Fold& chosen, leaf_rows<Code, Threads> source,
                                          u32 width, u64 group, u64* progress, fold_state* partials,
                                          outcome_ref outcome) {
  using state = typename Fold::state;
  const staged_fold<Threads, Fold> fold(chosen);
  const leaf_round<Code>& key = source.round();
  const std::byte* payload = source.pass().tiles.payload;
  state total{};
  source.for_batches(
      [&](u32 row, u64 slot) {
        fetch_bits(dynamic_shared(), row, payload, slot, width);
        if constexpr (std::is_base_of_v<side_rule, Fold>)
          staged_sides<Threads>()[row] = slot >= key.second_slot;
      },
      [&](u32 rows) {
        finish_fetches();
#pragma unroll 1
        for (u32 row = threadIdx.x; row < rows; row += Threads) fold.add(total, fold.read(row), 0);
      });
  for (bool complete = key.narrowed || key.place.parts == 1;; complete = true) {
    total = combine_block<Threads, Fold>(total);
    if (complete) break;
    bool is_last = false;
    if (threadIdx.x == 0) {
      *reinterpret_cast<state*>(partials + key.place.part) = total;
      __threadfence();
      is_last = atomic_add(progress, 1) + 1 == key.place.parts;
    }
    if (__syncthreads_or(is_last) == 0) return;
    __threadfence();
    total = {};
    for (u32 part = threadIdx.x; part < key.place.parts; part += Threads)
      total = Fold::combine(total, *reinterpret_cast<const state*>(partials + part));
  }
  if (threadIdx.x == 0 && !fold.emit(group, total, key.rows))
    outcome.report(async::fault::overflow, group);
}

}  // namespace kvtool::detail::gpu
