// The other everyday calls, each against one recipe of CUB or Thrust.
#include <kvtool/binned.hpp>
#include <kvtool/expand.hpp>
#include <kvtool/histogram.hpp>
#include <kvtool/unique.hpp>

#include <thrust/iterator/zip_iterator.h>

#include <array>
#include <optional>

#include "expansions.cuh"
#include "grid_case.cuh"
#include "policy.cuh"
#include "recipes.cuh"
#include "vector_recipe.cuh"

namespace kvtool::bench {
namespace {

/// `call(keys, values)` fills kvtool's table, and returns the ends of what it wrote.
template <class Value, class Key, class Expected, class Call>
case_result time_table(const grid_case& data, const keyed_rows<Key, Expected>& expected,
                       const std::function<void()>& baseline, Call call) {
  keyed_rows<Key, Value> found(expected.keys.size());
  return data.time({{baseline},
                    [&] {
                      found.rows =
                          call(found.keys.begin(), found.values.begin()).first - found.keys.begin();
                    },
                    [&] { found.poison(expected.rows); },
                    [&] { return found.equals(expected); }});
}

struct low_half {
  __device__ i32 operator()(std::size_t row) const { return static_cast<i32>(keys[row]); }

  const i64* keys;
};

case_result narrow_counts_job(const grid_case& data) {
  const array<i32> keys(data.rows, low_half{data.keys.begin()});
  keyed_rows<i32, i64> expected(data.rows);
  return time_table<i64>(
      data, expected, [&] { expected.rows = sort_and_encode(keys, expected); },
      [&](i32* distinct, i64* counts) {
        return kvtool::histogram(policy(), keys.begin(), keys.end(), distinct, counts);
      });
}

case_result top_job(const grid_case& data) {
  constexpr std::size_t wanted = 100;
  keyed_rows<i64, i64> expected(wanted);
  return time_table<i64>(
      data, expected, [&] { expected.rows = count_and_rank(data.keys, expected); },
      [&](i64* keys, i64* counts) {
        return kvtool::top(policy(), data.keys.begin(), data.keys.end(), wanted, keys, counts);
      });
}

struct is_half_of {
  __device__ bool operator()(i32 half, i64 packed) const {
    return half == static_cast<i32>(packed >> shift);
  }

  int shift;
};

case_result pairs_job(const grid_case& data) {
  const array<i64> other(data.rows);
  draw_keys(data.shape, 2, other);
  const array<i32> sources(data.rows, low_half{data.keys.begin()});
  const array<i32> targets(data.rows, low_half{other.begin()});
  const auto edges = thrust::make_zip_iterator(sources.begin(), targets.begin());
  keyed_rows<i64, i64> expected(data.rows);
  keyed_rows<i32, i32> found(data.rows);
  const array<i64> counts(data.rows);
  return data.time({{[&] { expected.rows = pack_and_count(sources, targets, expected); }},
                    [&] {
                      const auto out =
                          thrust::make_zip_iterator(found.keys.begin(), found.values.begin());
                      found.rows = kvtool::histogram(policy(), edges,
                                                     edges + static_cast<std::ptrdiff_t>(data.rows),
                                                     out, counts.begin())
                                       .first -
                                   out;
                    },
                    [&] {
                      found.poison();
                      counts.poison();
                    },
                    [&] {
                      return found.rows == expected.rows &&
                             found.keys.starts_like(expected.keys, found.rows, is_half_of{32}) &&
                             found.values.starts_like(expected.keys, found.rows, is_half_of{0}) &&
                             counts.starts_like(expected.values, found.rows);
                    }});
}

case_result look_up_job(const grid_case& data) {
  const keyed_rows<i64, i64>& table = data.counted;
  const array<i64> expected(data.rows);
  const array<i64> found(data.rows);
  return data.time({{[&] { search_and_gather(table, data.keys, expected); }},
                    [&] {
                      kvtool::expand_by_key(policy(), table.keys.begin(),
                                            table.keys.begin() + table.rows, table.values.begin(),
                                            data.keys.begin(), data.keys.end(), found.begin());
                    },
                    [&] { found.poison(); },
                    [&] { return found.starts_like(expected, data.rows); }});
}

case_result expansion_job(const grid_case& data) {
  i64* keys = data.counted.keys.begin();
  i64* counts = data.counted.values.begin();
  const std::size_t runs = data.counted.rows;
  const array<i64> copied(data.rows);
  const array<i64> gathered(data.rows);
  const array<i64> found(data.rows);
  i64* end = nullptr;
  return data.time(
      {{[&] { expand_by_batched_copy(keys, counts, runs, copied.begin()); },
        [&] { expand_by_scans(keys, counts, runs, gathered.begin()); }},
       [&] { end = kvtool::expand(policy(), keys, keys + runs, counts, found.begin()); },
       [&] { found.poison(); },
       [&] {
         return end == found.end() && found.starts_like(copied, data.rows) &&
                found.starts_like(gathered, data.rows);
       }});
}

struct remainder_of {
  __device__ i64 operator()(std::size_t row) const {
    return static_cast<i64>(static_cast<u64>(keys[row]) % bins);
  }

  const i64* keys;
  u64 bins;
};

template <std::size_t Bins>
case_result weighted_job(const grid_case& data) {
  const array<i64> keys(data.rows, remainder_of{data.keys.begin(), Bins});
  const array<double> exact(Bins);
  const array<float> rounded(Bins);
  const array<double> found(Bins);
  bincount(keys, data.values, exact);
  return data.time({{[&] { bincount(keys, data.values, rounded); }},
                    [&] {
                      kvtool::weighted_histogram(policy(), keys.begin(), keys.end(),
                                                 data.values.begin(), found.begin(), found.end());
                    },
                    [&] { found.poison(); },
                    [&] { return found.starts_like(exact, Bins); }});
}

case_result binned_job(const grid_case& data) {
  const equal_bins range{.low = -4, .high = 4, .bins = 256, .drop_outside = true};
  const array<i32> expected(range.bins);
  const array<i64> found(range.bins);
  return data.time({{[&] { histogram_even(data.values, -4, 4, expected); }},
                    [&] {
                      kvtool::binned_histogram(policy(), data.values.begin(), data.values.end(),
                                               found.begin(), range);
                    },
                    [&] { found.poison(); },
                    [&] { return found.starts_like(expected, range.bins); }});
}

/// Each side frees its last result inside the time, as a loop that calls it would.
case_result container_job(const grid_case& data) {
  const array<i32> narrow(data.rows, low_half{data.keys.begin()});
  wait_for_stream();
  const thrust::device_vector<i32> keys(thrust::device_pointer_cast(narrow.begin()),
                                        thrust::device_pointer_cast(narrow.end()));
  std::optional<counted_vectors> expected;
  std::optional<decltype(kvtool::histogram(keys))> found;
  return data.time(
      {{[&] {
         expected.reset();
         expected = sort_and_reduce_by_key(keys);
       }},
       [&] {
         found.reset();
         found = kvtool::histogram(keys);
       },
       [&] {
         if (!found) return;
         check(cudaMemsetAsync(found->values.data().get(), 0xA5, found->values.size() * sizeof(i64),
                               stream()));
       },
       [&] {
         const std::size_t rows = expected->keys.size();
         return found->keys.size() == rows && found->values.size() == rows &&
                same_rows(found->keys.data().get(), expected->keys.data().get(), rows) &&
                same_rows(found->values.data().get(), expected->counts.data().get(), rows);
       }});
}

/// The targets at 10^4 to 10^8 rows.
std::map<std::size_t, double> by_decade(const std::array<double, 5>& ratios) {
  std::map<std::size_t, double> targets;
  std::size_t rows = 1000;
  for (const double ratio : ratios) targets[rows *= 10] = ratio;
  return targets;
}

}  // namespace

std::vector<grid_job> everyday_jobs() {
  const std::vector<key_shape> all = every_shape();
  const std::vector<key_shape> narrow{key_shape::rows, key_shape::degrees, key_shape::words};
  const std::vector<key_shape> degrees{key_shape::degrees};
  const std::vector<key_shape> normal{key_shape::normal};
  const auto weighted = by_decade({1.5, 1.5, 1.5, 2, 3});
  return {
      {"counts-i32", "Counts of i32", narrow, by_decade({1.8, 1.7, 1.4, 1.6, 2.2}),
       narrow_counts_job},
      {"top", "Top 100", all, by_decade({3, 2.7, 2, 2, 2.6}), top_job},
      {"pairs", "Counts of i32 pairs", degrees, by_decade({2.5, 2.2, 1.6, 1.4, 1.4}), pairs_job},
      {"lookup", "Look-up in a sorted table", all, by_decade({1, 1, 1.5, 3, 4}), look_up_job},
      {"expand", "Expansion", all, by_decade({1, 1, 1.3, 1.5, 1.5}), expansion_job},
      {"weighted-256", "Weighted, 256 bins", all, weighted, weighted_job<256>},
      {"weighted-50000", "Weighted, 50,000 bins", all, weighted, weighted_job<50000>},
      {"binned", "256 bins of f32", normal, by_decade({0.9, 0.9, 0.9, 0.9, 0.9}), binned_job, 0.9},
      {"container", "Counts of a device_vector", all, by_decade({1.5, 1.5, 1.5, 2, 3}),
       container_job}};
}

}  // namespace kvtool::bench
