// Baseline: CUB's DeviceHistogram up to 256 bins, the most it keeps in shared memory. Beyond that,
// a sort of the bits that the bins need, upper_bound and adjacent difference.
#include <kvtool/dense_histogram.hpp>

#include <thrust/adjacent_difference.h>
#include <thrust/binary_search.h>
#include <cub/device/device_histogram.cuh>

#include <bit>

#include "cub_sorts.cuh"
#include "harness.cuh"

namespace kvtool::bench {
namespace {

void baseline(const array<u32>& keys, const array<count_type>& counts) {
  if (counts.size() <= 256) {
    // 32-bit counters are its fastest, and are enough for these sizes.
    const array<u32> narrow(counts.size());
    const auto bins = static_cast<u32>(counts.size());
    run_cub([&](char* scratch, std::size_t& bytes) {
      return cub::DeviceHistogram::HistogramEven(scratch, bytes, keys.begin(), narrow.begin(),
                                                 static_cast<int>(bins + 1), 0U, bins,
                                                 static_cast<int>(keys.size()), stream());
    });
    thrust::copy(nosync(), narrow.begin(), narrow.end(), counts.begin());
    return;
  }
  const array<u32> sorted(keys.size());
  const thrust::counting_iterator<u32> bins(0);
  cub_sort(keys.begin(), sorted.begin(), keys.size(),
           static_cast<int>(std::bit_width(counts.size() - 1)));
  thrust::upper_bound(nosync(), sorted.begin(), sorted.end(), bins,
                      bins + static_cast<std::ptrdiff_t>(counts.size()), counts.begin());
  thrust::adjacent_difference(nosync(), counts.begin(), counts.end(), counts.begin());
}

workload dense(const std::string& name, double target, u64 bins,
               data::shape form = data::shape::range) {
  return {name, target, [=](const settings& options) {
            const array<u32> keys(options.rows, key_from<u32>{{form, options.rows, bins}});
            // The normal shape spans twice its `distinct`.
            const array<count_type> expected(form == data::shape::normal ? 2 * bins : bins);
            const array<count_type> found(expected.size());
            measurement result =
                measure(options, {[&] { baseline(keys, expected); },
                                  [&] {
                                    kvtool::dense_histogram(policy(), keys.begin(), keys.end(),
                                                            found.begin(), found.end());
                                  },
                                  [&] { found.poison(); },
                                  [&] { return found.starts_like(expected, found.size()); }});
            result.input_bytes = keys.bytes();
            result.output_bytes = found.bytes();
            return result;
          }};
}

}  // namespace

void add_dense_histograms(catalogue& all) {
  all.headline.insert(all.headline.end(),
                      {dense("dense-256", 1.5, 256), dense("dense-64k", 6.5, 1 << 16),
                       dense("dense-16m", 2.8, 1 << 24)});
  for (const u64 bins : {1, 257, 172801, 1 << 25, (1 << 25) + 1, 1 << 28}) {
    all.sweep.push_back(dense("dense-" + std::to_string(bins) + "-bins", sweep_target, bins));
  }
  all.sweep.push_back(dense("dense-normal", sweep_target, 1 << 22, data::shape::normal));
}

}  // namespace kvtool::bench
