// The C++ calls that the second release added, used as a program of that time would.
// This file is frozen: if it stops building or passing, the library is what must change.
#include <kvtool/async.hpp>
#include <kvtool/group_by.hpp>
#include <kvtool/host_group_by.hpp>
#include <kvtool/kvtool.hpp>
#include <kvtool/rows.hpp>

#include <array>
#include <iostream>

#include "expect.hpp"

using namespace kvtool;
using release::is;

namespace {

// NOLINTBEGIN(bugprone-throwing-static-initialization)
const std::vector<int> shops{2, 0, 0, 2, 0};
const std::vector<int> years{1, 1, 2, 1, 1};
const std::vector<double> sales{1, 2, 3, 4, 7};
const std::vector<int> cells{1, 1, 0, 5, 0, 5, 1, 1, 0, 4};
// NOLINTEND(bugprone-throwing-static-initialization)

template <class T>
bool holds(const column& rows, std::initializer_list<double> expected) {
  return is(rows.to_vector<T>(), expected);
}

void thrust_groupings() {
  const thrust::device_vector<int> keys = shops;
  const thrust::device_vector<double> values = sales;
  const thrust::device_vector<int> matrix = cells;
  const auto groups = group_by(keys);
  EXPECT(groups.size() == 2 && groups.rows() == 5);
  EXPECT(is(groups.keys(), {0, 2}) && is(groups.counts(), {3, 2}));
  EXPECT(is(groups.inverse(), {1, 0, 0, 1, 0}) && is(groups.first_rows(), {1, 0}));
  EXPECT(is(groups.order(), {1, 2, 4, 0, 3}) && is(groups.offsets(), {0, 3, 5}));
  EXPECT(is(groups.reduce(values, kvtool::median), {3, 2.5}));
  EXPECT(is(groups.reduce(values, kvtool::first), {2, 1}));
  EXPECT(is(groups.reduce(rows_of(matrix, 2), kvtool::sum), {0, 14, 2, 2}));
  EXPECT(is(groups.expand(groups.reduce(values, kvtool::last)), {4, 7, 7, 4, 7}));

  thrust::device_vector<double> sums(2);
  thrust::device_vector<double> least(2);
  const auto again = group_by(thrust::device, keys.begin(), keys.end());
  again.reduce_all(aggregate(values.begin(), sums.begin(), kvtool::sum),
                   aggregate(values.begin(), least.begin(), kvtool::min));
  EXPECT(is(sums, {12, 5}) && is(least, {2, 1}));
  EXPECT(again.reduce(values.begin(), sums.begin(), kvtool::distinct) == sums.end());
  EXPECT(is(sums, {3, 2}));
  EXPECT(is(histogram(rows_of(matrix, 2)).keys, {0, 4, 0, 5, 1, 1}));
}

void host_groupings() {
  const host::grouping groups = host::group_by({shops, years});
  EXPECT(groups.size() == 3);
  EXPECT(holds<int>(groups.keys(0), {0, 0, 2}) && holds<int>(groups.keys(1), {1, 2, 1}));
  EXPECT(holds<count_type>(groups.counts(), {2, 1, 2}));
  EXPECT(holds<count_type>(groups.inverse(), {2, 0, 1, 2, 0}));
  EXPECT(holds<count_type>(groups.first_rows(), {1, 2, 0}));
  EXPECT(holds<count_type>(groups.order(), {1, 4, 2, 0, 3}));
  EXPECT(holds<count_type>(groups.offsets(), {0, 2, 3, 5}));
  EXPECT(
      holds<double>(groups.expand(groups.reduce(sales, reduce_op::mean)), {2.5, 4.5, 3, 2.5, 4.5}));
  EXPECT(host::group_by(shops, backend::cpu).size() == 2);
  EXPECT(host::group_by(std::vector<column_view>{shops, years}).size() == 3);
  EXPECT(host::group_by(std::vector<std::string>{"b", "a", "b"}).keys().string_at(0) == "a");
  EXPECT(holds<int>(host::group_by(host::rows_of(cells, 2)).keys(), {0, 4, 0, 5, 1, 1}));

  const host::matrix_table rows{shops, host::rows_of(cells, 2)};
  EXPECT(holds<int>(host::reduce(rows, reduce_op::max).values, {0, 5, 1, 1}));
  EXPECT(holds<count_type>(host::diff(rows, rows, {join_kind::inner}).values, {0, 0, 0, 0}));
  EXPECT(holds<int>(host::expand(host::rows_of(cells, 5), std::array{0, 1}), {5, 1, 1, 0, 4}));
  EXPECT(holds<double>(host::reduce({shops, sales}, reduce_op::median).values, {3, 2.5}));
}

/// Only compiled, since it needs a GPU.
[[maybe_unused]] inline void calls_that_never_wait(const async::call& on, std::int64_t* ids,
                                                   double* sums) {
  const column_view keys(ids, 4);
  const column_view values(sums, 4);
  const async::output out(ids, 4);
  const async::output totals(sums, 4);
  async::workspace_bytes(async::operation::reduce, {4, 0, dtype::i64, dtype::f64, 1});
  async::unique(on, keys, {out, out, out, out});
  async::reduce(on, async::input(keys, &on.outcome->rows), values, kvtool::sum, out, totals, 1);
  async::dense_histogram(on, keys, out, {0});
  async::dense_histogram(on, keys, values, totals);
  async::expand(on, values, keys, totals, 1);
  async::diff(on, {keys, values}, {keys, values}, out, totals, join_kind::left, 1);
  async::lookup(on, {keys, values}, keys, totals, {});
}

}  // namespace

int main() try {
  thrust_groupings();
  host_groupings();
  async::check({});
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return 1;
}
