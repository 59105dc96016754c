#include "harness.cuh"

#include <cuda_profiler_api.h>

#include <algorithm>
#include <chrono>

namespace kvtool::bench {
namespace {

class event {
 public:
  event() { check(cudaEventCreate(&handle_)); }
  event(const event&) = delete;
  event& operator=(const event&) = delete;
  ~event() { cudaEventDestroy(handle_); }

  void record() const { check(cudaEventRecord(handle_, stream())); }
  [[nodiscard]] double ms_since(const event& start) const {
    float ms = 0;
    check(cudaEventSynchronize(handle_));
    check(cudaEventElapsedTime(&ms, start.handle_, handle_));
    return ms;
  }

 private:
  cudaEvent_t handle_ = nullptr;
};

}  // namespace

double median_ms(int repeats, const std::function<void()>& work,
                 const std::function<void()>& before, const std::function<void()>& after) {
  const event start;
  const event stop;
  std::vector<double> times;
  for (int run = 0; run <= repeats; ++run) {
    if (before) before();
    wait_for_stream();
    start.record();
    work();
    stop.record();
    const double ms = stop.ms_since(start);
    if (run != 0) times.push_back(ms);
    if (after) after();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

measurement measure(const settings& options, const contest& sides) {
  measurement result;
  if (options.profile) {
    check(cudaProfilerStart());
    sides.kvtool();
    check(cudaProfilerStop());
    return result;
  }
  // For a while after memory is freed and allocated, everything runs slower.
  constexpr std::chrono::milliseconds settling_time(60);
  const auto start = std::chrono::steady_clock::now();
  while (std::chrono::steady_clock::now() - start < settling_time) {
    sides.baseline();
    wait_for_stream();
  }
  result.baseline_ms = median_ms(options.repeats, sides.baseline);
  result.scratch_bytes = pool::instance().peak_during(sides.kvtool);
  result.verified = true;
  result.kvtool_ms = median_ms(options.repeats, sides.kvtool, sides.poison,
                               [&] { result.verified = sides.agree() && result.verified; });
  return result;
}

double copy_bytes_per_ms() {
  const array<u64> from(std::size_t{1} << 27, key_from<u64>{});
  const array<u64> to(from.size());
  const double ms = median_ms(7, [&] {
    check(cudaMemcpyAsync(to.begin(), from.begin(), from.bytes(), cudaMemcpyDeviceToDevice,
                          stream()));
  });
  return 2 * static_cast<double>(from.bytes()) / ms;
}

}  // namespace kvtool::bench
