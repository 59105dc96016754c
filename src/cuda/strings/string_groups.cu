// The rounds of columns/string_codes.hpp on the GPU. A round takes all the strings that still tie,
// puts the number of each one's tie above its code, and groups them all at once.
#include <kvtool/error.hpp>

#include <bit>

#include "base/sampling.hpp"
#include "cuda/ops/operations.cuh"
#include "cuda/runtime/primitives.cuh"
#include "cuda/strings/strings.cuh"

namespace kvtool::detail::gpu {
namespace {

/// Two counts of rows share a word in the scan.
constexpr std::size_t most_strings = (std::size_t{1} << 31) - 1;

/// Strings that share their first `depth` bytes.
struct tie {
  u64 depth;
  /// Its first row in the list of open rows, and in the final order.
  u32 first;
  u32 position;
};

/// The rows whose place is not yet known, tie by tie.
struct open_rows {
  u32* rows;
  u32* tie_of;
  tie* ties;
  u32 size;
  u32 tie_count;
};

struct open_storage {
  open_storage(context& ctx, std::size_t size, std::size_t tie_count)
      : rows(ctx, size), tie_of(ctx, size), ties(ctx, tie_count) {}

  [[nodiscard]] open_rows view() const {
    return {rows.data(), tie_of.data(), ties.data(), static_cast<u32>(rows.size()),
            static_cast<u32>(ties.size())};
  }

  buffer<u32> rows;
  buffer<u32> tie_of;
  buffer<tie> ties;
};

struct open_all {
  __device__ void operator()(u64 row) const {
    open.rows[row] = static_cast<u32>(row);
    open.tie_of[row] = 0;
    if (row == 0) open.ties[0] = {};
  }

  open_rows open;
};

struct pick_pivot {
  __device__ void operator()(u64 index) const {
    const tie tied = open.ties[index];
    const u32 end = index + 1 < open.tie_count ? open.ties[index + 1].first : open.size;
    pivots[index] =
        spans[open.rows[tied.first + sample_row(0, 1, end - tied.first)]].after(tied.depth);
  }

  open_rows open;
  const string_span* spans;
  string_span* pivots;
};

struct encode_row {
  __device__ void operator()(u64 i) const {
    const u32 index = open.tie_of[i];
    const string_span rest = spans[open.rows[i]].after(open.ties[index].depth);
    codes[i] = u64{index} << coder.bits() | coder.code(text, rest, pivots[index]);
  }

  open_rows open;
  const string_span* spans;
  const string_span* pivots;
  char_buffer text;
  string_coder coder;
  u64* codes;
};

/// The open rows after sorting. Each tie's rows have stayed among themselves.
struct sorted_round {
  [[nodiscard]] __device__ bool leads(u64 i) const { return i == 0 || codes[i] != codes[i - 1]; }
  [[nodiscard]] __device__ bool stays_open(u64 i) const {
    const bool alone = leads(i) && (i + 1 == size || leads(i + 1));
    return !alone && coder.progress(codes[i]) != 0;
  }
  [[nodiscard]] __device__ tie place_of(u64 i) const {
    const tie old = ties[codes[i] >> coder.bits()];
    return {old.depth + coder.progress(codes[i]), static_cast<u32>(i),
            static_cast<u32>(old.position + (i - old.first))};
  }

  const u64* codes;
  const u32* rows;
  const tie* ties;
  u64 size;
  string_coder coder;
};

/// Places the rows that are done. Tallies the others in a low half, and their ties in a high half.
struct place_row {
  __device__ void operator()(u64 i) const {
    const bool stays = i < round.size && round.stays_open(i);
    tallies[i] = stays ? u64{round.leads(i)} << 32 | 1U : 0;
    if (stays || i == round.size) return;
    const u32 position = round.place_of(i).position;
    order[position] = round.rows[i];
    leads_group[position] = round.leads(i);
  }

  sorted_round round;
  u64* tallies;
  u32* order;
  u64* leads_group;
};

struct keep_open {
  __device__ void operator()(u64 i) const {
    if (!round.stays_open(i)) return;
    const auto at = static_cast<u32>(before[i]);
    const auto index = static_cast<u32>(before[i + 1] >> 32) - 1;
    next.rows[at] = round.rows[i];
    next.tie_of[at] = index;
    if (!round.leads(i)) return;
    next.ties[index] = round.place_of(i);
    next.ties[index].first = at;
  }

  sorted_round round;
  const u64* before;
  open_rows next;
};

struct describe_group {
  __device__ void operator()(u64 position) const {
    const u64 group = groups_before[position];
    if (position != size && groups_before[position + 1] == group) return;
    starts[group] = static_cast<u32>(position);
    if (position != size) distinct[group] = spans[order[position]];
  }

  const u64* groups_before;
  const u32* order;
  const string_span* spans;
  u64 size;
  u32* starts;
  string_span* distinct;
};

struct count_group {
  __device__ void operator()(u64 group) const { counts[group] = starts[group + 1] - starts[group]; }

  const u32* starts;
  count_type* counts;
};

struct number_row {
  __device__ void operator()(u64 position) const {
    codes[order[position]] = static_cast<std::int64_t>(groups_before[position + 1] - 1);
  }

  const u64* groups_before;
  const u32* order;
  std::int64_t* codes;
};

/// The codes in ascending order, and the rows in the same order.
std::pair<buffer<u64>, buffer<u32>> sort_by_grouping(context& ctx, const u64* codes,
                                                     const u32* rows, u32 size) {
  buffer<u32> sorted_rows(ctx, size);
  const buffer<u64> distinct(ctx, size);
  const buffer<u32> counts(ctx, size);
  outcome grouped(ctx);
  group(ctx,
        {.keys = column_view(codes, size),
         .values = reinterpret_cast<const std::byte*>(rows),
         .distinct = distinct.bytes(),
         .counts = {counts.bytes(), sizeof(u32)},
         .sorted = {sorted_rows.bytes(), sizeof(u32)}},
        grouped.ref());
  const std::size_t groups = grouped.wait();
  buffer<u64> sorted_codes(ctx, size);
  given_sink room(sorted_codes.bytes());
  result_column repeated(ctx, &room, sizeof(u64), size);
  outcome expanded(ctx);
  expand(ctx, column_view(distinct.data(), groups), column_view(counts.data(), groups), repeated,
         expanded);
  return {std::move(sorted_codes), std::move(sorted_rows)};
}

/// Returns the rows that are still open.
open_storage run_round(context& ctx, char_buffer text, const string_span* spans,
                       open_storage current, u32* order, u64* leads_group) {
  const open_rows open = current.view();
  const string_coder coder(64 - std::bit_width(open.tie_count - 1));
  const buffer<string_span> pivots(ctx, open.tie_count);
  each_row(ctx, open.tie_count, pick_pivot{open, spans, pivots.data()});
  const buffer<u64> words(ctx, open.size + std::size_t{1});  // The codes, and later the tallies.
  each_row(ctx, open.size, encode_row{open, spans, pivots.data(), text, coder, words.data()});
  current.tie_of.reset();
  const auto [codes, rows] = sort_by_grouping(ctx, words.data(), open.rows, open.size);
  current.rows.reset();

  const sorted_round round{codes.data(), rows.data(), open.ties, open.size, coder};
  each_row(ctx, words.size(), place_row{round, words.data(), order, leads_group});
  running_totals(ctx, words.data(), words.size());
  const u64 totals = ctx.read(words.data() + open.size);
  open_storage next(ctx, static_cast<u32>(totals), totals >> 32);
  if (totals != 0) each_row(ctx, open.size, keep_open{round, words.data(), next.view()});
  return next;
}

}  // namespace

string_groups::string_groups(context& ctx, char_buffer text, const buffer<string_span>& spans)
    : ctx_(ctx) {
  const std::size_t size = spans.size();
  if (size > most_strings)
    throw invalid_argument(
        "the GPU takes fewer than 2^31 strings in one call; give them in batches");
  ctx.note("string-rounds");
  rows_ = buffer<u32>(ctx, size);
  groups_before_ = buffer<u64>(ctx, size + 1);
  ctx.zero(groups_before_.data() + size, 1);
  open_storage open(ctx, size, 1);
  each_row(ctx, size, open_all{open.view()});
  while (open.rows.size() != 0)
    open = run_round(ctx, text, spans.data(), std::move(open), rows_.data(), groups_before_.data());
  running_totals(ctx, groups_before_.data(), size + 1);
  distinct_ = buffer<string_span>(ctx, ctx.read(groups_before_.data() + size));
  starts_ = buffer<u32>(ctx, distinct_.size() + 1);
  each_row(ctx, size + 1,
           describe_group{groups_before_.data(), rows_.data(), spans.data(), size, starts_.data(),
                          distinct_.data()});
}

buffer<count_type> string_groups::counts() const {
  buffer<count_type> counts(ctx_, distinct_.size());
  each_row(ctx_, counts.size(), count_group{starts_.data(), counts.data()});
  return counts;
}

buffer<std::int64_t> string_groups::codes() const {
  buffer<std::int64_t> codes(ctx_, rows_.size());
  each_row(ctx_, codes.size(), number_row{groups_before_.data(), rows_.data(), codes.data()});
  return codes;
}

}  // namespace kvtool::detail::gpu
