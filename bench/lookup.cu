// Baseline: lower_bound in the sorted keys, then gather. Building the map is timed apart.
#include <kvtool/sorted_map.hpp>

#include <thrust/binary_search.h>
#include <thrust/equal.h>
#include <thrust/gather.h>

#include "harness.cuh"

namespace kvtool::bench {
namespace {

struct random_hit {
  __device__ u32 operator()(u64 row) const {
    return table.key_at<u32>(table.word(row, 3) % table.rows);
  }

  data::recipe table;
};

/// A value that follows from its key, so that the map's own rows are checked too.
struct value_of {
  __host__ __device__ u32 operator()(u32 key) const { return key * 3 + 1; }
};

measurement run(const settings& options, data::recipe table) {
  const array<u32> keys(table.rows, key_from<u32>{table});
  const array<u32> values(table.rows);
  thrust::transform(policy(), keys.begin(), keys.end(), values.begin(), value_of());
  const auto build = [&] { return sorted_map(policy(), keys.begin(), keys.end(), values.begin()); };
  const auto map = build();
  const array<u32> queries(options.rows, random_hit{table});
  const array<u32> expected(options.rows);
  const array<u32> found(options.rows);

  const auto baseline = [&] {
    const array<u32> places(queries.size());
    const u32* sorted = map.keys().begin().get();
    thrust::lower_bound(nosync(), sorted, sorted + map.size(), queries.begin(), queries.end(),
                        places.begin());
    thrust::gather(nosync(), places.begin(), places.end(), map.values().begin().get(),
                   expected.begin());
  };
  const auto agree = [&] {
    return found.starts_like(expected, found.size()) &&
           thrust::equal(policy(), found.begin(), found.end(),
                         thrust::make_transform_iterator(queries.begin(), value_of()));
  };
  measurement result =
      measure(options, {baseline, [&] { map.find(queries.begin(), queries.end(), found.begin()); },
                        [&] { found.poison(); }, agree});
  result.input_bytes = queries.bytes();
  result.output_bytes = found.bytes();
  if (!options.profile)
    result.peer_ms["kvtool_build"] = median_ms(options.repeats, [&] { (void)build(); });
  return result;
}

workload lookup(const std::string& name, double target, data::recipe table) {
  return {name, target, [=](const settings& options) { return run(options, table); }};
}

}  // namespace

void add_lookups(catalogue& all) {
  all.headline.push_back(lookup("lookup-1m", 6.5, {data::shape::unique, 1 << 20}));
  all.headline.push_back(lookup("lookup-64m", 5.5, {data::shape::unique, 1 << 26}));
  all.sweep.push_back(
      lookup("lookup-clustered", sweep_target, {data::shape::clustered, 1 << 20, 1 << 24}));
  all.sweep.push_back(lookup("lookup-skewed", sweep_target, {data::shape::sparse_bits, 1 << 22}));
}

}  // namespace kvtool::bench
