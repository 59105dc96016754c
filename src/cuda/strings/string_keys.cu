// Strings that lie on the device already.
#include <kvtool/detail/rules/string_key.hpp>

#include "cuda/site/gpu_site.cuh"

namespace kvtool::detail {
namespace gpu {
namespace {

struct span_of_key {
  __device__ void operator()(u64 row) const {
    spans[row] = {reinterpret_cast<u64>(keys[row].chars), keys[row].size};
  }

  const string_key* keys;
  string_span* spans;
};

}  // namespace
}  // namespace gpu

void rank_strings(site& gpu, const string_key* keys, std::size_t rows, std::int64_t* ranks) {
  if (rows == 0) return;
  gpu::context& ctx = static_cast<gpu::gpu_site&>(gpu).ctx;
  gpu::buffer<string_span> spans(ctx, rows);
  gpu::each_row(ctx, rows, gpu::span_of_key{keys, spans.data()});
  // The rounds read whole words, past a string's end too, which only a copy of our own allows.
  const gpu::packed_strings own = gpu::pack_strings(ctx, {nullptr, 0}, spans);
  spans = gpu::spans_of(ctx, own.offsets.data(), rows);
  const auto codes = gpu::string_groups(ctx, {own.chars.data(), own.size}, spans).codes();
  ctx.copy(ranks, codes.data(), rows);
  ctx.wait();
}

}  // namespace kvtool::detail
