#include "cuda/counters/probed_histogram.cuh"

#include <kvtool/detail/fail.hpp>

#include "cuda/counters/counters.cuh"
#include "cuda/counters/dictionary.cuh"
#include "cuda/counters/window.cuh"
#include "cuda/even/count_leaves.cuh"
#include "cuda/partition/grouping.cuh"
#include "cuda/plan/probe.cuh"
#include "cuda/runtime/primitives.cuh"
#include "cuda/sorted/runs.cuh"

namespace kvtool::detail::gpu {
namespace {

/// A dictionary that misses more than this costs more than the rows it takes off the partition.
constexpr double most_miss_share = 0.8;
/// One block copies an oversized leaf, at about a million rows a millisecond.
constexpr u64 most_oversized_leaf_rows = u64{1} << 20;

/// Adds counts taken in place to the rows that their placeholders made.
template <class Code>
struct restore_count {
  __device__ void operator()(u64 known_row) const {
    const Code code = known[known_row];
    const u64 row = partition_point(u64{0}, u64{all.size}, [&](u64 i) { return all[i] < code; });
    all_counts[row] += known_counts[known_row] - 1;
  }

  key_span<Code> known;
  const u64* known_counts;
  key_span<Code> all;
  u64* all_counts;
};

template <class Code>
class histogram_job {
 public:
  histogram_job(context& ctx, key_span<Code> keys, count_table& out)
      : ctx_(ctx), keys_(keys), out_(out) {}

  std::optional<std::size_t> run(route_set ruled_out = {}) {
    if (!worth_a_probe(ctx_, keys_.view())) return std::nullopt;
    const key_sample sample = probe(ctx_, keys_.view());
    while (true) {
      const histogram_plan plan =
          plan_histogram(sample, limits_of(ctx_), ctx_.thresholds(), ruled_out);
      if (plan.path == route::grouping) return std::nullopt;
      if (const auto rows = attempt(plan, sample)) return rows;
      ruled_out.insert(plan.path);
    }
  }

  std::size_t by_grouping(key_span<Code> keys) {
    outcome result(ctx_);
    const count_rows<Code> rows = out_.reserve<Code>(keys.size);
    group(ctx_,
          {.keys = keys.view(),
           .distinct = rows.keys.bytes,
           .counts = {reinterpret_cast<std::byte*>(rows.counts)}},
          result.ref());
    return result.wait();
  }

 private:
  std::optional<std::size_t> attempt(const histogram_plan& plan, const key_sample& sample) {
    switch (plan.path) {
      case route::runs: return by_runs();
      case route::window: return by_window(plan);
      case route::dictionary: return by_dictionary(sample);
      case route::even_split: {
        const auto leaves = partition_evenly(ctx_, keys_, plan.leaves, keys_.size / 8);
        if (!leaves || leaves->oversized.largest > most_oversized_leaf_rows) break;
        return count_leaves(ctx_, *leaves, plan.in_order, out_);
      }
      case route::grouping: break;
    }
    return std::nullopt;
  }

  std::optional<std::size_t> by_runs() {
    ctx_.note("sorted-runs");
    const runs_found runs = find_runs(ctx_, keys_, out_.reserve<Code>(keys_.size));
    return runs.descent ? std::nullopt : std::optional(runs.rows);
  }

  std::optional<std::size_t> by_window(const histogram_plan& plan) {
    return count_in_place(plan.window.bins, {plan.window}, plan.spill_rows,
                          [&](u64* counts, spill_area<Code> missed) {
                            count_window(ctx_, keys_, plan.window, counts, missed);
                          });
  }

  std::optional<std::size_t> by_dictionary(const key_sample& sample) {
    const dictionary<Code> frequent = find_frequent_keys(ctx_, keys_, sample, sizeof(u32));
    if (frequent.size == 0 || frequent.miss_share > most_miss_share) return std::nullopt;
    ctx_.note("dictionary");
    const auto predicted =
        static_cast<std::size_t>(1.1 * frequent.miss_share * static_cast<double>(keys_.size));
    return count_in_place(frequent.size, {{}, frequent.codes.data()},
                          smaller(keys_.size, predicted + ctx_.thresholds().spare_spill_rows),
                          [&](u64* counts, spill_area<Code> missed) {
                            count_bins(ctx_, keys_, {}, frequent.bins(ctx_, sizeof(u32)),
                                       frequent.size, counts, missed);
                          });
  }

  /// Runs `count`, then deals with the keys it missed. Gives up if they exceed `spill_rows`.
  template <class Count>
  std::optional<std::size_t> count_in_place(std::size_t bins, counter_keys<Code> bin_keys,
                                            std::size_t spill_rows, Count count) {
    const std::size_t most_rows = smaller(bins, keys_.size);
    const buffer<Code> rest(ctx_, spill_rows + most_rows);
    chain_outcome counted{};
    {
      const counters table(ctx_, bins);
      count(table.counts(), spill_area<Code>{table.spilled(), rest.data(), spill_rows});
      counted = table.emit(bin_keys, out_.reserve<Code>(most_rows));
    }
    if (counted.tally == 0) return counted.rows;
    if (counted.tally > spill_rows) {
      ctx_.note("spill-overflow");
      return std::nullopt;
    }
    ctx_.note("spill");
    return count_rest(rest, counted.tally, counted.rows);
  }

  /// Each key counted so far joins the spilled ones once, as a placeholder. Their histogram then
  /// has every row in its final place, and no merge is needed.
  std::size_t count_rest(const buffer<Code>& rest, std::size_t spilled, std::size_t known) {
    const buffer<Code> known_keys(ctx_, known);
    const buffer<u64> known_counts(ctx_, known);
    ctx_.copy(known_keys.data(), typed<Code>(out_.keys(known).bytes()), known);
    ctx_.copy(known_counts.data(), out_.counts(), known);
    ctx_.copy(rest.data() + spilled, known_keys.data(), known);
    ctx_.wait();  // The result may move when it grows.
    const key_span<Code> missed(rest.data(), spilled + known, keys_.codec);
    const auto probed =
        histogram_job(ctx_, missed, out_).run({route::runs, route::window, route::dictionary});
    const std::size_t rows = probed ? *probed : by_grouping(missed);
    each_row(ctx_, known,
             restore_count<Code>{{known_keys.data(), known, keys_.codec},
                                 known_counts.data(),
                                 key_span<Code>(out_.keys(rows)),
                                 out_.counts()});
    ctx_.wait();
    return rows;
  }

  context& ctx_;
  key_span<Code> keys_;
  count_table& out_;
};

}  // namespace

std::optional<std::size_t> probed_histogram(context& ctx, column_view keys, input_order order,
                                            count_table& out) {
  if (keys.empty()) return 0;
  return with_bits(keys.type(), [&]<class Bits>(Bits) -> std::optional<std::size_t> {
    const key_span<Bits> span(keys);
    if (order == input_order::sorted) {
      ctx.note("sorted-runs");
      const runs_found runs = find_runs(ctx, span, out.reserve<code_t<Bits>>(keys.size()));
      if (runs.descent) fail_unsorted(*runs.descent);
      return runs.rows;
    }
    if constexpr (sizeof(Bits) < sizeof(u32)) {
      const key_window every_key{0, u64{1} << (8 * sizeof(Bits)), 0};
      const counters table(ctx, every_key.bins);
      count_window(ctx, span, every_key, table.counts(), {});
      return table.emit<u32>({every_key}, out.reserve<u32>(keys.size())).rows;
    } else {
      return histogram_job<Bits>(ctx, span, out).run();
    }
  });
}

}  // namespace kvtool::detail::gpu
