// Each call that never waits is captured once, and replayed on inputs of every kind.
#include <kvtool/host_group_by.hpp>

#include <span>

#include "columns/folds.hpp"
#include "gpu/device_column.cuh"
#include "support/backends.hpp"
#include "support/oracle.hpp"

namespace kvtool::test {
namespace {

using async::fault;
using async::operation;

template <class T>
column_view leading(const T& all, std::size_t rows) {
  const column_view view = all;
  return view.slice(0, std::min(rows, view.size()));
}

/// The parameter is the rows that the inputs have room for: one partition pass, and two.
class Async : public testing::TestWithParam<std::size_t> {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_GPU();
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), cudaSuccess);
    used.emplace(dtype::i64, 1);
    statuses_.emplace(dtype::u8, 3 * sizeof(async::status));
  }

  void TearDown() override {
    if (graph_ != nullptr) cudaGraphExecDestroy(graph_);
    if (stream_ != nullptr) cudaStreamDestroy(stream_);
  }

  [[nodiscard]] std::size_t room() const { return GetParam(); }

  /// Sorted, skewed, all equal, all distinct, few, short and empty.
  [[nodiscard]] std::vector<column> inputs(dtype type) const {
    using data::shape;
    std::vector<column> all;
    for (const data::recipe& recipe : {data::recipe{shape::sorted, room(), 5000},
                                       {shape::zipf, room(), 1 << 20},
                                       {shape::equal, room()},
                                       {shape::uniform, room()},
                                       {shape::scattered, room() - 1000, 90},
                                       {shape::range, 77, 10},
                                       {shape::uniform, 0}}) {
      all.push_back(make_keys(type, recipe));
    }
    return all;
  }

  [[nodiscard]] async::input counted(const device_column& rows) const {
    return {rows.view(), used->view().as<i64>()};
  }

  void load(const device_column& rows, column_view host) const {
    rows.write(host);
    used->write(of({static_cast<i64>(host.size())}));
  }

  [[nodiscard]] async::status* status_on_device(std::size_t step) const {
    return reinterpret_cast<async::status*>(statuses_->bytes()) + step;
  }

  [[nodiscard]] async::call step(std::size_t number = 0) const {
    return {stream_, workspace_->bytes(), workspace_->size(), status_on_device(number)};
  }

  template <class Calls>
  void capture(std::size_t workspace_bytes, Calls calls) {
    workspace_.emplace(dtype::u8, workspace_bytes);
    if (graph_ != nullptr) cudaGraphExecDestroy(graph_);
    cudaGraph_t graph = nullptr;
    ASSERT_EQ(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal), cudaSuccess);
    EXPECT_NO_THROW(calls());
    ASSERT_EQ(cudaStreamEndCapture(stream_, &graph), cudaSuccess);
    ASSERT_EQ(cudaGraphInstantiate(&graph_, graph, 0), cudaSuccess);
    ASSERT_EQ(cudaGraphDestroy(graph), cudaSuccess);
  }

  async::status replay(std::size_t number = 0) {
    EXPECT_EQ(cudaGraphLaunch(graph_, stream_), cudaSuccess);
    EXPECT_EQ(cudaStreamSynchronize(stream_), cudaSuccess);
    async::status status{};
    EXPECT_EQ(cudaMemcpy(&status, status_on_device(number), sizeof(status), cudaMemcpyDefault),
              cudaSuccess);
    return status;
  }

  static void expect_rows(const async::status& status, std::size_t rows, std::size_t capacity) {
    EXPECT_EQ(status.rows, static_cast<i64>(rows));
    EXPECT_EQ(status.fault, rows > capacity ? fault::too_little_room : fault::none);
    if (rows > capacity) {
      EXPECT_ERROR(async::check(status), invalid_argument,
                   "have room for " + std::to_string(capacity));
    }
  }

  std::optional<device_column> used;
  cudaStream_t stream_ = nullptr;

 private:
  std::optional<device_column> statuses_;
  std::optional<device_column> workspace_;
  cudaGraphExec_t graph_ = nullptr;
};

INSTANTIATE_TEST_SUITE_P(Cuda, Async, testing::Values(20000, 2200000),
                         [](const auto& test) { return test.index == 0 ? "small" : "large"; });

TEST_P(Async, Unique) {
  for (const dtype type : {dtype::i64, dtype::i16}) {
    const std::size_t capacity = room() / 2;
    const device_column keys(type, room());
    const device_column distinct(type, capacity);
    const device_column counts(dtype::i64, capacity);
    const device_column inverse(dtype::i64, room());
    const device_column firsts(dtype::i64, capacity);
    capture(async::workspace_bytes(operation::unique, {.rows = room(), .keys = type}), [&] {
      async::unique(step(), counted(keys),
                    {distinct.output(), counts.output(), inverse.output(), firsts.output()});
    });
    for (const column& input : inputs(type)) {
      load(keys, input);
      const oracle::groups expected = oracle::group_by({input});
      const std::size_t rows = std::min(capacity, expected.counts.size());
      expect_rows(replay(), expected.counts.size(), capacity);
      EXPECT_TRUE(same(distinct.read(rows), leading(expected.keys[0], rows)));
      EXPECT_TRUE(same(counts.read(rows), leading(expected.counts, rows)));
      EXPECT_TRUE(same(firsts.read(rows), leading(expected.first_rows, rows)));
      EXPECT_TRUE(same(inverse.read(input.size()), expected.inverse));
    }
  }
}

TEST_P(Async, Reduce) {
  const std::size_t capacity = room() / 2;
  const device_column keys(dtype::u32, room());
  const device_column distinct(dtype::u32, capacity);
  const std::vector<column> all = inputs(dtype::u32);
  std::vector<oracle::groups> expected;
  expected.reserve(all.size());
  for (const column& input : all) expected.push_back(oracle::group_by({input}));
  for (const reduce_op op : all_reductions) {
    if (room() > 100000 && op != reduce_op::sum && op != reduce_op::last) continue;
    const std::size_t width = op == reduce_op::sum ? 1 : 2;
    const column values = make_values(dtype::f32, room() * width, 1);
    const device_column on_device(values);
    const device_column results(detail::reduced_type(op, dtype::f32), capacity * width);
    capture(async::workspace_bytes(operation::reduce, {room(), 0, dtype::u32, dtype::f32, width}),
            [&] {
              async::reduce(step(), counted(keys), on_device.view(), op, distinct.output(),
                            results.output(), width);
            });
    for (std::size_t i = 0; i < all.size(); ++i) {
      load(keys, all[i]);
      const std::size_t rows = std::min(capacity, expected[i].counts.size());
      expect_rows(replay(), expected[i].counts.size(), capacity);
      EXPECT_TRUE(same(distinct.read(rows), leading(expected[i].keys[0], rows)));
      const column folded =
          oracle::fold(expected[i], leading(values, all[i].size() * width), op, width);
      EXPECT_TRUE(same_results(results.read(rows * width), leading(folded, rows * width), op));
    }
  }
}

TEST_P(Async, ASumThatOverflowsNamesItsKey) {
  const device_column keys(of<i16>({9, -4, 9, -4, 1}));
  const device_column values(of<i64>({INT64_MAX, INT64_MIN, 1, -1, 0}));
  const device_column distinct(dtype::i16, 5);
  const device_column sums(dtype::i64, 5);
  capture(async::workspace_bytes(operation::reduce, {room(), 0, dtype::i16, dtype::i64}), [&] {
    async::reduce(step(), keys.view(), values.view(), kvtool::sum, distinct.output(),
                  sums.output());
  });
  EXPECT_ERROR(async::check(replay()), overflow_error, "key -4 overflows i64");
  values.write(of<i64>({1, 2, 3, 4, 5}));
  expect_rows(replay(), 3, 5);
  EXPECT_TRUE(same(sums.read(3), of<i64>({6, 5, 4})));
}

TEST_P(Async, DenseHistogram) {
  column weights = make_values(dtype::f64, room(), 1);
  for (double& weight : std::span(weights.as<double>(), room()))
    weight = static_cast<float>(weight);
  const device_column on_device(weights);
  const device_column keys(dtype::i32, room());
  // Totals for every bin in shared memory, for some, and for none.
  for (const std::size_t bins : {300, 50000, 1000000}) {
    const device_column counts(dtype::i64, bins);
    const device_column sums(dtype::f64, bins);
    capture(async::workspace_bytes(operation::dense_histogram, {room(), bins, dtype::i32}), [&] {
      async::dense_histogram(step(), counted(keys), counts.output(), {.min = -2});
      async::dense_histogram(step(1), counted(keys), on_device.view(), sums.output(),
                             {.min = -2, .drop_outside = true});
    });
    for (const column& input : inputs(dtype::i32)) {
      load(keys, input);
      // Every other time, one weight defeats the guess of their scale.
      weights.as<double>()[5] = weights.as<double>()[5] == 1 ? 0x1p90 : 1;
      on_device.write(weights);
      const async::status status = replay();
      EXPECT_TRUE(same(counts.read(bins), oracle::dense_histogram(input, -2, bins)));
      const dense_options options{.min = -2, .bins = bins, .drop_outside = true};
      EXPECT_TRUE(
          same(sums.read(bins), host::weighted_histogram({input, leading(weights, input.size())},
                                                         options, backend::cpu)));
      const i32* first = input.as<i32>();
      const i32* stray = std::find_if(first, first + input.size(), [&](i32 key) {
        return key < -2 || key >= static_cast<i64>(bins) - 2;
      });
      if (stray == first + input.size()) {
        expect_rows(status, bins, bins);
      } else {
        EXPECT_EQ(status.fault_row, stray - first);
        EXPECT_ERROR(async::check(status), key_out_of_range, std::to_string(*stray));
      }
    }
  }
}

TEST_P(Async, Expand) {
  for (const std::size_t width : {1, 3}) {
    const column values = make_values(dtype::i32, room() * width, 1);
    const device_column on_device(values);
    const device_column counts(dtype::i64, room());
    const std::size_t capacity = 2 * room();
    const device_column out(dtype::i32, capacity * width);
    capture(async::workspace_bytes(operation::expand, {.rows = room()}),
            [&] { async::expand(step(), on_device.view(), counted(counts), out.output(), width); });
    for (const auto& [rows, largest] : std::vector<std::pair<std::size_t, u64>>{
             {room(), 2}, {room(), 0}, {room(), 6}, {5, room()}, {0, 1}}) {
      const column input = make_counts(dtype::i64, rows, largest);
      load(counts, input);
      const column expected =
          host::expand(host::rows_of(leading(values, rows * width), width), input, backend::cpu);
      expect_rows(replay(), expected.size() / width, capacity);
      EXPECT_TRUE(same(out.read(expected.size()), leading(expected, capacity * width)));
    }
    column bad = make_counts(dtype::i64, room(), 1);
    bad.as<i64>()[room() - 5] = -1;
    load(counts, bad);
    EXPECT_ERROR(async::check(replay()), negative_count, "row " + std::to_string(room() - 4));
    load(counts, of<i64>({1, INT64_MAX, 1}));
    EXPECT_ERROR(async::check(replay()), overflow_error, "at row 2");
    load(counts, of<i64>({INT64_MAX}));
    expect_rows(replay(), INT64_MAX, capacity);
  }
}

TEST_P(Async, Diff) {
  const column values = make_values(dtype::f32, room(), 1);
  const column other = make_keys(dtype::i64, {data::shape::zipf, room() / 3, 1 << 20, 7});
  const device_column on_device(values);
  const device_column a(dtype::i64, room());
  const device_column b(other);
  const std::size_t capacity = room() / 2;
  const device_column keys(dtype::i64, capacity);
  const device_column changes(dtype::f32, capacity);
  for (const join_kind join : {join_kind::outer, join_kind::left}) {
    capture(
        async::workspace_bytes(operation::diff, {room() + other.size(), 0, dtype::i64, dtype::f32}),
        [&] {
          async::diff(step(), {counted(a), on_device.view()},
                      {b.view(), leading(on_device.view(), other.size())}, keys.output(),
                      changes.output(), join);
        });
    for (const column& input : inputs(dtype::i64)) {
      load(a, input);
      const column_table expected = oracle::diff({input, leading(values, input.size())},
                                                 {other, leading(values, other.size())}, join);
      expect_rows(replay(), expected.keys.size(), capacity);
      EXPECT_TRUE(same(keys.read(expected.keys.size()), leading(expected.keys, capacity)));
      EXPECT_TRUE(same(changes.read(expected.keys.size()), leading(expected.values, capacity)));
    }
  }
}

TEST_P(Async, Lookup) {
  const column values = make_values(dtype::i16, room(), 1);
  const device_column on_device(values);
  const device_column table(dtype::u64, room());
  const device_column queries(dtype::u64, room());
  const device_column out(dtype::i16, room() - 1);
  const device_column found(dtype::u8, room());
  capture(async::workspace_bytes(operation::lookup, {room(), 0, dtype::u64, dtype::i16}), [&] {
    async::lookup(step(), {counted(table), on_device.view()}, queries.view(), out.output(),
                  found.output());
  });
  for (const column& input : inputs(dtype::u64)) {
    column wanted = make_keys(dtype::u64, {data::shape::range, room(), 100});
    for (std::size_t row = 0; row < input.size(); row += 2)
      wanted.as<u64>()[row] = input.as<u64>()[input.size() - 1 - row];
    queries.write(wanted);
    load(table, input);
    expect_rows(replay(), room(), room() - 1);
    const auto expected = host::lookup({input, leading(values, input.size())},
                                       leading(wanted, room() - 1), backend::cpu);
    EXPECT_TRUE(same(out.read(room() - 1), expected.values));
    EXPECT_TRUE(same(found.read(room() - 1), expected.found));
  }
}

TEST_P(Async, OneGraphChainsUniqueDiffAndExpand) {
  const device_column keys(dtype::i32, room());
  const device_column distinct(dtype::i32, room());
  const device_column counts(dtype::i64, room());
  const device_column ones(std::vector<i64>(room(), 1));
  const device_column joined(dtype::i32, room());
  const device_column repeats(dtype::i64, room());
  const device_column out(dtype::i32, room());
  // What is left when one row of each key is taken away.
  capture(async::workspace_bytes(operation::diff, {2 * room(), 0, dtype::i32, dtype::i64}), [&] {
    async::unique(step(0), counted(keys), {distinct.output(), counts.output()});
    const async::input found(distinct.view(), &status_on_device(0)->rows);
    async::diff(step(1), {found, counts.view()}, {found, ones.view()}, joined.output(),
                repeats.output());
    async::expand(step(2), joined.view(), {repeats.view(), &status_on_device(1)->rows},
                  out.output());
  });
  for (const column& input : inputs(dtype::i32)) {
    load(keys, input);
    column_table expected = oracle::histogram(input);
    for (std::size_t row = 0; row < expected.keys.size(); ++row) --expected.values.as<i64>()[row];
    const column rest = oracle::expand(expected.keys, expected.values);
    expect_rows(replay(2), rest.size(), room());
    EXPECT_TRUE(same(out.read(rest.size()), rest));
  }
}

TEST_P(Async, WhatTheHostCanSeeIsThrown) {
  const device_column keys(make_keys(dtype::i64, {data::shape::uniform, room()}));
  const device_column out(dtype::i64, room());
  const device_column narrow(dtype::i16, room());
  capture(1000, [&] {
    EXPECT_ERROR(async::unique(step(), keys.view(), {out.output()}), invalid_argument, "too small");
    EXPECT_ERROR(async::unique(step(), keys.view(), {narrow.output()}), invalid_argument,
                 "type i64");
    EXPECT_ERROR(async::unique(step(), keys.view(), {out.output(), narrow.output()}),
                 invalid_argument, "cannot be i16");
    EXPECT_ERROR(const detail::cuda_site waits({stream_}), invalid_argument, "<kvtool/async.hpp>");
  });
}

TEST_P(Async, JoinsAndMembership) {
  const device_column left(make_keys(dtype::i64, {data::shape::range, 5000, 3000, 2}));
  const device_column right(dtype::i64, room());
  const device_column left_rows(dtype::i64, 2 * room());
  const device_column right_rows(dtype::i64, 2 * room());
  const device_column found(dtype::u8, left.size());
  const async::limits most{std::max(room(), left.size())};
  for (const join_kind kind : {join_kind::inner, join_kind::outer}) {
    capture(std::max(async::workspace_bytes(operation::join, most),
                     async::workspace_bytes(operation::isin, most)),
            [&] {
              async::join(step(), left.view(), counted(right), left_rows.output(),
                          right_rows.output(), kind);
              async::isin(step(1), left.view(), counted(right), found.output());
            });
    for (const column& keys : inputs(dtype::i64)) {
      load(right, keys);
      const column asked = left.read(left.size());
      const auto pairs = host::join(asked, keys, kind, backend::cpu);
      expect_rows(replay(), pairs.left.size(), left_rows.size());
      EXPECT_TRUE(same(left_rows.read(pairs.left.size()), leading(pairs.left, left_rows.size())));
      EXPECT_TRUE(same(right_rows.read(pairs.left.size()), leading(pairs.right, left_rows.size())));
      EXPECT_TRUE(same(found.read(left.size()), host::isin(asked, keys, backend::cpu)));
    }
  }
}

TEST_P(Async, DenseReductionsOfRows) {
  constexpr std::size_t width = 2;
  constexpr std::size_t bins = 3000;
  const device_column keys(dtype::i32, room());
  const column values = make_values(dtype::f32, room() * width, 1);
  const device_column cells(values);
  for (const reduce_op op : {reduce_op::mean, reduce_op::argmax, reduce_op::median}) {
    const device_column out(detail::reduced_type(op, dtype::f32), bins * width);
    const dense_options options{.min = -3, .bins = bins, .drop_outside = true};
    capture(async::workspace_bytes(operation::dense_reduce,
                                   {room(), bins, dtype::i32, dtype::f32, width}),
            [&] {
              async::dense_reduce(step(), counted(keys), cells.view(), op, out.output(), options,
                                  width);
            });
    for (const column& input : inputs(dtype::i32)) {
      load(keys, input);
      expect_rows(replay(), bins, bins);
      EXPECT_TRUE(same(
          out.read(out.size()),
          host::dense_reduce({input, host::rows_of(leading(values, input.size() * width), width)},
                             op, options, backend::cpu)));
    }
  }
}

TEST_P(Async, KeysAsFirstSeen) {
  constexpr std::size_t capacity = 4000;
  const device_column keys(dtype::i16, room());
  const device_column distinct(dtype::i16, capacity);
  const device_column counts(dtype::i64, capacity);
  const device_column inverse(dtype::i64, room());
  capture(async::workspace_bytes(operation::unique, {room(), 0, dtype::i16}), [&] {
    async::unique(step(), counted(keys), {distinct.output(), counts.output(), inverse.output()},
                  key_order::first_seen);
  });
  for (const column& input : inputs(dtype::i16)) {
    load(keys, input);
    const auto seen = host::unique(input, key_order::first_seen, backend::cpu);
    expect_rows(replay(), seen.counts.size(), capacity);
    EXPECT_TRUE(same(distinct.read(seen.counts.size()), leading(seen.keys.front(), capacity)));
    EXPECT_TRUE(same(counts.read(seen.counts.size()), leading(seen.counts, capacity)));
    EXPECT_TRUE(same(inverse.read(input.size()), seen.inverse));
  }
}

TEST_P(Async, OnlyALookUpMayOverwriteItsInput) {
  const device_column keys(of<i64>({3, 1, 2}));
  const device_column values(of<i64>({30, 10, 20}));
  const device_column queries(of<i64>({1, 2, 4}));
  capture(async::workspace_bytes(operation::lookup, {3}), [&] {
    EXPECT_ERROR(async::unique(step(), keys.view(), {keys.output()}), invalid_argument, "overlaps");
    async::lookup(step(), {keys.view(), values.view()}, queries.view(), queries.output(), {},
                  of<i64>({-1}));
  });
  expect_rows(replay(), 3, 3);
  EXPECT_TRUE(same(queries.read(3), of<i64>({10, 20, -1})));
}

}  // namespace
}  // namespace kvtool::test
