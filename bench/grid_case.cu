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

/// Three 16-bit coordinates. A Gaussian blob whose centre has 6.5 points a cell has two in the
/// mean.
__device__ u64 z_order_in_blob(data::recipe source, u64 row) {
  constexpr u64 blobs = 30;
  const double width = cbrt(static_cast<double>(source.rows) / blobs / 6.5) / sqrt(2 * pi);
  const u64 blob = source.word(row, 2) % blobs;
  u64 code = 0;
  for (u64 axis = 0; axis < 3; ++axis) {
    const u64 draw = 3 * row + axis;
    const double offset = sqrt(-2 * log(1 - source.unit(draw))) * cospi(2 * source.unit(draw, 1));
    const auto place =
        static_cast<u64>(1024 + 63488 * source.unit(3 * blob + axis, 3) + width * offset);
    for (u64 bit = 0; bit < 16; ++bit) code |= (place >> bit & 1U) << (3 * bit + axis);
  }
  return code;
}

__device__ u64 key_of_shape(key_shape shape, data::recipe source, u64 row) {
  switch (shape) {
    case key_shape::ids: return data::recipe::spread(zipf_rank(source, row, 1.1, 1 << 25), 64);
    case key_shape::rows: return scatter_below(zipf_rank(source, row, 1.05, 10000000), 10000000);
    case key_shape::degrees: return source.word(row) & source.word(row, 1) & 0xFFFFFFU;
    case key_shape::cells: return cell_on_sphere(source, row);
    case key_shape::repeats: return data::recipe::spread(source.word(row) % (source.rows / 16), 64);
    case key_shape::words: return scatter_below(zipf_rank(source, row, 1.1, 50000), 50000);
    case key_shape::strides: return source.word(row) % (source.rows / 4) * 4 + 1;
    case key_shape::clusters: return z_order_in_blob(source, row);
    case key_shape::groups: return data::recipe::spread(source.word(row) % 100, 64);
    case key_shape::random:
    case key_shape::normal: break;
  }
  return source.word(row);
}

/// The sorted times of `repeats` runs after one to warm up. `before` and `after` are not timed.
std::vector<double> times_us(int repeats, const std::function<void()>& work,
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
  return times;
}

double middle_of(const std::vector<double>& times) { return times[times.size() / 2]; }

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

void shuffle_rows(const keyed_rows<i64, i64>& from, keyed_rows<i64, i64>& to) {
  const std::size_t rows = to.rows = from.rows;
  const i64* keys = from.keys.begin();
  const i64* values = from.values.begin();
  i64* moved_keys = to.keys.begin();
  i64* moved_values = to.values.begin();
  for_each_row(rows, [=] __device__(std::size_t row) {
    const u64 source = scatter_below(row, rows);
    moved_keys[row] = keys[source];
    moved_values[row] = values[source];
  });
}

grid_case::grid_case(key_shape form, std::size_t size, const grid_settings& settings)
    : shape(form),
      rows(size),
      keys(size),
      values(size),
      counted(settings.lean ? 0 : size),
      settings_(settings) {
  if (shape == key_shape::normal) {
    draw_normal(values);
    return;
  }
  draw_keys(shape, 1, keys);
  draw_values(1, values);
  if (!settings.lean) counted.rows = sort_and_encode(keys, counted);
}

case_result grid_case::time(const match& sides) const {
  case_result result;
  if (settings_.profile) {
    sides.kvtool();
    wait_for_stream();
    check(cudaProfilerStart());
    sides.kvtool();
    wait_for_stream();
    check(cudaProfilerStop());
    return result;
  }
  const int repeats = settings_.repeats != 0 ? settings_.repeats : repeats_for(rows);
  result.baseline_us = HUGE_VAL;
  // A baseline also leaves the expected result, so it runs once even if it is not timed.
  for (const auto& baseline : sides.baselines) {
    if (settings_.alone) {
      baseline();
    } else {
      result.baseline_us = std::min(result.baseline_us, middle_of(times_us(repeats, baseline)));
    }
  }
  for (const named_peer& peer : sides.peers) {
    if (settings_.alone) break;
    sides.poison();
    const double time = result.peer_us[peer.name] = middle_of(times_us(repeats, peer.run));
    if (peer.competes) result.baseline_us = std::min(result.baseline_us, time);
    if (!peer.agree()) result.failure = "the result of " + peer.name + " is wrong";
  }
  result.kvtool_us = middle_of(times_us(repeats, sides.kvtool, sides.poison, [&] {
    if (!sides.agree()) result.failure = "the result is not the baseline's";
  }));
  if (settings_.alone) result.baseline_us = result.kvtool_us;
  return result;
}

case_result grid_case::time_tail(const match& sides) const {
  constexpr int calls = 2000;
  case_result result;
  const std::vector<double> times =
      times_us(settings_.repeats != 0 ? settings_.repeats : calls, sides.kvtool, sides.poison, [&] {
        if (!sides.agree()) result.failure = "the result is not the baseline's";
      });
  result.kvtool_us = times[times.size() * 99 / 100];
  result.baseline_us = middle_of(times);
  return result;
}

void with_case(key_shape shape, std::size_t rows, const grid_settings& settings,
               const std::function<void(const grid_case&)>& work) {
  work(grid_case(shape, rows, settings));
}

}  // namespace kvtool::bench
