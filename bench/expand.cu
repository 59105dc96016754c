// Baseline: the faster of CUB's batched copy from constant iterators, and the recipe of scans.
#include <kvtool/expand.hpp>

#include "expansions.cuh"
#include "harness.cuh"

namespace kvtool::bench {
namespace {

struct count_pattern {
  __device__ u32 operator()(u64 row) const {
    if (row == recipe.rows / 2 && giant != 0) return giant;
    return recipe.word(row, 1) % one_in == 0 ? recipe.value_at<u32>(row, largest) : 0;
  }

  data::recipe recipe;
  u32 largest;
  /// Only one count in this many is drawn; the rest are zero.
  u32 one_in;
  /// If not zero, the middle count.
  u32 giant;
};

measurement run(const settings& options, count_pattern pattern) {
  const array<u32> keys(pattern.recipe.rows, key_from<u32>{pattern.recipe});
  const array<u32> counts(keys.size(), pattern);
  const array<u32> expected(thrust::reduce(policy(), counts.begin(), counts.end(), u64{0}));
  const array<u32> found(expected.size());
  u32* end = nullptr;
  measurement result = measure(
      options,
      {[&] { expand_by_batched_copy(keys.begin(), counts.begin(), keys.size(), expected.begin()); },
       [&] {
         end = kvtool::expand(policy(), keys.begin(), keys.end(), counts.begin(), found.begin());
       },
       [&] { found.poison(); },
       [&] { return end == found.end() && found.starts_like(expected, found.size()); }});
  result.input_bytes = keys.bytes() + counts.bytes();
  result.output_bytes = found.bytes();
  if (!options.profile) {
    result.peer_ms["scans"] = median_ms(options.repeats, [&] {
      expand_by_scans(keys.begin(), counts.begin(), keys.size(), found.begin());
    });
    result.verified = result.verified && found.starts_like(expected, found.size());
    result.baseline_ms = std::min(result.baseline_ms, result.peer_ms["scans"]);
  }
  return result;
}

/// About `rows` rows come out, or the benchmark's default number.
workload expansion(const std::string& name, double target, u32 largest, u32 one_in = 1,
                   bool half_in_one = false, std::size_t rows = 0) {
  return {name, target, [=](const settings& options) {
            const std::size_t drawn = (rows != 0 ? rows : options.rows) / (half_in_one ? 2 : 1);
            return run(options, {{data::shape::uniform, drawn * 2 * one_in / largest + 1},
                                 largest,
                                 one_in,
                                 half_in_one ? static_cast<u32>(drawn) : 0});
          }};
}

}  // namespace

void add_expansions(catalogue& all) {
  all.headline.insert(all.headline.end(),
                      {expansion("expand-1", 2.8, 2), expansion("expand-16", 1.75, 32),
                       expansion("expand-4096", 1.03, 8192)});
  all.sweep.push_back(expansion("expand-one-holds-half", sweep_target, 32, 1, true));
  all.sweep.push_back(expansion("expand-mostly-zero", sweep_target, 200, 100));
  for (int power = 10; power <= 30; power += 4) {
    all.sweep.push_back(expansion("expand-rows-2^" + std::to_string(power), sweep_target, 32, 1,
                                  false, std::size_t{1} << power));
  }
}

}  // namespace kvtool::bench
