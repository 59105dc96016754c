// Uploads host columns, runs an operation on them, and downloads the result.
#include "cuda/cuda_engine.hpp"

#include <string>

#include "core/folds.hpp"
#include "cuda/host_call.cuh"
#include "cuda/operations.cuh"

namespace kvtool::detail::gpu {
namespace {

__global__ void canary_kernel() {}

/// Fails too when this build holds no code that the GPU can run.
cudaError_t gpu_status() {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, canary_kernel);
  cudaGetLastError();
  return status;
}

class cuda_engine final : public tuned_engine {
 public:
  cuda_engine(run_report* report, const tuning& thresholds)
      : report_(report), thresholds_(thresholds) {}

  column_table histogram(column_view keys, input_order order) override {
    host_call call(report_, thresholds_);
    buffer_sink distinct(call.ctx, keys.type());
    buffer_sink counts(call.ctx, dtype::i64);
    count_table table({distinct, counts}, keys.type());
    const std::size_t rows = call.run(gpu::histogram, call.upload(keys), order, table);
    return {call.download(distinct, rows), call.download(counts, rows)};
  }

  column dense_histogram(column_view keys, const dense_options& options) override {
    host_call call(report_, thresholds_);
    buffer_sink counts(call.ctx, dtype::i64);
    return call.download(counts,
                         call.run(gpu::dense_histogram, call.upload(keys), options, counts));
  }

  column expand(column_view values, column_view counts) override {
    host_call call(report_, thresholds_);
    buffer_sink out(call.ctx, values.type());
    return call.download(out, call.run(gpu::expand, call.upload(values), call.upload(counts), out));
  }

  column expand_by_key(table_view source, column_view rows, column_view fill) override {
    host_call call(report_, thresholds_);
    buffer_sink out(call.ctx, fill.type());
    return call.download(
        out, call.run(gpu::expand_by_key, call.upload(source), call.upload(rows), fill, out));
  }

  column_table reduce(table_view rows, reduce_op op, input_order order) override {
    host_call call(report_, thresholds_);
    buffer_sink keys(call.ctx, rows.keys.type());
    buffer_sink values(call.ctx, reduced_type(op, rows.values.type()));
    const std::size_t size =
        call.run(gpu::reduce, call.upload(rows), op, order, table_sink{keys, values});
    return {call.download(keys, size), call.download(values, size)};
  }

  column_table diff(table_view a, table_view b, const diff_options& options) override {
    host_call call(report_, thresholds_);
    buffer_sink keys(call.ctx, a.keys.type());
    buffer_sink values(call.ctx, difference_type(a.values.type(), b.values.type()));
    const std::size_t rows =
        call.run(gpu::diff, call.upload(a), call.upload(b), options, table_sink{keys, values});
    return {call.download(keys, rows), call.download(values, rows)};
  }

  column_table exact_sums(table_view rows) override {
    host_call call(report_, thresholds_);
    buffer_sink keys(call.ctx, rows.keys.type());
    buffer_sink words(call.ctx, dtype::u64);
    const std::size_t size = call.run(gpu::exact_sums, call.upload(rows), table_sink{keys, words});
    return {call.download(keys, size),
            call.download(words, size * exact_sum_words(rows.values.type()))};
  }

  column tokenize(std::string_view text, const token_options& options) override {
    host_call call(report_, thresholds_);
    const device_strings tokens = call.upload_tokens(text, options);
    return call.download(tokens.text, tokens.spans);
  }

  column_table count_tokens(std::string_view text, const token_options& options) override {
    host_call call(report_, thresholds_);
    return group(call, call.upload_tokens(text, options), &string_groups::counts);
  }

  column_table count_strings(column_view strings) override {
    host_call call(report_, thresholds_);
    return group(call, call.upload_strings(strings), &string_groups::counts);
  }

  column_table encode_strings(column_view strings) override {
    host_call call(report_, thresholds_);
    return group(call, call.upload_strings(strings), &string_groups::codes);
  }

 private:
  /// The distinct strings, and the numbers that `describe` gives.
  static column_table group(host_call& call, const device_strings& strings,
                            buffer<std::int64_t> (string_groups::*describe)() const) {
    const string_groups groups =
        call.run([&](context& ctx) { return string_groups(ctx, strings.text, strings.spans); });
    const buffer<std::int64_t> numbers = (groups.*describe)();
    return {call.download(strings.text, groups.distinct()),
            call.download({numbers.data(), numbers.size()})};
  }

  run_report* report_;
  tuning thresholds_;
};

}  // namespace
}  // namespace kvtool::detail::gpu

namespace kvtool {

bool built_with_cuda() { return true; }

std::optional<gpu_info> find_gpu() {
  using detail::gpu::check;
  if (detail::gpu::gpu_status() != cudaSuccess) return std::nullopt;
  int device = 0;
  cudaDeviceProp properties{};
  check(cudaGetDevice(&device));
  check(cudaGetDeviceProperties(&properties, device));
  gpu_info info{properties.name, "sm_" + std::to_string(properties.major * 10 + properties.minor)};
  check(cudaMemGetInfo(&info.free_bytes, &info.total_bytes));
  return info;
}

std::unique_ptr<detail::tuned_engine> detail::make_cuda_engine(run_report* report,
                                                               const tuning& thresholds) {
  const stage_timer timer(report, "start-gpu");
  if (const cudaError_t status = gpu::gpu_status(); status != cudaSuccess) {
    throw device_error(std::string("no usable GPU (") + cudaGetErrorString(status) +
                       "); use the cpu backend");
  }
  return std::make_unique<gpu::cuda_engine>(report, thresholds);
}

}  // namespace kvtool
