// Decoupled look-back: each tile learns how many rows the tiles before it write, in one pass.
#pragma once

#include "cuda/block/block.cuh"

namespace kvtool::detail::gpu {

/// What a chained kernel tells the host.
struct chain_outcome {
  u64 rows;
  /// What the kernel found wrong. Each kernel says what the number means.
  lowest_report defect;
  lowest_report overflow;
  /// A count kept by a kernel that ran earlier on the stream, so that one read serves both.
  u64 tally;
};

class tile_chain {
 public:
  /// A tile with bad input claims this many rows. Every later tile then sees a position at or past
  /// it and writes nothing, so an output sized for the true result is never overrun.
  static constexpr u64 poisoned = u64{1} << 56;

  tile_chain() = default;
  tile_chain(u64* words, u64 tiles) : words_(words), tiles_(tiles) {}

  [[nodiscard]] __host__ __device__ chain_outcome* outcome() const {
    return reinterpret_cast<chain_outcome*>(words_);
  }
  [[nodiscard]] __host__ __device__ u64 tiles() const { return tiles_; }
  __host__ __device__ static constexpr std::size_t words_for(std::size_t tiles) {
    return header_words + tiles;
  }

  /// Blocks may start in any order. A counter ensures that every earlier tile is already running.
  [[nodiscard]] __device__ u32 take_ticket() const {
    return static_cast<u32>(atomic_add(words_ + header_words - 1, 1));
  }
  /// One ticket for the whole block.
  [[nodiscard]] __device__ u32 take_tile() const {
    __shared__ u32 tile;
    if (threadIdx.x == 0) tile = take_ticket();
    __syncthreads();
    return tile;
  }

  /// A whole grid readies a chain whose memory is not zeroed, for a later kernel.
  __device__ void clear() const {
    for (u64 word = grid_thread(); word < words_for(tiles_); word += u64{gridDim.x} * blockDim.x)
      words_[word] = 0;
  }

  /// Call as early as the tile's rows are known: later tiles are waiting for them.
  __device__ void publish(u32 tile, u64 rows) const {
    if (threadIdx.x == 0) state(tile).store(own_rows | rows, cuda::memory_order_relaxed);
  }

  /// The rows before this tile. The whole block calls it, after `publish`. It is also a barrier.
  [[nodiscard]] __device__ u64 rows_before(u32 tile, u64 rows) const {
    __shared__ u64 result;
    if (warp() == 0) {
      const u64 before = look_back(tile);
      publish_through(tile, smaller(before + rows, poisoned));
      if (lane() == 0) result = before;
    }
    __syncthreads();
    return result;
  }

  /// The same for large tiles, of which few run at once: the whole block looks back, so one trip to
  /// memory is enough. The tile need not have published, and must call `publish_through` in the
  /// end. A barrier must come between two calls.
  template <u32 Threads>
  [[nodiscard]] __device__ u64 block_rows_before(u32 tile) const {
    constexpr u32 warps = Threads / warp_lanes;
    __shared__ u64 of_warps[warps];
    u64 before = 0;
    for (u32 end = tile;; end -= Threads) {
      const u64 own = look_at(end - smaller(end, warp() * warp_lanes));
      if (lane() == 0) of_warps[warp()] = own;
      __syncthreads();
      const u64 all = add_states(lane() < warps ? of_warps[lane()] : 0);
      before += all % own_rows;
      if (all >= all_rows) return before;
      __syncthreads();
    }
  }

  __device__ void publish_through(u32 tile, u64 rows) const {
    if (threadIdx.x != 0) return;
    state(tile).store(all_rows | rows, cuda::memory_order_relaxed);
    if (tile + 1 == tiles_) outcome()->rows = rows;
  }

 private:
  static constexpr std::size_t header_words = 16;
  // A state is a flag and a number in one word, so neither can be seen without the other.
  static constexpr u64 own_rows = u64{1} << 62;
  static constexpr u64 all_rows = u64{1} << 63;

  [[nodiscard]] __device__ cuda::atomic_ref<u64, cuda::thread_scope_device> state(u32 tile) const {
    return cuda::atomic_ref<u64, cuda::thread_scope_device>(words_[header_words + tile]);
  }

  /// The lanes up to the first whose state is complete, or all of them.
  __device__ static u32 needed_lanes(u64 word) {
    const u32 complete = __ballot_sync(all_lanes, word >= all_rows);
    return complete ^ (complete - 1);
  }

  /// The rows in those lanes' states, with `all_rows` if one is complete.
  __device__ static u64 add_states(u64 word) {
    const u64 rows = warp_sum((needed_lanes(word) >> lane() & 1U) != 0 ? word % own_rows : 0);
    return smaller(rows, poisoned) | (__any_sync(all_lanes, word >= all_rows) != 0 ? all_rows : 0);
  }

  /// The same of the 32 tiles before `end`, once those that are needed have published.
  [[nodiscard]] __device__ u64 look_at(u32 end) const {
    u64 word = all_rows;
    do {
      if (lane() < end) word = state(end - 1 - lane()).load(cuda::memory_order_relaxed);
    } while ((__ballot_sync(all_lanes, word == 0) & needed_lanes(word)) != 0);
    return add_states(word);
  }

  [[nodiscard]] __device__ u64 look_back(u32 tile) const {
    u64 before = 0;
    for (u32 end = tile;; end -= warp_lanes) {
      const u64 seen = look_at(end);
      before = smaller(before + seen % own_rows, poisoned);
      if (seen >= all_rows) return before;
    }
  }

  u64* words_;
  u64 tiles_;
};

/// Owns the memory of a chain, which serves one kernel launch.
class chain_storage {
 public:
  chain_storage(context& ctx, std::size_t tiles)
      : ctx_(ctx), tiles_(tiles), words_(zeroed<u64>(ctx, tile_chain::words_for(tiles))) {}

  [[nodiscard]] tile_chain chain() const { return {words_.data(), tiles_}; }
  [[nodiscard]] std::size_t tiles() const { return tiles_; }
  /// Waits for the stream.
  [[nodiscard]] chain_outcome outcome() const { return ctx_.read(chain().outcome()); }

 private:
  context& ctx_;
  std::size_t tiles_;
  buffer<u64> words_;
};

}  // namespace kvtool::detail::gpu
