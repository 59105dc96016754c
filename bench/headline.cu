// Counts, inverse, sums and look-up of i64 keys, against the best of CUB's sorts and hash tables,
// and against themselves: in the form that never waits, and in their slowest calls. kvtool is told
// nothing about the data. Its float sums are compared with those of a sort in f64, which are exact.
#include <kvtool/async.hpp>
#include <kvtool/diff.hpp>
#include <kvtool/expand.hpp>
#include <kvtool/histogram.hpp>
#include <kvtool/reduce.hpp>
#include <kvtool/unique.hpp>

#include <array>
#include <cmath>

#include "grid_case.cuh"
#include "hash_recipes.cuh"
#include "policy.cuh"

namespace kvtool::bench {
namespace {

/// What a job is timed against.
enum class rival : std::uint8_t { recipes, sorts, waiting_call, own_median };

/// One job's result and the ways to get it.
template <class Found, class Expected>
class headline_job {
 public:
  /// With `per_row`, the result has a value for each row, and not for each key.
  headline_job(const grid_case& data, bool per_row)
      : expected(data.rows), found(data.rows), data_(data), per_row_(per_row) {}

  case_result time(rival against) {
    expected.rows = exact();
    match sides{.kvtool = [&] { found.rows = waiting(); },
                .poison = [&] { found.poison(per_row_ ? data_.rows : expected.rows); },
                .agree = [&] { return agrees(); }};
    switch (against) {
      case rival::recipes: add_hash_tables(sides); [[fallthrough]];
      case rival::sorts: add_sorts(sides); break;
      case rival::own_median: return data_.time_tail(sides);
      case rival::waiting_call: return time_enqueued(sides);
    }
    return data_.time(sides);
  }

  keyed_rows<i64, Expected> expected;
  keyed_rows<i64, Found> found;
  // Each returns the number of keys. `exact` fills `expected`, and the others write to `found`.
  std::function<std::size_t()> exact;
  std::function<std::size_t()> waiting;
  std::function<std::size_t(sorted_bits)> by_sorting;
  std::function<std::size_t(hash_options)> by_hashing;
  /// Whether a recipe's values are right, if they may be rounded.
  std::function<bool()> is_close;
  async::operation operation = async::operation::unique;
  std::function<void(const async::call&)> enqueue;

 private:
  [[nodiscard]] bool has_keys() const {
    return found.rows == expected.rows && found.keys.starts_like(expected.keys, found.rows);
  }
  [[nodiscard]] bool agrees() const {
    return has_keys() &&
           found.values.starts_like(expected.values, per_row_ ? data_.rows : found.rows);
  }
  [[nodiscard]] bool recipe_agrees() const {
    return is_close ? has_keys() && is_close() : agrees();
  }

  void add_sorts(match& sides) {
    for (const sorted_bits bits : {sorted_bits::all, sorted_bits::varying}) {
      sides.peers.push_back({bits == sorted_bits::all ? "cub" : "cub-varying",
                             [this, bits] { found.rows = by_sorting(bits); },
                             [this] { return has_keys(); }});
    }
  }

  void add_hash_tables(match& sides) {
    for (const bool grows : {false, true}) {
      const std::string name = grows ? "growing-hash" : "hash";
      sides.peers.push_back({name, [this, grows] { found.rows = by_hashing({grows, true}); },
                             [this] { return recipe_agrees(); }});
      sides.peers.push_back({name + "-unsorted",
                             [this, grows] { found.rows = by_hashing({grows, false}); },
                             [this] { return found.rows == expected.rows; }, false});
    }
  }

  case_result time_enqueued(match sides) {
    const array<async::status> status(1);
    const array<std::byte> workspace(
        async::workspace_bytes(operation, {.rows = data_.rows, .values = dtype::f32}));
    sides.baselines = {sides.kvtool};
    sides.kvtool = [&] {
      enqueue({stream(), workspace.begin(), workspace.size(), status.begin()});
    };
    sides.agree = [&] {
      found.rows = static_cast<std::size_t>(read(&status.begin()->rows));
      return agrees();
    };
    return data_.time(sides);
  }

  const grid_case& data_;
  bool per_row_;
};

template <class T>
async::output room_of(const array<T>& memory) {
  return {memory.begin(), memory.size()};
}

template <class T>
column_view view_of(const array<T>& memory) {
  return {memory.begin(), memory.size()};
}

template <rival Against>
case_result counts_of(const grid_case& data) {
  headline_job<i64, i64> job(data, false);
  const keyed_rows<i64, i64>& out = job.found;
  job.exact = [&] { return sort_and_encode(data.keys, job.expected); };
  job.by_sorting = [&](sorted_bits bits) { return sort_and_encode(data.keys, out, bits); };
  job.by_hashing = [&](hash_options how) { return hash_counts(data.keys, out, how); };
  job.waiting = [&] {
    return kvtool::histogram(policy(), data.keys.begin(), data.keys.end(), out.keys.begin(),
                             out.values.begin())
               .first -
           out.keys.begin();
  };
  job.enqueue = [&](const async::call& on) {
    async::unique(on, view_of(data.keys), {room_of(out.keys), room_of(out.values)});
  };
  return job.time(Against);
}

template <rival Against>
case_result inverse_of(const grid_case& data) {
  headline_job<i64, i64> job(data, true);
  const keyed_rows<i64, i64>& out = job.found;
  job.exact = [&] { return sort_and_number(data.keys, job.expected); };
  job.by_sorting = [&](sorted_bits bits) { return sort_and_number(data.keys, out, bits); };
  job.by_hashing = [&](hash_options how) { return hash_numbers(data.keys, out, how); };
  job.waiting = [&] {
    return kvtool::inverse_index(policy(), data.keys.begin(), data.keys.end(), out.keys.begin(),
                                 out.values.begin()) -
           out.keys.begin();
  };
  job.enqueue = [&](const async::call& on) {
    async::unique(on, view_of(data.keys),
                  {.keys = room_of(out.keys), .inverse = room_of(out.values)});
  };
  return job.time(Against);
}

/// Values are below 1, and atomics round each sum on the way.
template <class Value>
struct flag_far_sum {
  __device__ void operator()(std::size_t row) const {
    if (!(fabs(found[row] - exact[row]) <= 1e-2 * static_cast<double>(counts[row]))) *differs = 1;
  }

  const Value* found;
  const double* exact;
  const i64* counts;
  u32* differs;
};

template <class Value>
bool sums_are_close(const grid_case& data, const Value* found, const array<double>& exact) {
  const array<u32> differs(1);
  differs.clear();
  for_each_row(
      data.counted.rows,
      flag_far_sum<Value>{found, exact.begin(), data.counted.values.begin(), differs.begin()});
  return differs.read(0) == 0;
}

template <rival Against, class Value>
case_result time_sums(const grid_case& data, const array<Value>& values) {
  headline_job<double, double> job(data, false);
  const keyed_rows<i64, double>& out = job.found;
  const side_view<Value> rows{data.keys.begin(), values.begin(), data.rows};
  // The recipes add in the values' own type.
  auto* rounded = reinterpret_cast<Value*>(out.values.begin());
  job.exact = [&] {
    return sort_and_sum(rows, job.expected.keys.begin(), job.expected.values.begin());
  };
  job.by_sorting = [&](sorted_bits bits) {
    return sort_and_sum(rows, out.keys.begin(), rounded, bits);
  };
  job.by_hashing = [&](hash_options how) {
    return hash_sums(rows, {}, out.keys.begin(), rounded, how);
  };
  job.is_close = [&] { return sums_are_close(data, rounded, job.expected.values); };
  job.waiting = [&] {
    return kvtool::reduce(policy(), data.keys.begin(), data.keys.end(), values.begin(),
                          out.keys.begin(), out.values.begin(), kvtool::sum)
               .first -
           out.keys.begin();
  };
  job.operation = async::operation::reduce;
  job.enqueue = [&](const async::call& on) {
    async::reduce(on, view_of(data.keys), view_of(values), reduce_op::sum, room_of(out.keys),
                  room_of(out.values));
  };
  return job.time(Against);
}

template <rival Against>
case_result sums_of(const grid_case& data) {
  return time_sums<Against>(data, data.values);
}

struct widen_value {
  __device__ double operator()(std::size_t row) const { return values[row]; }

  const float* values;
};

case_result wide_sums_of(const grid_case& data) {
  return time_sums<rival::recipes>(data,
                                   array<double>(data.rows, widen_value{data.values.begin()}));
}

case_result difference_of(const grid_case& data) {
  headline_job<float, double> job(data, false);
  i64* keys = job.found.keys.begin();
  float* change = job.found.values.begin();
  const side_view<float> a{data.keys.begin(), data.values.begin(), data.rows / 2};
  const side_view<float> b{a.keys + a.rows, a.values + a.rows, data.rows - a.rows};
  job.exact = [&] {
    return negate_and_sum(a, b, job.expected.keys.begin(), job.expected.values.begin());
  };
  job.by_sorting = [&](sorted_bits bits) { return negate_and_sum(a, b, keys, change, bits); };
  job.by_hashing = [&](hash_options how) { return hash_sums(a, b, keys, change, how); };
  job.is_close = [&] { return sums_are_close(data, change, job.expected.values); };
  job.waiting = [&] {
    return kvtool::diff(policy(), a.keys, a.keys + a.rows, a.values, b.keys, b.keys + b.rows,
                        b.values, keys, change)
               .first -
           keys;
  };
  return job.time(rival::recipes);
}

case_result shuffled_look_up_of(const grid_case& data) {
  keyed_rows<i64, i64> table(data.counted.rows);
  shuffle_rows(data.counted, table);
  const array<i64> expected(data.rows);
  const array<i64> found(data.rows);
  search_and_gather(data.counted, data.keys, expected);
  const auto agree = [&] { return found.starts_like(expected, data.rows); };
  return data.time({.kvtool =
                        [&] {
                          kvtool::expand_by_key(policy(), table.keys.begin(), table.keys.end(),
                                                table.values.begin(), data.keys.begin(),
                                                data.keys.end(), found.begin());
                        },
                    .poison = [&] { found.poison(); },
                    .agree = agree,
                    .peers = {{"hash", [&] { hash_look_up(table, data.keys, found); }, agree}}});
}

using target_list = std::map<std::size_t, double>;

target_list by_size(const std::array<double, 6>& ratios) {
  constexpr std::array<std::size_t, 6> sizes{20000, 300000, 1000000, 3000000, 20000000, 150000000};
  target_list targets;
  for (std::size_t i = 0; i < sizes.size(); ++i) targets[sizes.at(i)] = ratios.at(i);
  return targets;
}

target_list at_each_size(double ratio) {
  return by_size({ratio, ratio, ratio, ratio, ratio, ratio});
}

}  // namespace

std::vector<grid_job> headline_jobs() {
  using enum rival;
  const std::vector<key_shape> all = every_shape();
  constexpr double least = 0.9;
  return {
      {"counts", "Counts", all, by_size({2.4, 2.4, 2.2, 1.9, 2, 2.2}), counts_of<recipes>, least},
      {"inverse", "Inverse", all, by_size({2.6, 2.5, 2.3, 1.8, 2, 1.9}), inverse_of<recipes>,
       least},
      {"sum", "Sum", all, by_size({2.2, 2.1, 1.8, 1.5, 1.5, 1.6}), sums_of<recipes>, least},
      {"sum-f64", "Sum of f64", all, at_each_size(1.3), wide_sums_of, least},
      {"diff", "Difference", all, at_each_size(1.3), difference_of, least},
      {"lookup-shuffled", "Look-up", all, by_size({0.7, 0.7, 0.7, 0.8, 1, 1.2}),
       shuffled_look_up_of, 0.5}};
}

std::vector<grid_job> enqueued_jobs() {
  using enum rival;
  const std::vector<key_shape> all = every_shape();
  constexpr double least = 1 / 1.15;
  const target_list targets = at_each_size(least);
  return {{"counts", "Counts", all, targets, counts_of<waiting_call>, least},
          {"inverse", "Inverse", all, targets, inverse_of<waiting_call>, least},
          {"sum", "Sum", all, targets, sums_of<waiting_call>, least}};
}

std::vector<grid_job> tail_jobs() {
  using enum rival;
  const std::vector<key_shape> shapes{key_shape::ids, key_shape::random};
  constexpr double least = 1 / 1.5;
  constexpr int sizes = 20;
  target_list targets;
  for (int i = 0; i < sizes; ++i)
    targets[static_cast<std::size_t>(std::lround(1e5 * std::pow(100, i / (sizes - 1.0))))] = least;
  return {{"inverse", "Inverse", shapes, targets, inverse_of<own_median>, least},
          {"sum", "Sum", shapes, targets, sums_of<own_median>, least}};
}

std::vector<grid_job> scaling_jobs() {
  using enum rival;
  target_list targets;
  for (int power = 24; power <= 30; ++power) targets[std::size_t{1} << power] = 1;
  return {{"inverse", "Inverse", {key_shape::random}, targets, inverse_of<sorts>},
          {"sum", "Sum", {key_shape::random}, targets, sums_of<sorts>}};
}

}  // namespace kvtool::bench
