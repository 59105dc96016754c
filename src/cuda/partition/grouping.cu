#include "cuda/partition/grouping.cuh"

#include <algorithm>
#include <array>

#include "cuda/leaf/leaves.cuh"
#include "cuda/partition/join_buckets.cuh"
#include "cuda/partition/passes.cuh"
#include "cuda/partition/replay.cuh"
#include "cuda/partition/splitters.cuh"
#include "cuda/plan/limits.cuh"
#include "cuda/ranks/in_place.cuh"

namespace kvtool::detail::gpu {
namespace {

u32 payload_width_of(const grouping& job) {
  if (job.fold.out != nullptr) return static_cast<u32>(size_of(job.fold.values));
  if (job.matches != nullptr) return sizeof(u32);
  return job.sorted.wanted() ? job.sorted.width : 0;
}

/// What the first plan writes, or clears.
partition_layout lay_out_plan(const grouping& job, const partition_shape& shape, carver& memory) {
  partition_layout layout{};
  layout.last_pass = shape.count - 1;
  layout.leaf = shape.leaf;
  layout.first_list_tiles =
      static_cast<u32>(divide_up(job.keys.rows.most, shape.passes[0].tile_rows));
  layout.payload_width = payload_width_of(job);
  layout.matches = job.matches != nullptr;

  const std::size_t before_zeroed = memory.used();
  layout.zeroed = layout.passes[0].bounds = memory.take<u64>(shape.passes[0].buckets + 1);
  layout.leaf_numbers = memory.take_chain(shape.passes.at(layout.last_pass).segments);
  layout.group_numbers = memory.take_chain(shape.leaf.count);
  for (u32 number = 0; number < shape.count; ++number) {
    pass_layout& pass = layout.passes[number];
    pass.shape = shape.passes.at(number);
    pass.tickets = memory.take<u64>(2);
    if (number != 0) pass.tile_numbers = memory.take_chain(pass.shape.segments);
    if (layout.matches) pass.bucket_groups = memory.take<u64>(pass.shape.all_buckets());
  }
  layout.zeroed_words = (memory.used() - before_zeroed) / sizeof(u64);
  for (pass_layout& pass : std::span(layout.passes, shape.count)) {
    pass.segments = memory.take<segment_plan>(pass.shape.segments);
    pass.splitters = memory.take<u64>(pass.shape.all_buckets());
    pass.has_one_key = memory.take<bool>(pass.shape.all_buckets());
  }
  layout.leaves = memory.take<leaf_place>(shape.leaf.count);
  return layout;
}

void lay_out_tiles(const grouping& job, partition_layout& layout, carver& memory) {
  const std::size_t code_bytes = size_of(job.keys.view.type());
  const bool inverts = job.inverse.wanted() || layout.matches;
  const u32 count = layout.last_pass + 1;
  std::size_t most_slots = 0;
  for (const pass_layout& pass : std::span(layout.passes, count))
    most_slots = std::max(most_slots, pass.shape.slots());
  // The passes write their codes to these in turn, and on the way back their slots' groups.
  const std::array rooms{
      memory.take<std::byte>(most_slots * code_bytes),
      memory.take<std::byte>(count > 1 || inverts ? most_slots * code_bytes : 0)};
  const u32 group_width = code_bytes == sizeof(u32) ? sizeof(u32) : index_width(job.keys.rows.most);
  for (u32 number = 0; number < count; ++number) {
    pass_layout& pass = layout.passes[number];
    const pass_shape& size = pass.shape;
    // The next pass reads all of a table's buckets, each from many tiles. The leaves read few.
    const bool by_tile = number == layout.last_pass;
    pass.tiles = {rooms.at(number % 2),
                  memory.take<std::byte>(size.slots() * layout.payload_width),
                  memory.take<tile_tally>(std::size_t{size.tiles} * (size.buckets + 1)),
                  by_tile ? size.buckets + 1 : 1,
                  by_tile ? 1 : size.tiles,
                  size.tile_slots()};
    if (number != 0) {
      pass.bounds = memory.take<u64>(size.all_buckets() + size.segments);
      pass.places = memory.take<tile_place>(size.tiles);
    }
    if (!inverts) continue;
    pass.marks = memory.take<u16>(size.slots());
    pass.kept_slots = memory.take<u32>(size.tiles);
    pass.slot_groups = {rooms.at((count + layout.last_pass - number) % 2), group_width};
    if (!layout.matches) pass.bucket_groups = memory.take<u64>(size.all_buckets());
  }
}

template <u32 Threads>
void enqueue_replay(context& ctx, const grouping& job, const partition_layout& layout) {
  const u32 width = layout.passes[0].slot_groups.width;
  const std::size_t bytes = sizeof(replay_storage<Threads>) + Threads * tile_items * width;
  const index_column out =
      layout.matches ? index_column{reinterpret_cast<std::byte*>(job.matches), width} : job.inverse;
  for (u32 number = layout.last_pass + 1; number-- != 0;) {
    ctx.launch(width == sizeof(u32) ? replay_kernel<u32, Threads> : replay_kernel<u64, Threads>,
               {smaller<u64>(layout.passes[number].shape.tiles,
                             ctx.resident_blocks(Threads * 4 / 3, bytes)),
                Threads, bytes},
               layout, job.keys.rows, job.more_keys.rows, number,
               number == 0 ? out : layout.passes[number - 1].slot_groups);
  }
}

template <class Code, u32 Threads>
launch_shape grid_of(const context& ctx, const partition_layout& layout, const pass_layout& pass) {
  const std::size_t bytes = tile_pass<Code, Threads>::shared_bytes(layout.payload_width);
  return {smaller<u64>(pass.shape.tiles, ctx.resident_blocks(2 * Threads, bytes)), Threads, bytes};
}

template <class Code, u32 Threads>
void enqueue_later_passes(context& ctx, const partition_layout& layout) {
  for (u32 number = 1; number <= layout.last_pass; ++number) {
    const pass_layout& pass = layout.passes[number];
    ctx.launch(plan_next_pass_kernel<Code, Threads>,
               {pass.shape.segments, Threads, sizeof(typename row_numbers<Code, Threads>::storage)},
               layout, number);
    ctx.launch(next_pass_kernel<Code, Threads>, grid_of<Code, Threads>(ctx, layout, pass), layout,
               pass, layout.passes[number - 1].tiles, number);
  }
  if (!layout.leaf.joined) return;
  constexpr u32 few = 256;
  constexpr u32 many = full_threads * buckets_per_thread;
  const pass_shape& last = layout.passes[layout.last_pass].shape;
  ctx.launch(last.buckets <= few ? join_buckets_kernel<few> : join_buckets_kernel<many>,
             {last.segments, last.buckets <= few ? few : many}, layout);
}

template <class Code, u32 Threads>
void enqueue_grouping(context& ctx, const grouping& job, outcome_ref outcome) {
  constexpr std::size_t leaf_bytes = sizeof(leaf_storage<Code, Threads>);
  const auto resident = static_cast<u32>(ctx.resident_blocks(2 * Threads, leaf_bytes));
  const partition_shape shape = shape_partition(job.keys.rows.most, job.more_keys.rows.most,
                                                {Threads, resident}, ctx.thresholds());
  const bool tries_in_place = may_group_in_place(ctx, job);
  partition_layout layout{};
  fold_state* partials = nullptr;
  // Work in place is given up before the first pass starts, so it shares the tiles' memory.
  const auto lay_out = [&](carver memory) {
    partials = memory.take<fold_state>(job.fold.out != nullptr ? shape.leaf.count : 0);
    layout = lay_out_plan(job, shape, memory);
    if (tries_in_place) layout.in_place.state = memory.take<in_place_state>(1);
    carver shared = memory;
    if (tries_in_place) lay_out_in_place(job, layout.in_place, shared);
    lay_out_tiles(job, layout, memory);
    return std::max(memory.used(), shared.used());
  };
  const buffer<std::byte> scratch(ctx, lay_out(carver()));
  lay_out(carver(scratch.data()));
  layout.seed = ctx.seed();

  const key_codec<Code> codec(kind_of(job.keys.view.type()));
  const key_lists<Code> input{
      {typed<Code>(job.keys.view.bytes()), typed<Code>(job.more_keys.view.bytes())},
      {job.keys.rows, job.more_keys.rows},
      codec,
      {job.values, job.more_values}};
  const leaf_outputs<Code> out{
      {job.distinct, codec, job.counts, job.capacity, job.offsets, job.sorted.bytes},
      {job, partials},
      outcome,
      {job.keys.rows, job.more_keys.rows}};
  const bool asks = tries_in_place && outcome.host != nullptr;
  if (asks) outcome.host->in_place = undecided;
  const pass_shape& first = layout.passes[0].shape;
  ctx.launch(plan_first_pass_kernel<Code>,
             {smaller<u64>(divide_up(first.buckets * first.bucket_samples, first_plan_warps / 4),
                           ctx.resident_blocks(resident_threads, 0)),
              first_plan_threads},
             input, layout, outcome);
  const auto first_pass = [&] {
    ctx.launch(first_pass_kernel<Code, Threads>,
               grid_of<Code, Threads>(ctx, layout, layout.passes[0]), input, layout);
  };
  // A call that waits hears the plan's verdict while the first pass runs, or finds nothing to do.
  if (asks) first_pass();
  if (!asks || ctx.wait_for(outcome.host->in_place) != not_tried) {
    if (tries_in_place) group_in_place(ctx, job, input, layout.in_place, out);
    if (asks) {
      ctx.wait();
      if (outcome.host->in_place == done_in_place) return;
    }
    first_pass();
  }
  constexpr std::array<std::string_view, most_passes> names{
      "one-pass-partition", "two-pass-partition", "three-pass-partition"};
  ctx.note(names.at(layout.last_pass));
  enqueue_later_passes<Code, Threads>(ctx, layout);
  ctx.launch(leaves_kernel<Code, Threads>,
             {smaller(shape.leaf.count, resident), Threads, leaf_bytes}, layout, out);
  if (layout.passes[0].marks != nullptr) enqueue_replay<Threads>(ctx, job, layout);
}

}  // namespace

void group(context& ctx, const grouping& job, outcome_ref outcome) {
  with_word(job.keys.view.type(), [&]<class Code>(Code) {
    with_block_threads(
        ctx, [&](auto threads) { enqueue_grouping<Code, threads.value>(ctx, job, outcome); });
  });
}

}  // namespace kvtool::detail::gpu
