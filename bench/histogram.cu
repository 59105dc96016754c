// Baseline: CUB's radix sort, then its run-length encode.
#include <kvtool/histogram.hpp>

#include <bit>

#include "base/tuning.hpp"
#include "cub_sorts.cuh"
#include "harness.cuh"
#include "recipes.cuh"

namespace kvtool::bench {
namespace {

using data::shape;

enum class preparation : std::uint8_t { none, sort, sort_and_tell };

template <class Key>
measurement run(const settings& options, data::recipe recipe, preparation prepare,
                bool with_peers) {
  if (recipe.rows == 0) recipe.rows = options.rows;
  const std::size_t rows = recipe.rows;
  const array<Key> keys(rows, key_from<Key>{recipe});
  if (prepare != preparation::none) {
    const array<Key> shuffled(rows, key_from<Key>{recipe});
    cub_sort(shuffled.begin(), keys.begin(), rows);
  }
  const bool told = prepare == preparation::sort_and_tell;
  keyed_rows<Key, count_type> expected(rows);

  const auto sort_and_encode = [&](int end_bit) {
    const array<Key> sorted(told ? 0 : rows);
    if (!told) cub_sort(keys.begin(), sorted.begin(), rows, end_bit);
    return encode_runs((told ? keys : sorted).begin(), rows, expected);
  };
  measurement result = measure_table(
      options, expected, [&] { return sort_and_encode(8 * sizeof(Key)); },
      [&](Key* distinct, count_type* counts) {
        return kvtool::histogram(policy(), keys.begin(), keys.end(), distinct, counts,
                                 told ? input_order::sorted : input_order::any);
      });
  result.input_bytes = keys.bytes();
  if constexpr (std::is_integral_v<Key>) {
    if (with_peers && !told && !options.profile) {
      const auto end_bit =
          static_cast<int>(std::bit_width(expected.keys.read(expected.rows - 1) | 1U));
      result.peer_ms["cub_true_bits"] =
          median_ms(options.repeats, [&] { sort_and_encode(end_bit); });
    }
  }
  return result;
}

template <class Key>
workload headline(const char* name, double target, shape form, u64 distinct = 0,
                  preparation prepare = preparation::none) {
  return {name, target, [=](const settings& options) {
            return run<Key>(options, {form, 0, distinct}, prepare, true);
          }};
}

template <class Key>
void add_sweep(catalogue& all, const std::string& type) {
  const auto add = [&](const std::string& name, data::recipe recipe) {
    all.sweep.push_back({"hist-" + type + "-" + name, sweep_target, [=](const settings& options) {
                           return run<Key>(options, recipe, preparation::none, false);
                         }});
  };
  for (int power = 10; power <= 30; power += 2) {
    const u64 rows = u64{1} << power;
    add("rows-2^" + std::to_string(power), {shape::uniform, rows});
    if (power < 30) add("rows-" + std::to_string(rows / 3 * 7), {shape::uniform, rows / 3 * 7});
  }
  for (int power = 0; power <= 28; ++power) {
    add("distinct-2^" + std::to_string(power), {shape::scattered, 0, u64{1} << power});
  }

  // One past each threshold of the planner, on the kind of data that it is for. The limits that
  // follow from shared memory are those of an H100.
  const detail::tuning thresholds;
  add("past-one-pass", {shape::uniform, 320 * 3840 + 1});
  const std::size_t probed = thresholds.probe_rows;
  for (const auto& [name, rows] :
       std::map<std::string, std::size_t>{{"probe", probed},
                                          {"dictionary", thresholds.dictionary_rows},
                                          {"thorough", thresholds.thorough_rows}}) {
    add("past-" + name + "-even", {shape::uniform, rows + 1});
    add("past-" + name + "-uneven", {shape::sparse_bits, rows + 1});
    add("past-" + name + "-few", {shape::scattered, rows + 1, 1000});
    add("past-" + name + "-zipf", {shape::zipf, rows + 1, 1 << 24});
  }
  add("past-dictionary-keys", {shape::scattered, 0, 14401});
  for (const u64 bins : {57600, 172798, (1 << 25) + 1}) {
    add("past-" + std::to_string(bins - 1) + "-bins", {shape::range, 0, bins});
  }

  for (const data::shape_info& info : data::shapes) {
    if (info.id < shape::descending && info.id != shape::normal) continue;
    add(std::string(info.name) + "-1k", {info.id, 0, 1024});
    add(std::string(info.name) + "-16m", {info.id, 0, 1 << 24});
  }
}

}  // namespace

void add_histograms(catalogue& all) {
  all.headline.insert(
      all.headline.end(),
      {headline<u32>("hist-u32-range-1k", 14, shape::range, 1024),
       headline<u32>("hist-u32-range-1m", 4.8, shape::range, 1 << 20),
       headline<u32>("hist-u32-uniform", 1.9, shape::uniform),
       headline<u32>("hist-u32-zipf", 2.3, shape::zipf, 1 << 24),
       headline<u32>("hist-u32-equal", 13.5, shape::equal),
       headline<u32>("hist-u32-sorted", 2.3, shape::scattered, 1 << 20, preparation::sort_and_tell),
       headline<u32>("hist-u32-sorted-untold", sweep_target, shape::scattered, 1 << 20,
                     preparation::sort),
       headline<float>("hist-f32-normal", 1.6, shape::normal),
       headline<u64>("hist-u64-few", 16, shape::scattered, 1024),
       headline<u64>("hist-u64-1m", 2.7, shape::scattered, 1 << 20),
       headline<u64>("hist-u64-uniform", 2.5, shape::uniform),
       headline<u64>("hist-u64-sparse-bits", 1.6, shape::sparse_bits)});
  add_sweep<u32>(all, "u32");
  add_sweep<u64>(all, "u64");
}

}  // namespace kvtool::bench
