#include "cuda/even/partition.cuh"

#include "cuda/counters/count_bins.cuh"
#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

/// The first pass makes `coarse` buckets, and the second cuts each into 2^fine_bits leaves.
struct fan_out {
  fan_out(const context& ctx, std::size_t least_leaves) {
    if (least_leaves > ctx.thresholds().one_pass_leaves)
      fine_bits = bit_width(least_leaves - 1) / 2;
    coarse = static_cast<u32>(larger<std::size_t>(2, divide_up(least_leaves, fine())));
  }

  [[nodiscard]] u32 fine() const { return 1U << fine_bits; }
  [[nodiscard]] u32 leaves() const { return coarse * fine(); }

  u32 coarse = 0;
  u32 fine_bits = 0;
};

struct survey_leaf {
  __device__ void operator()(u64 leaf) const {
    if (!leaves.oversized(leaf)) return;
    atomic_add(&survey->rows, leaves.rows(leaf));
    atomic_max(&survey->largest, leaves.rows(leaf));
  }

  leaf_list leaves;
  oversize_survey* survey;
};

struct start_cursor {
  __device__ void operator()(u64 bucket) const {
    cursors[bucket] = buckets.start(static_cast<u32>(bucket));
  }

  segment_list buckets;
  u64* cursors;
};

template <class Code>
class partitioner {
 public:
  partitioner(context& ctx, key_span<Code> keys, fan_out shape)
      : ctx_(ctx), keys_(keys), shape_(shape) {
    result.rows = keys.size;
    result.capacity = static_cast<u32>(limits_of(ctx).leaf_rows);
  }

  /// Where each bucket of each segment will start.
  buffer<u64> find_offsets(key_span<Code> keys, segment_list segments, even_bins<Code> classifier,
                           u32 buckets) {
    auto offsets = zeroed<u64>(ctx_, std::size_t{segments.size} * buckets + 1);
    count_bins(ctx_, keys, segments, classifier, buckets, offsets.data());
    running_totals(ctx_, offsets.data(), offsets.size());
    return offsets;
  }

  /// Returns the rows in oversized leaves. Waits for the stream.
  u64 set_leaves(buffer<u64> offsets) {
    result.offsets = std::move(offsets);
    const auto survey = zeroed<oversize_survey>(ctx_, 1);
    each_row(ctx_, shape_.leaves(), survey_leaf{result.leaves(), survey.data()});
    result.oversized = ctx_.read(survey.data());
    return result.oversized.rows;
  }

  /// Moves the rows. Unless the leaves are set already, each pass counts for itself first.
  bool move(even_bins<Code> coarse, even_bins<Code> fine, u64 tolerated) {
    const bool counted = result.offsets.size() != 0;
    buffer<u64> coarse_offsets;
    if (!counted) coarse_offsets = find_offsets(keys_, {}, coarse, shape_.coarse);
    const segment_list buckets{counted ? result.offsets.data() : coarse_offsets.data(),
                               shape_.coarse, counted ? shape_.fine() : 1};
    result.codes = buffer<Code>(ctx_, keys_.size);
    pass(keys_, {}, coarse, buckets);

    const key_span<Code> moved(result.codes.data(), keys_.size);
    if (!counted) {
      buffer<u64> offsets = shape_.fine_bits == 0
                                ? std::move(coarse_offsets)
                                : find_offsets(moved, buckets, fine, shape_.fine());
      if (set_leaves(std::move(offsets)) > tolerated) return false;
    }
    result.spare = buffer<Code>(ctx_, keys_.size);
    if (shape_.fine_bits != 0) {
      std::swap(result.codes, result.spare);
      pass(moved, buckets, fine, {result.offsets.data(), shape_.leaves()});
    }
    return true;
  }

  partitioned<Code> result;

 private:
  void pass(key_span<Code> keys, segment_list from, even_bins<Code> classifier, segment_list to) {
    const buffer<u64> cursors(ctx_, to.size);
    each_row(ctx_, to.size, start_cursor{to, cursors.data()});
    scatter(ctx_, keys, from, classifier, to.size / from.size, cursors.data(),
            move_codes<Code>{result.codes.data()});
  }

  context& ctx_;
  key_span<Code> keys_;
  fan_out shape_;
};

}  // namespace

template <class Code>
std::optional<partitioned<Code>> partition_evenly(context& ctx, key_span<Code> keys,
                                                  equal_parts<u64> leaves, u64 tolerated) {
  const equal_parts<Code> parts(leaves);
  const fan_out shape(ctx, leaves.size());
  partitioner<Code> job(ctx, keys, shape);
  // One count for both passes saves a read, and finds uneven keys before any has moved.
  if (shape.leaves() <= limits_of(ctx).narrow_bins) {
    const even_bins<Code> leaf_of(parts, 0, ~0U);
    if (job.set_leaves(job.find_offsets(keys, {}, leaf_of, shape.leaves())) > tolerated) {
      return std::nullopt;
    }
  }
  if (!job.move(even_bins<Code>(parts, shape.fine_bits, ~0U),
                even_bins<Code>(parts, 0, shape.fine() - 1), tolerated)) {
    return std::nullopt;
  }
  ctx.note("even-partition");
  return std::move(job.result);
}

template std::optional<partitioned<u32>> partition_evenly(context&, key_span<u32>, equal_parts<u64>,
                                                          u64);
template std::optional<partitioned<u64>> partition_evenly(context&, key_span<u64>, equal_parts<u64>,
                                                          u64);

}  // namespace kvtool::detail::gpu
