// A table in any order whose keys fit a window is not grouped. A bitmap ranks its keys, each row
// goes straight to its rank, and a query is two reads.
#pragma once

#include <algorithm>
#include <bit>
#include <span>

#include "cuda/ranks/bitmap.cuh"
#include "cuda/search/code_search.cuh"

namespace kvtool::detail::gpu {

template <class Code>
struct narrow_job : code_search<Code> {
  [[nodiscard]] __device__ Code bit_at(u64 row) const { return window.bit_of(this->table()[row]); }
  [[nodiscard]] __device__ bool keys_repeat() const { return *distinct != this->size(); }

  presence_window window;
  presence_bitmap bitmap;
  /// Set if a key lies outside the window, and then no query is answered.
  shared_flag strays;
  u32* distinct;
  /// Each key's value or, if keys repeat, the complement of its first row.
  u64* by_rank;
};

template <class Code>
struct mark_table_row {
  __device__ void operator()(u64 row) const {
    const Code bit = job.bit_at(row);
    bit < job.window.bits ? job.bitmap.mark(static_cast<u32>(bit)) : job.strays.set();
  }

  narrow_job<Code> job;
};

template <class Code>
__global__ __launch_bounds__(presence_threads) void rank_table_kernel(
    const __grid_constant__ narrow_job<Code> job) {
  follow_previous_kernel();
  const u32 keys = job.bitmap.count(job.window, true);
  if (grid_thread() == 0) *job.distinct = keys;
  if (keys == job.size() || job.out == nullptr) return;
  for (u64 key = grid_thread(); key < keys; key += u64{gridDim.x} * presence_threads)
    job.by_rank[key] = 0;
}

template <class Code>
struct place_table_row {
  __device__ void operator()(u64 row) const {
    const Code bit = job.bit_at(row);
    if (bit >= job.window.bits) return;
    u64& entry = job.by_rank[job.bitmap.rank_of(static_cast<u32>(bit))];
    if (!job.keys_repeat()) {
      entry = job.payload(row);
    } else if (entry < ~row) {
      atomic_max(&entry, ~row);
    }
  }

  narrow_job<Code> job;
};

template <class Code>
__global__ __launch_bounds__(presence_threads) void find_ranks_kernel(
    const __grid_constant__ narrow_job<Code> job) {
  follow_previous_kernel();
  if (*job.strays.on_device != 0) return;
  const bool repeats = job.keys_repeat();
  job.answer_all(
      [&](Code code) {
        const Code bit = job.window.bit_of(code);
        const uint2 word = bit < job.window.bits ? job.bitmap.ranks[bit / 32] : uint2{0, 0};
        return (word.x >> bit % 32 & 1U) != 0 ? job.bitmap.rank_in(word, static_cast<u32>(bit))
                                              : no_bin;
      },
      [&](u32 rank) { return repeats ? job.payload(~job.by_rank[rank]) : job.by_rank[rank]; });
}

/// Gives up, having written nothing, if the sample is too wide or has misled. Waits for the stream.
template <class Code>
bool search_narrow_table(context& ctx, const code_search<Code>& search,
                         std::span<const u64> sample) {
  const auto [low, high] = std::ranges::minmax(sample);
  u64 differing = 0;
  for (const u64 code : sample) differing |= code - low;
  const u64 rows = search.size.most;
  // Queries pay for a larger bitmap, and any call for one of a few megabytes.
  const u32 most_bits = most_presence_bits(larger<u64>(rows + search.query_rows.most, 1U << 21));
  const auto window = presence_window::around<Code>(
      {static_cast<Code>(low), static_cast<Code>(high)}, std::countr_zero(differing), 2, most_bits);
  if (window.bits == 0) return false;
  ctx.note("presence-bitmap");
  const host_visible<u32> strays(ctx);
  narrow_job<Code> job{search, window, {}, {nullptr, strays.get()}, nullptr, nullptr};
  const auto lay_out = [&](carver memory) {
    job.strays.on_device = memory.take<u32>(1);
    job.bitmap = {window.words() * 32, memory};
    job.distinct = memory.take<u32>(1);
    job.by_rank = memory.take<u64>(search.out != nullptr ? smaller<u64>(rows, window.bits) : 0);
    return memory.used();
  };
  const buffer<std::byte> memory(ctx, lay_out(carver()));
  lay_out(carver(memory.data()));
  ctx.zero(memory.data(), reinterpret_cast<std::byte*>(job.bitmap.ranks) - memory.data());
  each_row(ctx, search.size, mark_table_row<Code>{job});
  const u64 resident = ctx.resident_blocks(presence_threads, 0);
  ctx.launch(rank_table_kernel<Code>, {smaller<u64>(window.tiles(), resident), presence_threads},
             job);
  if (search.out != nullptr) each_row(ctx, search.size, place_table_row<Code>{job});
  ctx.launch(find_ranks_kernel<Code>,
             {smaller<u64>(divide_up(search.query_rows.most, presence_threads), 4 * resident),
              presence_threads},
             job);
  return strays.read() == 0;
}

}  // namespace kvtool::detail::gpu
