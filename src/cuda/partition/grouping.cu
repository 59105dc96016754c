#include "cuda/partition/grouping.cuh"

#include <chrono>

#include "cuda/leaf/leaves.cuh"
#include "cuda/partition/replay.cuh"
#include "cuda/partition/splitters.cuh"
#include "cuda/plan/limits.cuh"
#include "cuda/plan/pass_shape.hpp"

namespace kvtool::detail::gpu {
namespace {

/// Cuts arrays from one block of memory, or with none only adds up their sizes.
class carver {
 public:
  explicit carver(std::byte* memory = nullptr) : memory_(memory) {}

  template <class T>
  T* take(std::size_t size) {
    constexpr std::size_t line_bytes = 128;
    std::byte* first = memory_ != nullptr && size != 0 ? memory_ + used_ : nullptr;
    used_ += divide_up(size * sizeof(T), line_bytes) * line_bytes;
    return reinterpret_cast<T*>(first);
  }
  [[nodiscard]] std::size_t used() const { return used_; }

 private:
  std::byte* memory_;
  std::size_t used_ = 0;
};

template <class Code>
partition_layout<Code> lay_out(const grouping& job, const pass_shape& shape, carver& memory) {
  const u32 payload_width = job.sorted.wanted() ? job.sorted.width : 0;
  const auto tiles_of = [&](const tile_shape& pass) {
    return tile_set{memory.take<std::byte>(pass.slots() * sizeof(Code)),
                    memory.take<std::byte>(pass.slots() * payload_width),
                    memory.take<tile_tally>(std::size_t{pass.tiles} * (pass.buckets + 1)),
                    pass.tile_rows, pass.buckets + 1};
  };
  const bool two_passes = shape.second.tiles != 0;
  const u32 buckets = shape.first.buckets;
  partition_layout<Code> layout{
      .first = tiles_of(shape.first),
      .second = tiles_of(shape.second),
      .first_list_tiles = static_cast<u32>(divide_up(job.keys.rows.most, shape.first.tile_rows)),
      .first_tiles = shape.first.tiles,
      .buckets = buckets,
      .oversampling = shape.oversampling,
      .mean_leaf_rows = shape.mean_leaf_rows,
      .most_leaf_rows = shape.most_leaf_rows,
      .payload_width = payload_width,
      .bucket_splitters = memory.take<Code>(buckets),
      .leaf_splitters = memory.take<Code>(two_passes ? shape.leaves : 0),
      .bucket_cursors = memory.take<u64>(buckets),
      .leaf_cursors = memory.take<u64>(two_passes ? shape.leaves : 0),
      .leaves = memory.take<leaf_place>(shape.leaves),
      .second_tiles = memory.take<tile_place>(shape.second.tiles),
      .size = memory.take<planned_size>(1),
      .chain = {memory.take<u64>(tile_chain::words_for(shape.leaves)), shape.leaves},
      .first_marks = memory.take<u16>(job.inverse.wanted() ? job.keys.rows.most : 0),
      .last_leaves = memory.take<u32>(buckets),
      .second_entries = {},
      .groups = {},
      .splitter_entries = (two_passes ? shape.second : shape.first).slots()};
  if (!two_passes) {
    layout.leaf_splitters = layout.bucket_splitters;
    layout.leaf_cursors = layout.bucket_cursors;
  }
  if (job.inverse.wanted()) {
    const u64 entries = layout.splitter_entries + shape.leaves;
    const u32 width = index_width(entries);
    layout.groups = {memory.take<std::byte>(entries * width), width};
    if (two_passes)
      layout.second_entries = {memory.take<std::byte>(shape.first.slots() * width), width};
  }
  return layout;
}

template <class Code, u32 Threads>
void enqueue_grouping(context& ctx, const grouping& job, outcome_ref outcome) {
  constexpr std::size_t planner_bytes = sizeof(planner_storage<Code, Threads>);
  constexpr std::size_t pass_bytes = sizeof(typename tile_pass<Code, Threads>::storage);
  constexpr std::size_t leaf_bytes = sizeof(typename sorted_leaf<Code, Threads>::storage);
  const pass_shape shape =
      shape_passes(job.keys.rows.most, job.more_keys.rows.most,
                   {Threads, Threads * tile_items, Threads * buckets_per_thread,
                    static_cast<u32>(ctx.resident_blocks(2 * Threads, leaf_bytes))},
                   ctx.thresholds());
  carver sizes;
  lay_out<Code>(job, shape, sizes);
  const buffer<std::byte> scratch(ctx, sizes.used());
  carver memory(scratch.data());
  const partition_layout<Code> layout = lay_out<Code>(job, shape, memory);
  const key_codec<Code> codec(kind_of(job.keys.view.type()));
  const key_lists<Code> input{
      {typed<Code>(job.keys.view.bytes()), typed<Code>(job.more_keys.view.bytes())},
      {job.keys.rows, job.more_keys.rows},
      codec,
      job.values};

  ctx.note(layout.two_passes() ? "two-pass-partition" : "one-pass-partition");
  const u32 oversampling = smaller(shape.first_oversampling, most_first_samples / layout.buckets);
  const auto seed = static_cast<u32>(std::chrono::steady_clock::now().time_since_epoch().count());
  ctx.launch(plan_first_pass_kernel<Code>,
             {divide_up(layout.buckets * oversampling, ranked_per_block), first_plan_threads},
             input, layout, oversampling, seed, outcome);
  ctx.launch(first_pass_kernel<Code, Threads>, {shape.first.tiles, Threads, pass_bytes}, input,
             layout);
  if (layout.two_passes()) {
    ctx.launch(plan_second_pass_kernel<Code, Threads>, {layout.buckets, Threads, planner_bytes},
               layout);
    ctx.launch(second_pass_kernel<Code, Threads>, {shape.second.tiles, Threads, pass_bytes},
               layout);
  }
  ctx.launch(leaves_kernel<Code, Threads>, {shape.leaves, Threads, leaf_bytes}, input, layout,
             group_writer<Code>{job.distinct, codec, job.counts, job.capacity, job.offsets,
                                job.sorted.bytes},
             outcome);
  if (job.sorted.wanted()) {
    ctx.launch(place_copies_kernel<Code>, {shape.first.tiles + shape.second.tiles, replay_threads},
               layout, job.sorted.bytes);
  }
  if (job.inverse.wanted())
    ctx.launch(inverse_kernel<Code>, {shape.first.tiles, replay_threads}, input, layout,
               job.inverse);
}

}  // namespace

void group(context& ctx, const grouping& job, outcome_ref outcome) {
  with_word(job.keys.view.type(), [&]<class Code>(Code) {
    with_block_threads(
        ctx, [&](auto threads) { enqueue_grouping<Code, threads.value>(ctx, job, outcome); });
  });
}

}  // namespace kvtool::detail::gpu
