#include "ops/backends.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "base/parallel.hpp"
#include "base/sampling.hpp"
#include "columns/elements.hpp"
#include "columns/string_layout.hpp"
#include "columns/token_scanner.hpp"
#include "cpu/cpu_site.hpp"
#include "cuda/cuda_site.hpp"

namespace kvtool::detail {
namespace {

// Measured beside an H100 and an H200, with 16 Xeon cores. The GPU's own work is too small to
// matter.
constexpr double cpu_core_seconds_per_row = 19e-9;
constexpr double gpu_start_seconds = 0.4;
constexpr double gpu_call_seconds = 2e-4;
/// One thread copies 5 GB/s, and all together fill the link at 25.
constexpr double copy_core_seconds_per_byte = 2e-10;
constexpr double link_seconds_per_byte = 4e-11;
/// Counting a row directly costs the CPU this many times less than sorting it.
constexpr std::size_t counting_advantage = 6;
/// The input, two partition buffers and the largest result.
constexpr std::size_t gpu_bytes_per_input_byte = 7;

constexpr std::size_t gpu_bytes_per_string = 80;

std::atomic<bool> gpu_started{false};

work_estimate string_work(std::size_t strings, std::size_t bytes) {
  // A string takes about as long to sort as four numbers.
  return {4 * strings, bytes, gpu_bytes_per_string * strings};
}

bool gpu_has_room(work_estimate work) {
  const auto device = find_gpu();
  return device &&
         device->free_bytes >= work.bytes * gpu_bytes_per_input_byte + work.extra_device_bytes;
}

}  // namespace

std::size_t rows_to_order(column_view keys, std::size_t rows, input_order order) {
  constexpr std::size_t sample_size = 64;
  if (order == input_order::sorted || keys.empty()) return 0;
  const key_reader codes(keys);
  std::array<std::uint64_t, sample_size> sample{};
  for (std::size_t i = 0; i < sample_size; ++i)
    sample.at(i) = codes[sample_row(i, sample_size, keys.size())];
  const auto [low, high] = std::ranges::minmax(sample);
  if (std::ranges::is_sorted(sample)) return 0;
  return high - low < tuning().cpu_counters ? rows / counting_advantage : rows;
}

work_estimate text_work(std::string_view text, const token_options& options) {
  const token_scanner scanner{{text.data(), text.size()}, options};
  const std::size_t sample_size = std::min<std::size_t>(1024, scanner.blocks());
  std::size_t tokens = 0;
  for (std::size_t i = 0; i < sample_size; ++i)
    tokens += std::popcount(scanner.edges(sample_row(i, sample_size, scanner.blocks())).starts);
  return string_work(tokens * scanner.blocks() / sample_size, text.size());
}

work_estimate table_work(table_view rows, input_order order) {
  const std::size_t bytes = footprint(rows);
  if (is_text(rows.keys.type())) return string_work(rows.keys.size(), bytes);
  // A row with a value takes about three times as long to sort as a key alone.
  return {(rows.values.empty() ? 1 : 3) * rows_to_order(rows.keys, rows.keys.size(), order), bytes};
}

bool gpu_finishes_first(work_estimate work, double times) {
  const auto threads = static_cast<double>(most_threads());
  const double copy = static_cast<double>(work.bytes) *
                      std::max(link_seconds_per_byte, copy_core_seconds_per_byte / threads);
  // Reading a file to memory takes two thirds as long as reading it to the GPU.
  const double cpu = static_cast<double>(work.rows_to_order) * cpu_core_seconds_per_row / threads +
                     (work.is_unread ? copy * 2 / 3 : 0);
  const double gpu = gpu_call_seconds + copy;
  return times * cpu > times * gpu + (gpu_started ? 0 : gpu_start_seconds);
}

std::unique_ptr<site> choose_site(execution how, work_estimate work) {
  const bool on_gpu =
      how.where == backend::cuda ||
      (how.where == backend::automatic && gpu_finishes_first(work) && gpu_has_room(work));
  if (how.report != nullptr) how.report->ran_on = on_gpu ? backend::cuda : backend::cpu;
  const tuning thresholds = how.thresholds != nullptr ? *how.thresholds : tuning();
  if (!on_gpu) return make_cpu_site(how.report, thresholds);
  auto chosen = make_cuda_site(how.report, thresholds);
  gpu_started = true;
  return chosen;
}

}  // namespace kvtool::detail
