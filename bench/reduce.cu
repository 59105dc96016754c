// Baseline: CUB's SortPairs, then ReduceByKey.
#include <kvtool/reduce.hpp>

#include <cub/device/device_reduce.cuh>

#include "cub_sorts.cuh"
#include "harness.cuh"

namespace kvtool::bench {
namespace {

measurement run(const settings& options, u64 distinct) {
  const std::size_t rows = options.rows;
  const data::recipe recipe{data::shape::scattered, rows, distinct};
  const array<u32> keys(rows, key_from<u32>{recipe});
  const array<double> values(rows, value_from{recipe});
  keyed_rows<u32, double> expected(distinct);
  // The baseline rounds at each addition. This allows it 2^-40 of a typical sum.
  const close_to close{(static_cast<double>(rows) / static_cast<double>(distinct) + 1) * 1000 *
                       0x1p-40};

  const auto baseline = [&] {
    const array<u32> sorted_keys(rows);
    const array<double> sorted_values(rows);
    const array<int> runs(1);
    cub_sort_pairs(keys.begin(), sorted_keys.begin(), values.begin(), sorted_values.begin(), rows);
    run_cub([&](char* scratch, std::size_t& bytes) {
      return cub::DeviceReduce::ReduceByKey(
          scratch, bytes, sorted_keys.begin(), expected.keys.begin(), sorted_values.begin(),
          expected.values.begin(), runs.begin(), thrust::plus<double>(), static_cast<int>(rows),
          stream());
    });
    return static_cast<std::size_t>(runs.read(0));
  };
  const auto ours = [&](u32* distinct_keys, double* sums) {
    return kvtool::reduce(policy(), keys.begin(), keys.end(), values.begin(), distinct_keys, sums,
                          kvtool::sum);
  };
  measurement result = measure_table(options, expected, baseline, ours, close);
  result.input_bytes = keys.bytes() + values.bytes();
  return result;
}

workload summation(const std::string& name, double target, u64 distinct) {
  return {name, target, [=](const settings& options) { return run(options, distinct); }};
}

}  // namespace

void add_reductions(catalogue& all) {
  all.headline.push_back(summation("reduce-sum-1k", 4.5, 1024));
  all.headline.push_back(summation("reduce-sum-1m", 1.6, 1 << 20));
  for (int power = 0; power <= 28; power += 4) {
    all.sweep.push_back(
        summation("reduce-distinct-2^" + std::to_string(power), sweep_target, u64{1} << power));
  }
}

}  // namespace kvtool::bench
