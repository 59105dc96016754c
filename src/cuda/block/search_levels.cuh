// A search in sorted keys whose cost does not depend on their distribution. Level 0 is the codes.
// Each level above has the last of every eight entries below, until one fits shared memory. Four
// lanes read a node of eight entries together, which costs the cache one request.
#pragma once

#include "cuda/block/search_tree.cuh"

namespace kvtool::detail::gpu {

inline constexpr u32 most_top_entries = 1024;

template <class Code>
class search_levels {
  static constexpr u32 node_bits = 3;
  static constexpr u32 team = 4;

 public:
  using top_tree = search_tree<Code, most_top_entries>;

  explicit search_levels(u64 most_rows) {
    while (divide_up(most_rows, u64{1} << node_bits * top_) > most_top_entries) ++top_;
    top_entries_ = static_cast<u32>(divide_up(most_rows, u64{1} << node_bits * top_));
  }

  /// The rows of level 0, with those that fill its last nodes.
  [[nodiscard]] __host__ __device__ u64 rows() const { return entries_of(0); }
  /// Those of all levels.
  [[nodiscard]] u64 entries() const { return rows() + rows() / 7; }
  void lay_in(Code* entries) { entries_ = entries; }

  /// Past the table's end, the code is the greatest. Above level 0 the last row's is too, so that
  /// no search passes it.
  __device__ void set(u64 row, Code code, bool is_last) const {
    Code* level = entries_;
    level[row] = code;
    for (u32 height = 1; height <= top_ && row % (2 * team) == 2 * team - 1; ++height) {
      level += entries_of(height - 1);
      row >>= node_bits;
      level[row] = is_last ? ~Code{0} : code;
    }
  }

  /// The whole block calls it, and then passes a barrier.
  __device__ void load(top_tree& tree) const {
    const Code* level = top_level();
    for (u32 entry = threadIdx.x; entry >> depth() == 0; entry += blockDim.x)
      tree.set(entry, depth(), entry < top_entries_ ? level[entry] : ~Code{0});
  }

  struct place {
    /// The first row that is not below the code.
    u64 row;
    bool is_equal;
  };

  /// The whole warp calls it. If the keys are not in order, the row is still at most `rows()`.
  __device__ place find(const top_tree& tree, Code own) const {
    struct alignas(2 * sizeof(Code)) pair {
      Code first;
      Code second;
    };
    u32 own_node[1];
    tree.find({own}, depth(), own_node);
    const u32 member = lane() % team;
    Code codes[team];
    u32 nodes[team];
#pragma unroll
    for (u32 i = 0; i < team; ++i) {
      codes[i] = __shfl_sync(all_lanes, own, static_cast<int>(i), team);
      nodes[i] =
          __shfl_sync(all_lanes, smaller(own_node[0], top_entries_ - 1), static_cast<int>(i), team);
    }
    const Code* level = top_level();
    for (u32 height = top_ - 1;; --height) {
      level -= entries_of(height);
      pair parts[team];
#pragma unroll
      for (u32 i = 0; i < team; ++i)
        parts[i] = reinterpret_cast<const pair*>(level)[u64{nodes[i]} * team + member];
      // A byte for each search: the entries below its code, and 16 for each that is equal.
      u32 tallies = 0;
#pragma unroll
      for (u32 i = 0; i < team; ++i) {
        const auto tally = [&](Code entry) {
          return entry < codes[i] ? 1U : height == 0 && entry == codes[i] ? 16U : 0U;
        };
        tallies += (tally(parts[i].first) + tally(parts[i].second)) << 8 * i;
      }
      tallies += __shfl_xor_sync(all_lanes, tallies, 1);
      tallies += __shfl_xor_sync(all_lanes, tallies, 2);
      if (height == 0) {
        const u32 node =
            member < 2 ? (member == 0 ? nodes[0] : nodes[1]) : (member == 2 ? nodes[2] : nodes[3]);
        const u32 mine = tallies >> 8 * member & 0xFFU;
        return {(u64{node} << node_bits) + mine % 16, mine >= 16};
      }
#pragma unroll
      for (u32 i = 0; i < team; ++i)
        nodes[i] = (nodes[i] << node_bits) + smaller(tallies >> 8 * i & 0xFFU, 2 * team - 1);
    }
  }

 private:
  [[nodiscard]] __host__ __device__ u64 entries_of(u32 height) const {
    return u64{top_entries_} << node_bits * (top_ - height);
  }
  [[nodiscard]] __device__ const Code* top_level() const {
    return entries_ + (rows() - top_entries_) / 7 * 8;
  }
  [[nodiscard]] __device__ u32 depth() const { return bit_width(top_entries_ - 1); }

  Code* entries_ = nullptr;
  u32 top_ = 1;
  u32 top_entries_;
};

}  // namespace kvtool::detail::gpu
