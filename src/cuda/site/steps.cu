// The steps between stages, and the one that ends a call that never waits.
#include "site/steps.hpp"

#include "cuda/site/gpu_site.cuh"

namespace kvtool::detail::gpu {
namespace {

template <class Step>
struct reporting_step {
  __device__ void operator()(u64 row) const { steps::take(work, row, faults); }

  Step work;
  outcome_ref faults;
};

struct write_status {
  __device__ void operator()(u64 /*only*/) const {
    async::status status{static_cast<std::int64_t>(rows()), 0, async::fault::none, wording};
    if (record != nullptr && record->fault.any()) {
      const fault_report first = record->first_fault();
      status.fault = first.kind;
      status.fault_row = static_cast<std::int64_t>(first.row);
      if (keys.bytes != nullptr && first.kind == (wording.has_bins ? async::fault::key_out_of_range
                                                                   : async::fault::overflow))
        status.detail.key = load_bits(keys.bytes + first.row * keys.stride, key_bytes, 0);
    } else if (rows() > capacity) {
      status.fault = async::fault::too_little_room;
      status.fault_row = static_cast<std::int64_t>(capacity);
    }
    *out = status;
  }

  row_count rows;
  u64 capacity;
  const outcome_ref::record* record;
  async::status* out;
  async::status::wording wording = {};
  strided<const std::byte> keys = {};
  u32 key_bytes = 0;
};

}  // namespace

void gpu_site::each_row(extent rows, const step& work, findings* found) {
  std::visit(
      [&]<class Step>(const Step& one) {
        gpu::each_row(ctx, count_of(rows), reporting_step<Step>{one, faults_of(found)});
      },
      work.work);
}

void gpu_site::leave_status(const findings* found, extent rows, std::size_t capacity,
                            const fault_context& names) {
  if (call_.status == nullptr) return;
  write_status write{
      count_of(rows), capacity,
      found != nullptr ? static_cast<const device_findings*>(found)->record.ref().device : nullptr,
      call_.status};
  write.wording.result_type = names.result;
  if (!names.keys.parts.empty()) {
    const key_part& leading = names.keys.parts.front();
    write.wording.key_type = leading.elements.type();
    write.wording.key_goes_on = !names.keys.is_one_column();
    write.keys = {leading.elements.bytes(), leading.stride};
    write.key_bytes = static_cast<u32>(size_of(leading.elements.type()));
  }
  if (const bin_rule* bins = names.bins) {
    write.wording.has_bins = true;
    write.wording.min_is_negative = bins->min < 0;
    write.wording.min = static_cast<u64>(bins->min);
    write.wording.bins = bins->bins;
  }
  gpu::each_row(ctx, 1, write);
}

}  // namespace kvtool::detail::gpu
