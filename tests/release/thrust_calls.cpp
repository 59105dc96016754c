// Every Thrust call of release 0.1.0, in both forms, used as a program of that time would.
// This file is frozen: if it stops building or passing, the library is what must change.
#include <kvtool/binned.hpp>
#include <kvtool/dense_histogram.hpp>
#include <kvtool/diff.hpp>
#include <kvtool/expand.hpp>
#include <kvtool/histogram.hpp>
#include <kvtool/key_order.hpp>
#include <kvtool/kvtool.hpp>
#include <kvtool/map_view.hpp>
#include <kvtool/merge.hpp>
#include <kvtool/reduce.hpp>
#include <kvtool/sorted_map.hpp>
#include <kvtool/unique.hpp>

#include <iostream>

#include "expect.hpp"

using namespace kvtool;
using release::is;
using release::starts;

namespace {

using ints = thrust::device_vector<int>;
using longs = thrust::device_vector<count_type>;
using reals = thrust::device_vector<double>;

struct inputs {
  ints keys = std::vector<int>{2, 0, 0, 2, 0};
  reals values = std::vector<double>{1, 2, 3, 4, 7};
  ints other_keys = std::vector<int>{2, 5};
  reals other_values = std::vector<double>{1, 9};
};

/// A lazy expansion can be read only where its inputs are.
template <class Expansion>
ints written_out(const Expansion& lazy) {
  return ints(lazy.begin(), lazy.end());
}

void container_forms(const inputs& in) {
  const table<ints, longs> counted = histogram(in.keys);
  EXPECT(is(counted.keys, {0, 2}) && is(counted.values, {3, 2}));
  EXPECT(is(histogram(in.keys, input_order::any, thrust::greater<int>()).keys, {2, 0}));
  EXPECT_THROWS(unsorted_input, histogram(in.keys, input_order::sorted, key_less<int>()));
  EXPECT(is(dense_histogram(in.keys), {3, 0, 2}));
  EXPECT(is(dense_histogram(in.keys, {1, 2, true}), {0, 2}));
  EXPECT(is(weighted_histogram(in.keys, in.values), {12, 0, 5}));
  EXPECT(is(binned_histogram(in.values, {0, 8, 2}), {3, 2}));
  EXPECT(is(top(in.keys, 1).values, {3}));
  const table<ints, longs> inverse = inverse_index(in.keys);
  EXPECT(is(inverse.values, {1, 0, 0, 1, 0}) && is(first_occurrence(in.keys).values, {1, 0}));

  EXPECT(is(expand(counted.keys, counted.values), {0, 0, 0, 2, 2}));
  EXPECT(is(written_out(lazy_expand(counted.keys, counted.values)), {0, 0, 0, 2, 2}));
  EXPECT(is(expand_by_key(in.keys, in.values, in.other_keys, -1), {1, -1}));

  const table<ints, reals> sums = kvtool::reduce(in.keys, in.values, sum);
  EXPECT(is(sums.values, {12, 5}) && is(kvtool::reduce(in.keys, in.values, mean).values, {4, 2.5}));
  EXPECT(is(kvtool::reduce(in.keys, in.values, kvtool::min).values, {2, 1}));
  EXPECT(is(kvtool::reduce(in.keys, in.values, kvtool::max, input_order::any).values, {7, 4}));
  EXPECT(is(kvtool::reduce(in.keys, in.values, kvtool::count).values, {3, 2}));
  EXPECT(is(kvtool::reduce(in.keys, in.values, thrust::plus<double>()).values, {12, 5}));
  EXPECT(is(diff(in.keys, in.values, in.other_keys, in.other_values).values, {12, 4, -9}));
  EXPECT(
      is(diff(in.keys, in.values, in.other_keys, in.other_values, {join_kind::inner}).values, {4}));
  EXPECT(is(kvtool::merge(in.keys, in.values, in.other_keys, in.other_values,
                          thrust::multiplies<double>(), 2, 3, {join_kind::outer})
                .values,
            {36, 5, 18}));

  const table<std::vector<int>, std::vector<count_type>> plain = histogram(std::vector<int>{7, 7});
  const thrust::host_vector<int> repeated =
      expand(thrust::host_vector<int>(plain.keys), plain.values);
  EXPECT(is(repeated, {7, 7}));
}

void iterator_forms(const inputs& in) {
  const auto policy = thrust::device;
  const auto first = in.keys.begin();
  const auto last = in.keys.end();
  const auto values = in.values.begin();
  const auto other_first = in.other_keys.begin();
  const auto other_last = in.other_keys.end();
  ints keys(5);
  longs numbers(5);
  reals totals(5);

  const thrust::pair<ints::iterator, longs::iterator> ends =
      histogram(policy, first, last, keys.begin(), numbers.begin());
  EXPECT(ends.first - keys.begin() == 2 && starts(keys, {0, 2}) && starts(numbers, {3, 2}));
  ints repeated(5);
  EXPECT(expand(policy, keys.begin(), ends.first, numbers.begin(), repeated.begin()) ==
             repeated.end() &&
         is(repeated, {0, 0, 0, 2, 2}));
  EXPECT(is(written_out(lazy_expand(policy, keys.begin(), ends.first, numbers.begin())),
            {0, 0, 0, 2, 2}));
  dense_histogram(policy, first, last, numbers.begin(), numbers.end());
  EXPECT(is(numbers, {3, 0, 2, 0, 0}));
  weighted_histogram(policy, first, last, values, totals.begin(), totals.end(), {-1});
  EXPECT(is(totals, {0, 12, 0, 5, 0}));
  EXPECT(binned_histogram(policy, values, values + 5, numbers.begin(), {0, 8, 2}) ==
             numbers.begin() + 2 &&
         starts(numbers, {3, 2}));
  EXPECT(top(policy, first, last, 1, keys.begin(), numbers.begin()).first == keys.begin() + 1);
  EXPECT(inverse_index(policy, first, last, keys.begin(), numbers.begin()) == keys.begin() + 2 &&
         is(numbers, {1, 0, 0, 1, 0}));
  first_occurrence(policy, first, last, keys.begin(), numbers.begin());
  EXPECT(starts(numbers, {1, 0}));
  expand_by_key(policy, first, last, values, other_first, other_last, totals.begin(), -1);
  EXPECT(starts(totals, {1, -1}));
  kvtool::reduce(policy, first, last, values, keys.begin(), totals.begin(), sum);
  EXPECT(starts(totals, {12, 5}));
  diff(policy, first, last, values, other_first, other_last, in.other_values.begin(), keys.begin(),
       totals.begin(), {join_kind::left, input_order::any});
  EXPECT(starts(totals, {12, 4}));
  kvtool::merge(policy, first, last, values, other_first, other_last, in.other_values.begin(),
                keys.begin(), totals.begin(), thrust::multiplies<double>(), 2, 3);
  EXPECT(starts(keys, {0, 2, 5}) && starts(totals, {36, 5, 18}));
}

void maps(const inputs& in) {
  sorted_map map(in.keys, in.values, duplicates::keep_first);
  static_assert(std::is_same_v<decltype(map), sorted_map<int, double>>);
  EXPECT(map.size() == 2 && !map.empty() && is(map.find(in.other_keys, -1), {1, -1}));
  const auto [values, found] = map.find_with_flags(in.other_keys);
  EXPECT(is(values, {1, 0}) && is(found, {1, 0}) && is(map.contains(in.other_keys), {1, 0}));
  map.insert_or_assign(in.other_keys, in.other_values);
  map.insert_or_reduce(in.other_keys, in.other_values, thrust::plus<double>());
  EXPECT(is(map.keys(), {0, 2, 5}) && is(map.values(), {2, 2, 18}));
  const row_span span = map.range(1, 9);
  EXPECT(span.first == 1 && span.last == 3 && map.erase(in.other_keys) == 2);

  const auto first = in.other_keys.begin();
  const auto last = in.other_keys.end();
  sorted_map<int, double> ranged(thrust::device_system_tag(), first, last, in.other_values.begin(),
                                 duplicates::keep_last);
  reals out(2);
  thrust::device_vector<std::uint8_t> flags(2);
  ranged.insert_or_assign(first, last, in.values.begin());
  ranged.insert_or_reduce(first, last, in.values.begin(), thrust::plus<double>());
  EXPECT(ranged.find(first, last, out.begin()) == out.end() && is(out, {2, 4}));
  EXPECT(ranged.erase(first, first + 1) == 1);
  ranged.find_with_flags(first, last, out.begin(), flags.begin());
  EXPECT(ranged.contains(first, last, flags.begin()) == flags.end() && is(flags, {0, 1}));

  const sorted_map on_host(std::vector<int>{3, 1}, std::vector<double>{30, 10});
  const map_view<int, double> view = on_host.view();
  double value = 0;
  EXPECT(view.size() == 2 && view.find(3) == 30 && view.find(2, -1) == -1 && view.contains(1));
  EXPECT(view.try_find(1, value) && value == 10 && view.lower_bound(2) == 1);
}

}  // namespace

int main() try {
#if THRUST_DEVICE_SYSTEM == THRUST_DEVICE_SYSTEM_CUDA
  if (!find_gpu()) return std::puts("skipped: no GPU") < 0;
#endif
  const inputs in;
  container_forms(in);
  iterator_forms(in);
  maps(in);
  return 0;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
