// Baseline for sorted sides: merge_by_key with b negated, then reduce_by_key. For shuffled sides:
// concatenate, sort_by_key, reduce_by_key.
#include <kvtool/diff.hpp>

#include <thrust/merge.h>

#include <bit>

#include "cub_sorts.cuh"
#include "harness.cuh"

namespace kvtool::bench {
namespace {

struct sides {
  /// The rows of both together. Zero: the benchmark's default.
  std::size_t rows = 0;
  /// a has this many rows for each of b's.
  std::size_t imbalance = 1;
  /// The share of b's keys that a lacks.
  double one_sided = 0.05;
  /// Rows per key on each side.
  std::size_t copies = 1;
  bool sorted = true;
};

/// Row i of a side has the key numbered `first + shuffle(i) / copies`.
struct side_key {
  __device__ u32 operator()(u64 row) const {
    do {
      row = data::recipe::spread(row ^ salt, bits);
    } while (row >= rows);
    return static_cast<u32>(data::recipe::spread(first + row / copies, 32));
  }

  u64 rows;
  int bits;
  u64 salt;
  u64 first;
  u64 copies;
};

struct side {
  side(std::size_t rows, std::size_t first_key, const sides& form, u64 seed)
      : keys(rows,
             side_key{rows, static_cast<int>(std::bit_width(rows)), seed, first_key, form.copies}),
        values(rows, value_from{{.seed = seed}}) {
    if (!form.sorted) return;
    const array<u32> sorted(rows);
    cub_sort(keys.begin(), sorted.begin(), rows);
    thrust::copy(policy(), sorted.begin(), sorted.end(), keys.begin());
  }

  array<u32> keys;
  array<double> values;
};

std::size_t baseline(const side& a, const side& b, bool sorted, const array<u32>& keys_out,
                     const array<double>& values_out) {
  const array<u32> keys(keys_out.size());
  const array<double> values(keys.size());
  const auto negated = thrust::make_transform_iterator(b.values.begin(), thrust::negate<double>());
  if (sorted) {
    thrust::merge_by_key(nosync(), a.keys.begin(), a.keys.end(), b.keys.begin(), b.keys.end(),
                         a.values.begin(), negated, keys.begin(), values.begin());
  } else {
    thrust::copy(nosync(), b.keys.begin(), b.keys.end(),
                 thrust::copy(nosync(), a.keys.begin(), a.keys.end(), keys_out.begin()));
    thrust::copy_n(nosync(), negated, b.values.size(),
                   thrust::copy(nosync(), a.values.begin(), a.values.end(), values_out.begin()));
    cub_sort_pairs(keys_out.begin(), keys.begin(), values_out.begin(), values.begin(), keys.size());
  }
  return thrust::reduce_by_key(nosync(), keys.begin(), keys.end(), values.begin(), keys_out.begin(),
                               values_out.begin())
             .first -
         keys_out.begin();
}

measurement run(const settings& options, const sides& form) {
  const std::size_t rows = form.rows != 0 ? form.rows : options.rows;
  const std::size_t b_rows = rows / (form.imbalance + 1);
  const auto shared = static_cast<std::size_t>(static_cast<double>(b_rows) * (1 - form.one_sided));
  const side a(rows - b_rows, 0, form, 1);
  const side b(b_rows, (rows - b_rows - shared) / form.copies, form, 2);
  keyed_rows<u32, double> expected(rows);
  // The baseline rounds after each of a key's additions. With one row a side there is no slack.
  const auto copies = static_cast<double>(form.copies);
  const close_to close{(copies - 1) * copies * 1000 * 0x1p-50};

  measurement result = measure_table(
      options, expected,
      [&] { return baseline(a, b, form.sorted, expected.keys, expected.values); },
      [&](u32* keys, double* values) {
        return kvtool::diff(policy(), a.keys.begin(), a.keys.end(), a.values.begin(),
                            b.keys.begin(), b.keys.end(), b.values.begin(), keys, values,
                            {.order = form.sorted ? input_order::sorted : input_order::any});
      },
      close);
  result.input_bytes = rows * (sizeof(u32) + sizeof(double));
  return result;
}

workload difference(const std::string& name, double target, sides form) {
  return {name, target, [=](const settings& options) { return run(options, form); }};
}

}  // namespace

void add_differences(catalogue& all) {
  all.headline.push_back(difference("diff-sorted", 1.75, {}));
  all.headline.push_back(difference("diff-shuffled", 1.6, {.sorted = false}));
  for (const bool sorted : {true, false}) {
    const auto add = [&](const std::string& name, sides form) {
      form.sorted = sorted;
      all.sweep.push_back(
          difference((sorted ? "diff-sorted-" : "diff-shuffled-") + name, sweep_target, form));
    };
    add("disjoint", {.one_sided = 1});
    add("1000-to-1", {.imbalance = 1000});
    for (const std::size_t copies : {2, 16, 100, 1000, 1 << 26}) {
      add(std::to_string(copies) + "-copies", {.copies = copies});
    }
    for (int power = 10; power <= 26; power += 4) {
      add("rows-2^" + std::to_string(power), {.rows = std::size_t{1} << power});
    }
  }
}

}  // namespace kvtool::bench
