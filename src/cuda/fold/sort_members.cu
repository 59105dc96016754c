// In short runs each member counts those that come before it. If there is a long run, or the call
// cannot wait to learn that, the members are grouped by a code of their run and their order in it.
#include "cuda/fold/sort_members.cuh"

#include "cuda/fold/spread.cuh"
#include "cuda/partition/grouping.cuh"

namespace kvtool::detail::gpu {
namespace {

/// Up to here the reads of a run, which its members share, cost less than a grouping.
constexpr u64 most_counted_rows = 128;

struct code_member {
  __device__ void operator()(u64 position) const {
    const bool has_run = position < list.starts[list.runs()];
    codes[position] = has_run ? values[list.row_at(position) * list.width + column] ^ flip : 0;
  }

  run_list list;
  key_reader values;
  u64 column;
  u64 flip;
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

struct break_tie {
  __device__ void operator()(u64 position) const {
    codes[position] = u64{ranks[position]} << 32 | static_cast<u32>(list.row_at(position));
  }

  run_list list;
  const u32* ranks;
  u64* codes;
};

/// Each run has a stretch of codes in proportion to its rows, so the codes are spread evenly
/// whatever the runs' lengths.
struct code_place {
  __device__ void operator()(u64 position) const {
    const u64 run = run_at(list, position);
    if (position >= list.most_rows) return;
    const u64 row = list.row_at(position);
    rows.put(position, row);
    codes[position] = run == list.runs() ? position * list.most_rows
                                         : list.starts[run] * list.most_rows +
                                               (list.starts[run + 1] - list.starts[run]) *
                                                   (ranks != nullptr ? ranks[position] : row);
  }

  run_list list;
  const u32* ranks;
  index_column rows;
  u64* codes;
};

}  // namespace

void sort_members(context& ctx, const run_list& list, const std::optional<member_order>& by,
                  index_column out) {
  const u64 rows = list.most_rows;
  if (rows == 0) return;
  buffer<u64> codes(ctx, by ? rows : 0);
  if (by) {
    each_row(ctx, rows,
             code_member{list, by->values, by->column, by->descending ? ~u64{0} : 0, codes.data()});
  }
  if (ctx.may_wait() && rows / most_counted_rows < list.runs.most) {
    const host_visible<u32> has_long_run(ctx);
    each_row(ctx, list.runs, find_long_run{list, has_long_run.get()});
    if (has_long_run.read() == 0)
      return each_row(ctx, in_whole_warps(rows), count_earlier{list, codes.data(), out});
  }
  require_packable(2 * bit_width(rows - 1));
  if (!by) codes = buffer<u64>(ctx, rows);
  const column_view keys(codes.data(), rows);
  const buffer<u32> ranks(ctx, by ? rows : 0);
  const outcome unread(ctx);
  const grouping ranking{.keys = keys, .inverse = {ranks.bytes(), sizeof(u32)}};
  if (by) group(ctx, ranking, unread.ref());
  if (by && by->ties_by_row) {
    each_row(ctx, rows, break_tie{list, ranks.data(), codes.data()});
    group(ctx, ranking, unread.ref());
  }
  const buffer<std::byte> members(ctx, rows * out.width);
  each_row(ctx, in_whole_warps(rows),
           code_place{list, ranks.data(), {members.data(), out.width}, codes.data()});
  group(ctx, {.keys = keys, .values = members.data(), .sorted = out}, unread.ref());
}

}  // namespace kvtool::detail::gpu
