#include "grid_case.cuh"

#include <cuda_profiler_api.h>

#include <bit>
#include <chrono>
#include <cmath>

#include "data/shapes.hpp"
#include "recipes.cuh"

namespace kvtool::bench {
namespace {

constexpr double pi = 3.141592653589793;

/// A rank from 0, the k-th with weight k^-exponent, by rejection-inversion.
__device__ u64 zipf_rank(data::recipe source, u64 row, double exponent, u64 ranks) {
  const auto integral = [=](double x) { return pow(x, 1 - exponent) / (1 - exponent); };
  const auto last = static_cast<double>(ranks);
  const double low = integral(1.5) - 1;
  const double high = integral(last + 0.5);
  for (;; row += u64{1} << 40) {
    const double area = low + source.unit(row) * (high - low);
    const double rank = fmin(last, fmax(1.0, rint(pow(area * (1 - exponent), 1 / (1 - exponent)))));
    if (area >= integral(rank + 0.5) - pow(rank, -exponent)) return static_cast<u64>(rank) - 1;
  }
}

/// A fixed shuffle of the numbers below `limit`.
__device__ u64 scatter_below(u64 rank, u64 limit) {
  do {
    rank = data::recipe::spread(rank, 64 - __clzll(static_cast<long long>(limit)));
  } while (rank >= limit);
  return rank;
}

/// A sphere of radius r has points in about 5 pi r^2 cells, which is to be a quarter of the rows.
__device__ u64 cell_on_sphere(data::recipe source, u64 row) {
  const double radius = sqrt(static_cast<double>(source.rows) / (20 * pi));
  const double height = 2 * source.unit(row) - 1;
  const double angle = 2 * pi * source.unit(row, 1);
  const double ring = sqrt(1 - height * height);
  const auto cell = [=](double x) { return static_cast<u64>(radius * x + (1 << 20)); };
  return cell(ring * cos(angle)) << 42 | cell(ring * sin(angle)) << 21 | cell(height);
}

__device__ u64 key_of_shape(key_shape shape, data::recipe source, u64 row) {
  switch (shape) {
    case key_shape::ids: return data::recipe::spread(zipf_rank(source, row, 1.1, 1 << 25), 64);
    case key_shape::rows: return scatter_below(zipf_rank(source, row, 1.05, 10000000), 10000000);
    case key_shape::degrees: return source.word(row) & source.word(row, 1) & 0xFFFFFFU;
    case key_shape::cells: return cell_on_sphere(source, row);
    case key_shape::repeats: return data::recipe::spread(source.word(row) % (source.rows / 16), 64);
    case key_shape::words: return scatter_below(zipf_rank(source, row, 1.1, 50000), 50000);
    case key_shape::random:
    case key_shape::normal: break;
  }
  return source.word(row);
}

/// The median of `repeats` runs after one to warm up. `before` and `after` are not timed.
double median_us(int repeats, const std::function<void()>& work,
                 const std::function<void()>& before = {},
                 const std::function<void()>& after = {}) {
  using clock = std::chrono::steady_clock;
  std::vector<double> times;
  for (int run = 0; run <= repeats; ++run) {
    if (before) before();
    wait_for_stream();
    const auto start = clock::now();
    work();
    wait_for_stream();
    const std::chrono::duration<double, std::micro> time = clock::now() - start;
    if (run != 0) times.push_back(time.count());
    if (after) after();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

int repeats_for(std::size_t rows) {
  return rows <= 300000 ? 21 : rows <= 3000000 ? 11 : rows <= 30000000 ? 5 : 3;
}

}  // namespace

void draw_keys(key_shape shape, u64 seed, const array<i64>& keys) {
  const data::recipe source{.rows = keys.size(), .seed = seed};
  i64* out = keys.begin();
  for_each_row(keys.size(), [=] __device__(std::size_t row) {
    out[row] = static_cast<i64>(key_of_shape(shape, source, row));
  });
}

void draw_values(u64 seed, const array<float>& values) {
  const data::recipe source{.seed = seed};
  float* out = values.begin();
  for_each_row(values.size(), [=] __device__(std::size_t row) {
    out[row] = static_cast<float>(source.word(row, 3) >> 40) * 0x1p-24F;
  });
}

void draw_normal(const array<float>& values) {
  const data::recipe source{.form = data::shape::normal};
  float* out = values.begin();
  for_each_row(values.size(), [=] __device__(std::size_t row) {
    out[row] = static_cast<float>((floor(source.key_at<double>(row) * 0x1p20) + 0.5) * 0x1p-20);
  });
}

grid_case::grid_case(key_shape form, std::size_t size, const grid_settings& settings)
    : shape(form),
      rows(size),
      keys(size),
      values(size),
      counted(size),
      repeats_(settings.repeats != 0 ? settings.repeats : repeats_for(size)),
      profile_(settings.profile) {
  if (shape == key_shape::normal) {
    draw_normal(values);
    return;
  }
  draw_keys(shape, 1, keys);
  draw_values(1, values);
  counted.rows = sort_and_encode(keys, counted);
}

case_result grid_case::time(const match& sides) const {
  case_result result;
  if (profile_) {
    sides.kvtool();
    wait_for_stream();
    check(cudaProfilerStart());
    sides.kvtool();
    wait_for_stream();
    check(cudaProfilerStop());
    return result;
  }
  result.baseline_us = HUGE_VAL;
  for (const auto& baseline : sides.baselines)
    result.baseline_us = std::min(result.baseline_us, median_us(repeats_, baseline));
  result.kvtool_us = median_us(repeats_, sides.kvtool, sides.poison, [&] {
    if (!sides.agree()) result.failure = "the result is not the baseline's";
  });
  return result;
}

void with_case(key_shape shape, std::size_t rows, const grid_settings& settings,
               const std::function<void(const grid_case&)>& work) {
  work(grid_case(shape, rows, settings));
}

}  // namespace kvtool::bench
