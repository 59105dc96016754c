// Uploads host columns, runs an operation on them, and downloads the result.
#include "cuda/cuda_engine.hpp"

#include <array>
#include <atomic>
#include <future>
#include <string>

#include "base/background.hpp"
#include "columns/folds.hpp"
#include "cuda/ops/waiting_calls.cuh"
#include "cuda/runtime/host_call.cuh"
#include "cuda/runtime/transfer.hpp"

namespace kvtool::detail::gpu {
namespace {

__global__ void canary_kernel() {}

/// Negative: whichever is current.
std::atomic<int> preferred_gpu{-1};

/// Fails too when this build holds no code that the GPU can run.
cudaError_t gpu_status() {
  int gpus = 0;
  if (preferred_gpu >= 0 && cudaGetDeviceCount(&gpus) == cudaSuccess && gpus != 0)
    cudaSetDevice(preferred_gpu % gpus);  // A failure shows in the next call.
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, canary_kernel);
  cudaGetLastError();
  return status;
}

/// Scratch memory for a result of keys and values.
class table_room {
  host_call& call_;
  buffer_sink key_column_;

 public:
  table_room(host_call& call, dtype key_type, dtype value_type)
      : call_(call),
        key_column_(call.ctx, key_type),
        keys(key_column_, key_type),
        values(call.ctx, value_type) {}

  keyed_sink sinks() { return {keys, values}; }
  column_table download(std::size_t rows) { return download(rows, rows); }
  column_table download(std::size_t key_rows, std::size_t value_rows) {
    return {call_.download(key_column_, key_rows), call_.download(values, value_rows)};
  }

  plain_key_sink keys;
  buffer_sink values;
};

class cuda_engine final : public tuned_engine {
 public:
  cuda_engine(run_report* report, const tuning& thresholds)
      : report_(report), thresholds_(thresholds) {}

  column_table histogram(column_view keys, input_order order) override {
    host_call call(report_, thresholds_);
    return count(call, call.upload(keys), order);
  }

  column_table inverse_index(column_view keys) override {
    host_call call(report_, thresholds_);
    table_room out(call, keys.type(), dtype::i64);
    const std::size_t rows = call.run(waiting::group, call.upload(keys), input_order::any,
                                      group_sinks{.keys = &out.keys, .inverse = {&out.values}});
    return out.download(rows, keys.size());
  }

  column_table first_occurrence(column_view keys) override {
    host_call call(report_, thresholds_);
    table_room out(call, keys.type(), dtype::i64);
    return out.download(call.run(waiting::group, call.upload(keys), input_order::any,
                                 group_sinks{.keys = &out.keys, .first_rows = {&out.values}}));
  }

  column_table top(column_view keys, std::size_t wanted, input_order order) override {
    host_call call(report_, thresholds_);
    table_room out(call, keys.type(), dtype::i64);
    return out.download(call.run(waiting::top, call.upload(keys), wanted, order, out.sinks()));
  }

  column dense_histogram(column_view keys, const dense_options& options) override {
    host_call call(report_, thresholds_);
    buffer_sink counts(call.ctx, dtype::i64);
    return call.download(
        counts, call.run(waiting::dense_histogram, call.upload(keys), nullptr, options, counts));
  }

  column expand(column_view values, column_view counts) override {
    host_call call(report_, thresholds_);
    buffer_sink out(call.ctx, values.type());
    return call.download(out,
                         call.run(waiting::expand, call.upload(values), call.upload(counts), out));
  }

  column expand_by_key(table_view source, column_view rows, column_view fill) override {
    host_call call(report_, thresholds_);
    buffer_sink out(call.ctx, fill.type());
    return call.download(
        out, call.run(waiting::lookup, call.upload(source), call.upload(rows), fill, out, nullptr));
  }

  column_table reduce(table_view rows, reduce_op op, input_order order) override {
    host_call call(report_, thresholds_);
    table_room out(call, rows.keys.type(), reduced_type(op, rows.values.type()));
    return out.download(call.run(waiting::reduce, upload_rows(call, rows), op, order, out.sinks()));
  }

  column_table diff(table_view a, table_view b, const diff_options& options) override {
    host_call call(report_, thresholds_);
    table_room out(call, a.keys.type(), difference_type(a.values.type(), b.values.type()));
    return out.download(
        call.run(waiting::diff, upload_rows(call, a), upload_rows(call, b), options, out.sinks()));
  }

  column_table exact_sums(table_view rows) override {
    host_call call(report_, thresholds_);
    table_room out(call, rows.keys.type(), dtype::i64);
    const std::size_t size = call.run(waiting::exact_sums, call.upload(rows), out.sinks());
    return out.download(size, size * exact_sum_words(rows.values.type()));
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

  /// The next batch is uploaded while this one is counted and consumed.
  void count_stored(const stored_column& keys, std::size_t batch_rows,
                    const batch_consumer& consume) override {
    host_call call(report_, thresholds_);
    const std::size_t width = size_of(keys.type);
    const auto rows_from = [&](u64 first) {
      return std::min<u64>(batch_rows, keys.rows - std::min(first, keys.rows));
    };
    const std::array<buffer<std::byte>, 2> slots{
        {{call.ctx, rows_from(0) * width}, {call.ctx, rows_from(batch_rows) * width}}};
    call.ctx.share();
    const auto slot_of = [&](u64 first) { return slots.at(first / batch_rows % 2).data(); };
    int device = 0;
    check(cudaGetDevice(&device));
    const auto fetch = [&](u64 first) {
      check(cudaSetDevice(device));
      upload({slot_of(first), rows_from(first) * width},
             [&](u64 offset, std::span<std::byte> bytes) {
               keys.read(first * width + offset, bytes);
             });
    };
    // One thread fetches them all, so that its team of readers lasts.
    background fetcher;
    std::future<void> arrival = fetcher.run([&] { fetch(0); });
    for (u64 first = 0; first < keys.rows; first += batch_rows) {
      {
        const stage_timer timer(report_, "upload");
        arrival.get();
      }
      arrival = fetcher.run([&fetch, next = first + batch_rows] { fetch(next); });
      consume(count(call, {keys.type, slot_of(first), rows_from(first)}, input_order::any),
              rows_from(first));
    }
  }

 private:
  static column_table count(host_call& call, column_view device_keys, input_order order) {
    table_room out(call, device_keys.type(), dtype::i64);
    return out.download(call.run(waiting::group, device_keys, order,
                                 group_sinks{.keys = &out.keys, .counts = {&out.values}}));
  }

  static keyed_rows upload_rows(host_call& call, table_view rows) {
    return {call.upload(rows.keys), call.upload(rows.values)};
  }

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

void detail::prefer_gpu(std::size_t number) { gpu::preferred_gpu = static_cast<int>(number); }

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
