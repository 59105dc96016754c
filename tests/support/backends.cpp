#include "support/backends.hpp"

#include <omp.h>

#include "cpu/cpu_site.hpp"
#include "cuda/cuda_site.hpp"

namespace kvtool::test {

bool has_gpu() {
  static const bool found = find_gpu().has_value();
  return found;
}

detail::tuning eager_thresholds() {
  return {.probe_rows = 0,
          .thorough_rows = 0,
          .merged_rows = 0,
          .indexed_queries = 0,
          .dictionary_rows = 0,
          .even_rows = 0,
          .presence_rows = 0};
}

detail::tuning cramped_thresholds() {
  detail::tuning cramped = eager_thresholds();
  cramped.narrow_bins = 64;
  cramped.wide_bins = 8192;
  cramped.spare_spill_rows = 16;
  cramped.dictionary_keys = 100;
  cramped.leaf_rows = 300;
  cramped.tile_rows = 200;
  cramped.pass_buckets = 40;
  cramped.one_pass_leaves = 4;
  return cramped;
}

#if !defined(KVTOOL_TEST_CUDA)
std::unique_ptr<detail::engine> make_thrust_cuda_engine() { return detail::make_cuda_engine(); }
#endif

std::vector<backend_case> all_backends() {
  const auto cuda = [](const char* name, const detail::tuning& thresholds) {
    return backend_case{name, true, [=](run_report* report) {
                          return detail::make_cuda_engine(report, thresholds);
                        }};
  };
  detail::tuning smallest_gpu = eager_thresholds();
  smallest_gpu.shared_bytes = std::size_t{64} << 10;
  detail::tuning partition_only = eager_thresholds();
  partition_only.narrow_bins = 0;
  partition_only.wide_bins = 0;
  partition_only.dictionary_rows = detail::unlimited;
  partition_only.one_pass_leaves = 2;
  partition_only.passes = 3;
  partition_only.presence_rows = detail::unlimited;
  detail::tuning two_passes;
  two_passes.passes = 2;
  two_passes.shared_bytes = smallest_gpu.shared_bytes;

  return {
      {"cpu", false, [](run_report* report) { return detail::make_cpu_engine(report); }},
      {"cpu_threaded", false,
       [](run_report* report) {
         omp_set_num_threads(3);
         return detail::make_cpu_engine(report, {.parallel_rows = 2, .cpu_counters = 100});
       }},
      {"thrust_openmp", false, [](run_report*) { return make_thrust_openmp_engine(); }},
      {"thrust_cuda", true, [](run_report*) { return make_thrust_cuda_engine(); }},
      cuda("cuda", {}),
      cuda("cuda_eager", eager_thresholds()),
      cuda("cuda_smallest", smallest_gpu),
      cuda("cuda_cramped", cramped_thresholds()),
      cuda("cuda_partition", partition_only),
      cuda("cuda_two_passes", two_passes),
  };
}

std::vector<backend_case> tuned_backends() {
  std::vector<backend_case> all = all_backends();
  std::erase_if(all, [](const backend_case& each) { return each.name.starts_with("thrust"); });
  return all;
}

}  // namespace kvtool::test
