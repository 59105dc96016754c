#include "cuda/ranks/in_place.cuh"

#include <functional>

#include "cuda/ranks/survey.cuh"
#include "cuda/ranks/tally.cuh"

namespace kvtool::detail::gpu {
namespace {

/// Without an inverse to write, it only checks that a dictionary has every key.
template <class Code>
__global__ __launch_bounds__(presence_threads, presence_blocks) void number_rows_kernel(
    const __grid_constant__ in_place_job<Code> job, index_column inverse) {
  follow_previous_kernel();
  const presence_window window = job.state->window;
  if (!job.is_open() || (window.bits != 0 && !inverse.wanted())) return;
  bool missed = false;
  const auto put = [&](u32, u64 row, u32 rank, bool) {
    missed |= rank == no_bin;
    if (!inverse.wanted()) return;
    if (inverse.width == sizeof(u32)) return store(inverse.bytes, row, rank);
    store_once(reinterpret_cast<u64*>(inverse.bytes) + row, rank);
  };
  if (window.bits != 0) {
    return job.template for_rows<true>(
        [&](Code code) { return job.bitmap.rank_of(static_cast<u32>(window.bit_of(code))); }, put);
  }
  job.template for_rows<true>([index = job.index()](Code code) { return index.find(code); }, put);
  job.close_if(missed);
}

template <class Code>
__global__ __launch_bounds__(presence_threads, presence_blocks) void write_keys_kernel(
    const __grid_constant__ in_place_job<Code> job,
    const __grid_constant__ leaf_outputs<Code> out) {
  follow_previous_kernel();
  if (job.state->is_open == 0) return;
  const presence_window window = job.state->window;
  const u32 keys = job.state->keys;
  const u32 kept = out.with_room(0, keys);
  if (grid_thread() == 0) out.outcome.set_rows(keys);
  if (grid_thread() == 0 && out.outcome.host != nullptr) out.outcome.host->in_place = done_in_place;
  out.with_key_writer([&](auto put_key) {
    job.bitmap.for_marks(window, [&](u32 key, u32 bit) {
      if (key < kept) put_key(key, static_cast<Code>(window.low + (u64{bit} << window.shift)));
    });
    for (u32 key = threadIdx.x; key < kept && window.bits == 0 && blockIdx.x == 0;
         key += presence_threads)
      put_key(key, load<Code>(job.dictionary, key));
  });
  if (!job.has_values && !job.counts_rows) return;
  const fixed_scale cut = job.scale();
  for (u64 key = grid_thread(); key < kept; key += u64{gridDim.x} * presence_threads) {
    const u64 rows = job.counts_rows ? job.totals[(job.words(cut) - 1) * keys + key] : 1;
    if (out.counts.wanted()) out.counts.put(key, rows);
    if (job.has_values &&
        !emit_fixed(out.fold, cut, static_cast<u32>(key), job.totals + key, keys, rows))
      out.outcome.report(async::fault::overflow, key);
  }
}

u64 rows_of(const grouping& job) { return job.keys.rows.most + job.more_keys.rows.most; }
bool has_totals(const grouping& job) { return job.counts.wanted() || job.fold.out != nullptr; }

}  // namespace

bool may_group_in_place(const context& ctx, const grouping& job) {
  const column_view keys = job.keys.view;
  const std::byte* inverse = job.inverse.bytes;
  // The keys may be read again after the inverse is written.
  const bool spares_keys = inverse == nullptr ||
                           !std::less<>()(inverse, keys.bytes() + keys.size_bytes()) ||
                           !std::less<>()(keys.bytes(), inverse + keys.size() * job.inverse.width);
  const auto& [what, type, out, difference] = job.fold;
  const bool adds_values = (job.values != nullptr || job.more_values != nullptr) &&
                           result_kind_of(what.op) != result_kind::value &&
                           (!difference || difference->kept == nullptr);
  return rows_of(job) >= ctx.thresholds().presence_rows && job.offsets == nullptr &&
         !job.sorted.wanted() && job.matches == nullptr && (out == nullptr || adds_values) &&
         spares_keys;
}

void lay_out_in_place(const grouping& job, in_place_plan& plan, carver& memory) {
  const u64 rows = rows_of(job);
  // A wider window would mostly have too many keys, and that is known only after a read.
  const u32 bits = most_presence_bits(has_totals(job) ? smaller<u64>(rows, 1U << 21) : rows);
  plan.bitmap = {bits, memory};
  plan.sample = memory.take<u64>(most_first_samples);
  plan.dictionary = memory.take<std::byte>(most_frequent * sizeof(u64));
  plan.most_totals = has_totals(job) ? smaller<u64>(rows + rows / 2, 4 * most_totalled_keys) : 0;
  plan.totals = memory.take<u64>(plan.most_totals);
}

template <class Code>
void group_in_place(context& ctx, const grouping& job, const key_lists<Code>& input,
                    const in_place_plan& plan, const leaf_outputs<Code>& out) {
  static_assert(in_place_job<Code>::index_bytes +
                    most_frequent * (fixed_scale::most_words + 1) * sizeof(u64) <=
                tally_bytes);
  ctx.note("in-place");
  const bool folds = job.fold.out != nullptr;
  const in_place_job<Code> all{
      input,
      plan,
      column_view(job.fold.values, nullptr, 0),
      folds,
      job.fold.difference.has_value(),
      job.counts.wanted() || (folds && job.fold.what.op == reduce_op::mean)};
  const auto shape = [&](u32 thread_rows, std::size_t bytes) {
    return launch_shape{smaller<u64>(ctx.resident_blocks(presence_threads, bytes),
                                     rows_of(job) / (presence_threads * thread_rows) + 1),
                        presence_threads, bytes};
  };
  const launch_shape by_rows = shape(batch_items, 0);
  ctx.launch(survey_rows_kernel<Code>, by_rows, all);
  ctx.launch(rank_keys_kernel<Code>, by_rows, all);
  if (job.inverse.wanted() || !has_totals(job))
    ctx.launch(number_rows_kernel<Code>, shape(batch_items, all.index_bytes), all, job.inverse);
  if (has_totals(job)) {
    ctx.launch(folds && all.values.width == sizeof(u64) ? tally_rows_kernel<Code, u64>
                                                        : tally_rows_kernel<Code, u32>,
               shape(2 * batch_items, tally_bytes), all);
  }
  ctx.launch(write_keys_kernel<Code>, by_rows, all, out);
}

template void group_in_place(context&, const grouping&, const key_lists<u32>&, const in_place_plan&,
                             const leaf_outputs<u32>&);
template void group_in_place(context&, const grouping&, const key_lists<u64>&, const in_place_plan&,
                             const leaf_outputs<u64>&);

}  // namespace kvtool::detail::gpu
