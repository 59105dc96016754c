#include "cuda/fold/spread.cuh"

namespace kvtool::detail::gpu {
namespace {

struct number_member {
  __device__ void operator()(u64 position) const {
    const u64 run = run_at(list, position);
    if (run != list.runs()) runs.put(list.row_at(position), run);
  }

  run_list list;
  index_column runs;
};

/// A warp takes its positions' rows in turn, with 2^`lane_bits` lanes for each. Neighbours read the
/// same row of values, so only the writes are scattered.
template <class Word>
struct copy_to_member {
  __device__ void operator()(u64 position) const {
    const u64 run = run_at(list, position);
    const u64 row = run != list.runs() ? list.row_at(position) : ~u64{0};
    for (u32 owner = lane() >> lane_bits; owner < warp_lanes; owner += warp_lanes >> lane_bits) {
      const u64 from = __shfl_sync(all_lanes, run, static_cast<int>(owner));
      const u64 to = __shfl_sync(all_lanes, row, static_cast<int>(owner));
      if (to == ~u64{0}) continue;
      for (u64 word = lane() % (1U << lane_bits); word < words; word += 1U << lane_bits)
        out[to * words + word] = values[from * words + word];
    }
  }

  run_list list;
  const Word* values;
  Word* out;
  u64 words;
  u32 lane_bits;
};

}  // namespace

void write_inverse(context& ctx, const run_list& list, index_column out) {
  each_row(ctx, in_whole_warps(list.most_rows), number_member{list, out});
}

void spread_rows(context& ctx, const run_list& list, value_rows values, std::byte* out) {
  const std::byte* from = values.elements.bytes();
  const u64 bytes = values.width * size_of(values.elements.type());
  const auto copy = [&]<class Word>(Word) {
    const u64 words = bytes / sizeof(Word);
    each_row(
        ctx, in_whole_warps(list.most_rows),
        copy_to_member<Word>{list, typed<Word>(from), typed<Word>(out), words,
                             static_cast<u32>(bit_width(smaller<u64>(words, warp_lanes) - 1))});
  };
  if ((bytes | reinterpret_cast<u64>(from) | reinterpret_cast<u64>(out)) % sizeof(uint4) == 0)
    return copy(uint4{});
  with_bits(values.elements.type(), copy);
}

}  // namespace kvtool::detail::gpu
