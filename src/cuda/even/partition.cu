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

struct find_oversized {
  __device__ void operator()(u64 leaf) const {
    if (offsets[leaf + 1] - offsets[leaf] > capacity) *found = 1;
  }

  const u64* offsets;
  u64 capacity;
  u32* found;
};

struct start_cursor {
  __device__ void operator()(u64 bucket) const {
    cursors[bucket] = buckets.start(static_cast<u32>(bucket));
  }

  segment_list buckets;
  u64* cursors;
};

template <class Code, class Value>
class partitioner {
 public:
  partitioner(context& ctx, key_span<Code> keys, const Value* values, fan_out shape)
      : ctx_(ctx), keys_(keys), values_(values), shape_(shape) {}

  /// Where each bucket of each segment will start.
  buffer<u64> find_offsets(key_span<Code> keys, segment_list segments, even_bins<Code> classifier,
                           u32 buckets) {
    auto offsets = zeroed<u64>(ctx_, std::size_t{segments.size} * buckets + 1);
    count_bins(ctx_, keys, segments, classifier, buckets, offsets.data());
    running_totals(ctx_, offsets.data(), offsets.size());
    return offsets;
  }

  /// Returns whether every leaf fits a block. Waits for the stream.
  bool set_leaves(buffer<u64> offsets) {
    result.offsets = std::move(offsets);
    const auto oversized = zeroed<u32>(ctx_, 1);
    each_row(ctx_, shape_.leaves(),
             find_oversized{result.offsets.data(), limits_of(ctx_).leaf_rows, oversized.data()});
    return ctx_.read(oversized.data()) == 0;
  }

  /// Moves the rows. Unless the leaves are set already, each pass counts for itself first.
  bool move(even_bins<Code> coarse, even_bins<Code> fine) {
    const bool counted = result.offsets.size() != 0;
    buffer<u64> coarse_offsets;
    if (!counted) coarse_offsets = find_offsets(keys_, {}, coarse, shape_.coarse);
    const segment_list buckets{counted ? result.offsets.data() : coarse_offsets.data(),
                               shape_.coarse, counted ? shape_.fine() : 1};
    result.codes = buffer<Code>(ctx_, keys_.size);
    pass(keys_, values_, {}, coarse, buckets);

    const key_span<Code> moved(result.codes.data(), keys_.size);
    if (!counted) {
      buffer<u64> offsets = shape_.fine_bits == 0
                                ? std::move(coarse_offsets)
                                : find_offsets(moved, buckets, fine, shape_.fine());
      if (!set_leaves(std::move(offsets))) return false;
    }
    result.spare = buffer<Code>(ctx_, keys_.size);
    if (shape_.fine_bits != 0) {
      std::swap(result.codes, result.spare);
      const buffer<Value> values = std::move(result.values);
      pass(moved, values.data(), buckets, fine, {result.offsets.data(), shape_.leaves()});
    }
    return true;
  }

  partitioned<Code, Value> result;

 private:
  void pass(key_span<Code> keys, const Value* values, segment_list from, even_bins<Code> classifier,
            segment_list to) {
    if (value_bytes<Value> != 0) result.values = buffer<Value>(ctx_, keys.size);
    const buffer<u64> cursors(ctx_, to.size);
    each_row(ctx_, to.size, start_cursor{to, cursors.data()});
    scatter(ctx_, keys, from, classifier, to.size / from.size, cursors.data(),
            move_rows<Code, Value>{result.codes.data(), values, result.values.data()});
  }

  context& ctx_;
  key_span<Code> keys_;
  const Value* values_;
  fan_out shape_;
};

}  // namespace

template <class Code, class Value>
std::optional<partitioned<Code, Value>> partition_evenly(context& ctx, key_span<Code> keys,
                                                         const Value* values,
                                                         equal_parts<u64> leaves) {
  const equal_parts<Code> parts(leaves);
  const fan_out shape(ctx, leaves.size());
  partitioner<Code, Value> job(ctx, keys, values, shape);
  // One count for both passes saves a read, and finds uneven keys before any has moved.
  if (shape.leaves() <= limits_of(ctx).narrow_bins) {
    const even_bins<Code> leaf_of(parts, 0, ~0U);
    if (!job.set_leaves(job.find_offsets(keys, {}, leaf_of, shape.leaves()))) return std::nullopt;
  }
  if (!job.move(even_bins<Code>(parts, shape.fine_bits, ~0U),
                even_bins<Code>(parts, 0, shape.fine() - 1))) {
    return std::nullopt;
  }
  ctx.note("even-partition");
  return std::move(job.result);
}

#define KVTOOL_INSTANTIATE(Code, Value)                              \
  template std::optional<partitioned<Code, Value>> partition_evenly( \
      context&, key_span<Code>, const Value*, equal_parts<u64>)
KVTOOL_INSTANTIATE(u32, no_value);
KVTOOL_INSTANTIATE(u32, u32);
KVTOOL_INSTANTIATE(u32, u64);
KVTOOL_INSTANTIATE(u64, no_value);
KVTOOL_INSTANTIATE(u64, u32);
KVTOOL_INSTANTIATE(u64, u64);
#undef KVTOOL_INSTANTIATE

}  // namespace kvtool::detail::gpu
