// In short runs each member counts those that come before it. If there is a long run, or the call
// cannot wait to learn that, all rows go through stable radix sorts: by value, and then by run.
#include "cuda/fold/sort_members.cuh"

#include "cuda/partition/grouping.cuh"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

/// Up to here the reads of a run, which its members share, cost less than the passes of a sort.
constexpr u64 most_counted_rows = 128;

/// The run that has `position`, or the number of runs if they end before it. A whole warp asks, for
/// consecutive positions.
__device__ u64 run_at(const run_list& list, u64 position) {
  const u64 runs = list.runs();
  const auto is_before = [&](u64 run) { return list.starts[run + 1] <= position; };
  const u64 low = warp_partition_point(
      0, runs, [&](u64 run) { return list.starts[run + 1] <= position - lane(); });
  // Only empty runs can put it further away.
  const u64 near = low + warp_lanes;
  return partition_point(low, near < runs && !is_before(near) ? near : runs, is_before);
}

u64 in_whole_warps(u64 rows) { return divide_up(rows, warp_lanes) * warp_lanes; }

struct number_member {
  __device__ void operator()(u64 position) const {
    const u64 run = run_at(list, position);
    if (run != list.runs()) runs.put(list.row_at(position), run);
  }

  run_list list;
  index_column runs;
};

struct code_reader {
  __device__ u64 operator()(u64 row) const { return values[row * width + column] ^ flip; }

  key_reader values;
  u64 width;
  u64 column;
  u64 flip;
};

struct code_member {
  __device__ void operator()(u64 position) const {
    if (position < list.starts[list.runs()]) codes[position] = code_of(list.row_at(position));
  }

  run_list list;
  code_reader code_of;
  u64* codes;
};

struct find_long_run {
  __device__ void operator()(u64 run) const {
    if (list.starts[run + 1] - list.starts[run] > most_counted_rows) *found = 1;
  }

  run_list list;
  u32* found;
};

struct count_earlier {
  __device__ void operator()(u64 position) const {
    const u64 run = run_at(list, position);
    if (run == list.runs()) return;
    const u64 first = list.starts[run];
    const auto size = static_cast<u32>(list.starts[run + 1] - first);
    const u64 row = list.row_at(position);
    u32 earlier = 0;
    if (codes == nullptr && list.members.wanted()) {
      with_width(list.members.width, [&]<class Row>(Row) {
        const Row* members = reinterpret_cast<const Row*>(list.members.bytes) + first;
        for (u32 other = 0; other < size; ++other)
          earlier += members[other] < static_cast<Row>(row) ? 1 : 0;
      });
    } else {
      const u64 code = codes != nullptr ? codes[position] : 0;
      for (u64 other = first; other < first + size; ++other) {
        const u64 its = codes != nullptr ? codes[other] : 0;
        earlier += its < code || (its == code && list.row_at(other) < row) ? 1 : 0;
      }
    }
    out.put(first + earlier, row);
  }

  run_list list;
  const u64* codes;
  index_column out;
};

/// A row that is in no run sorts after them all.
struct start_sort {
  __device__ void operator()(u64 row) const {
    rows.put(row, row);
    runs[row] = ~u64{0};
    if (codes != nullptr) codes[row] = code_of(row);
  }

  code_reader code_of;
  index_column rows;
  u64* runs;
  u64* codes;
};

struct take_run {
  __device__ void operator()(u64 place) const { out[place] = runs[rows[place]]; }

  index_column rows;
  const u64* runs;
  u64* out;
};

}  // namespace

void write_inverse(context& ctx, const run_list& list, index_column out) {
  each_row(ctx, in_whole_warps(list.most_rows), number_member{list, out});
}

void sort_members(context& ctx, const run_list& list, const std::optional<member_order>& by,
                  index_column out) {
  const u64 rows = list.most_rows;
  if (rows == 0) return;
  const code_reader code_of{by ? by->values : column_view(), list.width, by ? by->column : 0,
                            by && by->descending ? ~u64{0} : 0};
  const buffer<u64> codes(ctx, by ? rows : 0);
  if (ctx.may_wait() && rows / most_counted_rows < list.runs.most) {
    const host_visible<u32> has_long_run(ctx);
    each_row(ctx, list.runs, find_long_run{list, has_long_run.get()});
    if (has_long_run.read() == 0) {
      if (by) each_row(ctx, rows, code_member{list, code_of, codes.data()});
      return each_row(ctx, in_whole_warps(rows), count_earlier{list, codes.data(), out});
    }
  }
  ctx.note("radix-sort");
  const u32 width = index_width(rows);
  const auto view_of_rows = [&](const buffer<std::byte>& numbers) {
    return column_view(width == sizeof(u32) ? dtype::u32 : dtype::u64, numbers.data(), rows);
  };
  buffer<std::byte> order(ctx, rows * width);
  const buffer<u64> runs(ctx, rows);
  each_row(ctx, rows, start_sort{code_of, {order.data(), width}, runs.data(), codes.data()});
  write_inverse(ctx, list, {runs.bytes()});
  if (by) {
    const auto bits = static_cast<int>(8 * size_of(by->values.type()));
    order = radix_sort_pairs(ctx, codes.data(), view_of_rows(order), bits).value_bytes;
    each_row(ctx, rows, take_run{{order.data(), width}, runs.data(), codes.data()});
  }
  const sorted_pairs<u64> sorted = radix_sort_pairs(ctx, by ? codes.data() : runs.data(),
                                                    view_of_rows(order), bit_width(list.runs.most));
  copy_indexes(ctx, sorted.values(), out);
}

}  // namespace kvtool::detail::gpu
