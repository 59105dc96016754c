#include "cuda/fold/fold_bins.cuh"

#include "cuda/counters/dictionary.cuh"
#include "cuda/fold/bin_totals.cuh"

namespace kvtool::detail::gpu {
namespace {

/// Above this estimate some key is nearly sure to be missing from a dictionary.
constexpr double most_missing_share = 1e-5;

/// Integer keys have a kernel of their own, since a call of the general rule takes many registers.
template <bool Integers>
struct dense_source {
  [[nodiscard]] __host__ __device__ static std::size_t shared_bytes() { return 0; }
  [[nodiscard]] __host__ __device__ u32 size() const { return static_cast<u32>(bins.size()); }
  [[nodiscard]] __device__ u64 read(u64 row) const { return bins.read(row); }
  template <class ReadAll>
  __device__ void with_reader(ReadAll read_all) const {
    if (bins.key_width() < sizeof(u32)) return read_all([this](u64 row) { return read(row); });
    with_width(bins.key_width(), [&]<class Word>(Word) {
      read_all([this](u64 row) { return load<Word>(bins.key_bytes(), row); });
    });
  }
  [[nodiscard]] __device__ auto bind(std::byte* /*shared*/) const {
    return [this](u64 stored) {
      return static_cast<u32>(Integers ? bins.bin_in_window(stored) : bins(stored));
    };
  }

  dense_bins bins;
};

template <class Code>
struct dictionary_source {
  [[nodiscard]] __host__ __device__ std::size_t shared_bytes() const { return bins.shared_bytes(); }
  [[nodiscard]] __host__ __device__ u32 size() const { return bins.size; }
  [[nodiscard]] __device__ Code read(u64 row) const { return keys.data[row]; }
  template <class ReadAll>
  __device__ void with_reader(ReadAll read_all) const {
    read_all([this](u64 row) { return read(row); });
  }
  [[nodiscard]] __device__ auto bind(std::byte* shared) const {
    return
        [this, find = bins.bind(shared)](Code stored) { return find(keys.codec.encode(stored)); };
  }

  key_span<Code> keys;
  dictionary_bins<Code> bins;
};

template <class Fold>
struct emit_bin {
  __device__ void operator()(u64 bin) const {
    emit_totals(totals, static_cast<u32>(bin), fold, bin, outcome);
  }

  device_totals totals;
  Fold fold;
  outcome_ref outcome;
};

template <class Code>
struct emit_key {
  __device__ void operator()(u64 bin) const { keys.put(bin, codes[bin]); }

  const Code* codes;
  key_writer<Code> keys;
};

template <class Code>
bool reduce_by_dictionary(context& ctx, table_view rows, const key_sample& sample,
                          const fold_spec& what, result_table out, outcome& result) {
  const key_span<Code> keys(rows.keys);
  const dictionary<Code> frequent =
      find_frequent_keys(ctx, keys, sample, shared_totals::bytes_per_key);
  if (frequent.miss_share > most_missing_share) return false;
  ctx.note("dictionary");
  const dictionary_source<Code> source{keys, frequent.bins(ctx, shared_totals::bytes_per_key)};
  const outcome trial(ctx);
  result.clear();
  bool complete = false;
  with_fold(what, rows.values, nullptr, [&]<class Fold>(Fold fold) {
    total_bins(ctx, source, fold, keys.size, false, trial.ref(), [&](device_totals totals) {
      complete = !trial.fault();
      if (!complete) return false;
      fold.out = out.values.reserve(frequent.size);
      each_row(ctx, frequent.size, emit_bin<Fold>{totals, fold, result.ref()});
      return true;
    });
  });
  if (!complete) return false;
  each_row(
      ctx, frequent.size,
      emit_key<Code>{frequent.codes.data(), {out.keys.reserve(frequent.size), rows.keys.type()}});
  result.set_rows(frequent.size);
  return true;
}

}  // namespace

bool has_bin_totals(const context& ctx, u64 bins) {
  return bins <= ctx.thresholds().wide_bins &&
         bins / bin_slots::word_bins * sizeof(u32) <= ctx.shared_bytes() / 8 * 5;
}

void fold_in_bins(context& ctx, const dense_bins& bins, row_count rows, const fold_spec& what,
                  column_view values, std::byte* out, bool drop_outside, outcome_ref outcome) {
  ctx.note("shared-totals");
  with_fold(what, values, out, [&]<class Fold>(Fold fold) {
    const auto emit = [&](device_totals totals) {
      each_row(ctx, bins.size(), emit_bin<Fold>{totals, fold, outcome});
      return true;
    };
    if (bins.window() != nullptr) {
      total_bins(ctx, dense_source<true>{bins}, fold, rows, drop_outside, outcome, emit);
    } else {
      total_bins(ctx, dense_source<false>{bins}, fold, rows, drop_outside, outcome, emit);
    }
  });
}

bool reduce_in_place(context& ctx, table_view rows, const key_sample& sample, const fold_spec& what,
                     result_table out, outcome& result) {
  // A dictionary costs a larger sample, unless the probe has shown it all.
  if (result_kind_of(what.op) != result_kind::value && has_small_range(sample) &&
      !shows_every_key(sample))
    return false;
  return suits_dictionary(sample, ctx.thresholds()) &&
         with_word(rows.keys.type(), [&]<class Code>(Code) {
           return reduce_by_dictionary<Code>(ctx, rows, sample, what, out, result);
         });
}

}  // namespace kvtool::detail::gpu
