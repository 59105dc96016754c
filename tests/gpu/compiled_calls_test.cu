// The compiled calls on compound keys and rows of values, down every route and into each kind of
// sink.
#include <kvtool/host_group_by.hpp>

#include <deque>

#include "columns/folds.hpp"
#include "gpu/device_column.cuh"
#include "support/backends.hpp"
#include "support/oracle.hpp"

namespace kvtool::test {
namespace {

namespace ops = detail::ops;
using detail::cuda_site;
using detail::room_kind;

constexpr std::size_t call_rows = 30011;

/// Columns of keys on the host and the device, and a sink for the distinct ones.
class compound_keys final : public detail::key_sink {
 public:
  compound_keys(const std::vector<input_case>& inputs, room_kind kind) : kind_(kind) {
    for (const input_case& input : inputs) {
      const column& keys = host_.emplace_back(input.keys());
      columns.parts.emplace_back(device_.emplace_back(keys).view());
      if (kind == room_kind::given) {
        out_.emplace_back(input.type, keys.size());
      } else {
        out_.emplace_back(input.type, kind);
      }
    }
    expected = oracle::group_by({host_.begin(), host_.end()});
  }

  detail::key_places reserve(std::size_t most_rows) override {
    detail::key_places places(out_.size());
    for (std::size_t i = 0; i < out_.size(); ++i)
      places.at(i) = {out_[i].reserve(most_rows), size_of(host_[i].type())};
    return places;
  }
  [[nodiscard]] room_kind room() const override { return kind_; }

  void expect_distinct(std::size_t rows) const {
    ASSERT_EQ(rows, expected.counts.size());
    for (std::size_t i = 0; i < out_.size(); ++i)
      EXPECT_TRUE(
          same(out_[i].read(kind_ == room_kind::exact ? call_rows : rows), expected.keys[i]));
  }

  detail::key_columns columns;
  oracle::groups expected;

 private:
  room_kind kind_;
  std::vector<column> host_;
  std::deque<device_column> device_;
  std::deque<device_column> out_;
};

class one_key_column final : public detail::key_sink {
 public:
  explicit one_key_column(device_column& keys) : keys_(keys) {}
  detail::key_places reserve(std::size_t most_rows) override {
    return {{keys_.reserve(most_rows), size_of(keys_.view().type())}};
  }
  [[nodiscard]] room_kind room() const override { return keys_.room(); }

 private:
  device_column& keys_;
};

/// One column, a packed pair, wide columns that pack by their range, and two kinds that take
/// rounds.
std::vector<std::vector<input_case>> key_kinds() {
  using data::shape;
  const auto of_shape = [](dtype type, shape form, u64 distinct, u64 seed) {
    return input_case{type, {form, call_rows, distinct, seed}};
  };
  return {
      {of_shape(dtype::i64, shape::zipf, 1 << 20, 1)},
      {of_shape(dtype::i8, shape::range, 100, 1), of_shape(dtype::f32, shape::zipf, 100, 2)},
      {of_shape(dtype::i64, shape::range, 40, 1), of_shape(dtype::u64, shape::equal, 0, 2),
       of_shape(dtype::u32, shape::low_bits, 50, 3)},
      {of_shape(dtype::u64, shape::scattered, 900, 1),
       of_shape(dtype::i64, shape::scattered, 900, 1)},
      {of_shape(dtype::u64, shape::scattered, 5, 1), of_shape(dtype::i64, shape::scattered, 30, 2),
       of_shape(dtype::f64, shape::scattered, 40, 3)}};
}

/// The parameter says whether every table is too small.
class CompiledCalls : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override { SKIP_WITHOUT_GPU(); }

  detail::tuning thresholds = GetParam() ? cramped_thresholds() : detail::tuning{};
  detail::cuda_call call{.thresholds = &thresholds};
  room_kind kind = GetParam() ? room_kind::bounded : room_kind::exact;
};

INSTANTIATE_TEST_SUITE_P(Cuda, CompiledCalls, testing::Bool(),
                         [](const auto& test) { return test.param ? "cramped" : "usual"; });

TEST_P(CompiledCalls, EveryFactOfAGrouping) {
  for (const auto& inputs : key_kinds()) {
    compound_keys keys(inputs, kind);
    device_column counts(dtype::i64, kind);
    device_column inverse(dtype::i64, kind);
    device_column firsts(dtype::i64, kind);
    device_column offsets(dtype::i64, kind);
    device_column members(dtype::u32, kind);
    const std::size_t rows =
        ops::group(cuda_site(call), keys.columns, input_order::any,
                   {&keys, {&counts}, {&inverse}, {&firsts}, &offsets, {&members, dtype::u32}});
    keys.expect_distinct(rows);
    EXPECT_TRUE(same(counts.read(rows), keys.expected.counts));
    EXPECT_TRUE(same(inverse.read(call_rows), keys.expected.inverse));
    EXPECT_TRUE(same(firsts.read(rows), keys.expected.first_rows));
    EXPECT_TRUE(same(offsets.read(rows + 1), keys.expected.offsets));

    const detail::grouped groups{rows, call_rows, nullptr, offsets.view().slice(0, rows + 1),
                                 members.view()};
    for (const auto& [fact, expected] :
         {std::pair(detail::group_fact::counts, &keys.expected.counts),
          {detail::group_fact::inverse, &keys.expected.inverse},
          {detail::group_fact::first_rows, &keys.expected.first_rows},
          {detail::group_fact::stable_order, &keys.expected.order}}) {
      device_column out(dtype::i64, kind);
      EXPECT_TRUE(same(out.read(ops::describe(cuda_site(call), groups, fact, {&out})), *expected));
    }
  }
}

TEST_P(CompiledCalls, KeysAndInverseAlone) {
  for (const auto& inputs : key_kinds()) {
    compound_keys keys(inputs, kind);
    device_column inverse(dtype::i64, kind);
    keys.expect_distinct(ops::group(cuda_site(call), keys.columns, input_order::any,
                                    {.keys = &keys, .inverse = {&inverse}}));
    EXPECT_TRUE(same(inverse.read(call_rows), keys.expected.inverse));
    EXPECT_THROW(ops::group(cuda_site(call), keys.columns, input_order::sorted, {}),
                 unsorted_input);
  }
}

TEST_P(CompiledCalls, PairsOfIntegersIntoColumnsThatAreThere) {
  using data::shape;
  const column values = make_values(dtype::f64, call_rows, 1);
  const device_column addends(values);
  for (const shape form : {shape::uniform, shape::zipf, shape::outliers, shape::nearly_sorted}) {
    for (const auto& [upper, lower] :
         {std::pair(dtype::i32, dtype::u32), {dtype::u32, dtype::i32}}) {
      const std::vector<input_case> inputs{{upper, {form, call_rows, call_rows, 1}},
                                           {lower, {form, call_rows, 20, 2}}};
      compound_keys counted(inputs, room_kind::given);
      device_column counts(dtype::i64, kind);
      const std::size_t rows =
          ops::group(cuda_site(call), counted.columns, input_order::any, {&counted, {&counts}});
      counted.expect_distinct(rows);
      EXPECT_TRUE(same(counts.read(rows), counted.expected.counts));

      compound_keys summed(inputs, room_kind::given);
      device_column sums(dtype::f64, kind);
      summed.expect_distinct(ops::reduce(cuda_site(call), {summed.columns, addends.view()},
                                         reduce_op::sum, input_order::any, {summed, sums}));
      compound_keys subtracted(inputs, room_kind::given);
      device_column changes(dtype::f64, kind);
      const detail::keyed_rows side{subtracted.columns, addends.view()};
      subtracted.expect_distinct(ops::diff(cuda_site(call), side, side, {}, {subtracted, changes}));
    }
  }
}

TEST_P(CompiledCalls, AnExpansionWithMorePartsThanBlocks) {
  const column values = of<u8>({1, 2, 3, 4});
  const column counts = of<u32>({30000001, 0, 5, 50000000});
  const column expected = host::expand(values, counts, backend::cpu);
  device_column out(dtype::u8, expected.size());
  EXPECT_TRUE(same(out.read(ops::expand(cuda_site(call), device_column(values).view(),
                                        device_column(counts).view(), out)),
                   expected));
}

TEST_P(CompiledCalls, EveryReductionOfRowsOfEachWidth) {
  const auto kinds = key_kinds();
  std::size_t turn = 0;
  for (const reduce_op op : all_reductions) {
    for (const std::size_t width : {1, 3, 40}) {
      if (width == 40 && detail::kind_of_reduction(op) == detail::reduction_kind::ranks) continue;
      const dtype type = std::array{dtype::f64, dtype::i16, dtype::f32, dtype::u32}.at(turn % 4);
      compound_keys keys(kinds.at(turn++ % kinds.size()), kind);
      const column values = make_values(type, call_rows * width, turn);
      const device_column on_device(values);
      device_column out(detail::reduced_type(op, type), kind, width);
      const std::size_t rows =
          ops::reduce(cuda_site(call), {keys.columns, {on_device.view(), width}}, op,
                      input_order::any, {keys, out});
      keys.expect_distinct(rows);
      EXPECT_TRUE(
          same_results(out.read(rows * width), oracle::fold(keys.expected, values, op, width), op))
          << static_cast<int>(op) << " of " << width;
    }
  }
}

TEST_P(CompiledCalls, LongSumsOfFloatsFarApart) {
  // The largest values cancel, and the rest shows which bits were dropped beside them.
  const std::vector<i32> keys(call_rows, 7);
  const device_column on_device(keys);
  for (const float largest : {1.0F, 0x1p30F, 0x1p60F, 0x1p90F, INFINITY}) {
    std::vector<float> values(call_rows);
    for (std::size_t row = 0; row < call_rows; ++row)
      values[row] = static_cast<float>(row % 977) * 0.37F - 150.01F;
    values[5] = largest;
    values[call_rows - 5] = -largest;
    const device_column addends(values);
    device_column distinct(dtype::i32, kind);
    one_key_column sink(distinct);
    device_column out(dtype::f64, kind);
    ops::reduce(cuda_site(call), {on_device.view(), addends.view()}, reduce_op::sum,
                input_order::sorted, {sink, out});
    EXPECT_TRUE(
        same(out.read(1), host::reduce({keys, values}, kvtool::sum, {}, backend::cpu).values));
  }
}

TEST_P(CompiledCalls, LookUpsInEvenAndClusteredTables) {
  for (const u64 cluster : {1, 500}) {
    std::vector<u64> keys(40 * call_rows);
    for (std::size_t row = 0; row < keys.size(); ++row)
      keys[row] = row / cluster << 40 | row % cluster * 2;
    std::vector<u64> wanted(keys.size() / 3);
    for (std::size_t row = 0; row < wanted.size(); ++row)
      wanted[row] = keys[row * 7919 % keys.size()] + row % 2;
    const device_column table(keys);
    const device_column queries(wanted);
    const column fill = of<u64>({9});
    device_column out(dtype::u64, kind);
    ops::lookup(cuda_site(call), {table.view(), table.view()}, queries.view(), {fill}, &out,
                nullptr);
    for (std::size_t row = 1; row < wanted.size(); row += 2) wanted[row] = 9;
    EXPECT_TRUE(same(out.read(wanted.size()), wanted));
  }
}

TEST_P(CompiledCalls, DifferencesOfRows) {
  constexpr std::size_t width = 3;
  const column a = make_keys(dtype::i16, {data::shape::zipf, call_rows, 9000, 1});
  const column b = make_keys(dtype::i16, {data::shape::range, 5000, 9000, 2});
  const device_column a_keys(a);
  const device_column b_keys(b);
  for (const join_kind join : {join_kind::outer, join_kind::inner, join_kind::left}) {
    for (const dtype type : {dtype::i8, dtype::f64}) {
      const column a_values = make_values(type, a.size() * width, 1);
      const column b_values = make_values(type, b.size() * width, 2);
      const device_column left(a_values);
      const device_column right(b_values);
      device_column keys(dtype::i16, kind);
      one_key_column sink(keys);
      device_column out(detail::difference_type(type, type), kind, width);
      const std::size_t rows =
          ops::diff(cuda_site(call), {a_keys.view(), {left.view(), width}},
                    {b_keys.view(), {right.view(), width}}, {join}, {sink, out});
      EXPECT_TRUE(same({keys.read(rows), out.read(rows * width)},
                       host::diff({a, host::rows_of(a_values, width)},
                                  {b, host::rows_of(b_values, width)}, {join}, backend::cpu)));
    }
  }
}

TEST_P(CompiledCalls, TopBySelectionAndBySorting) {
  for (const data::shape form : {data::shape::zipf, data::shape::uniform, data::shape::range}) {
    const column keys = make_keys(dtype::i32, {form, call_rows, 20000});
    const device_column on_device(keys);
    for (const std::size_t wanted : {0, 1, 100, 1024, 1025, 100000}) {
      device_column best(dtype::i32, kind);
      one_key_column sink(best);
      device_column counts(dtype::i64, kind);
      const std::size_t rows =
          ops::top(cuda_site(call), on_device.view(), wanted, input_order::any, {sink, counts});
      EXPECT_TRUE(same({best.read(rows), counts.read(rows)},
                       host::top(keys, wanted, input_order::any, backend::cpu)));
    }
  }
}

TEST_P(CompiledCalls, WeightsWhateverTheirMagnitudes) {
  for (const std::size_t bins : {50, 6000, 1000000}) {
    const column keys = make_keys(dtype::i64, {data::shape::range, call_rows, bins + 9});
    const device_column on_device(keys);
    const dense_options options{.min = 2, .bins = bins, .drop_outside = true};
    const auto expect_sums = [&](const column& weights) {
      const device_column addends(weights);
      device_column out(detail::reduced_type(reduce_op::sum, weights.type()), kind);
      const detail::value_rows cells = addends.view();
      ops::dense_reduce(cuda_site(call), on_device.view(), &cells, reduce_op::sum, options, out);
      EXPECT_TRUE(
          same(out.read(bins), host::weighted_histogram({keys, weights}, options, backend::cpu)));
    };
    expect_sums(make_values(dtype::i32, call_rows, 1));
    column reals = make_values(dtype::f64, call_rows, 1);
    expect_sums(reals);
    // Above and below the digits that a sample suggests.
    for (const double stray : {1e200, 1e-200}) {
      reals.as<double>()[call_rows / 2] = stray;
      expect_sums(reals);
    }
  }
}

TEST_P(CompiledCalls, EqualBinsAtTheirEdges) {
  for (const equal_bins& range :
       {equal_bins{-1, 3, 256, true}, {0.1, 0.7, 77, true}, {1000, 1001, 300, true}}) {
    std::vector<float> floats;
    std::vector<double> doubles;
    for (std::size_t bin = 0; bin <= range.bins; ++bin) {
      const auto edge = static_cast<float>(range.edge<float>(bin));
      floats.insert(floats.end(),
                    {std::nextafter(edge, -9.0F), edge, std::nextafter(edge, 9e9F), edge + 0.001F});
      const double exact = range.edge(bin);
      doubles.insert(doubles.end(), {std::nextafter(exact, -9.0), exact, std::nextafter(exact, 9e9),
                                     exact + 0.001});
    }
    floats.push_back(NAN);
    const std::vector<i16> integers{0, 1, 2, 3, 1000, 1001};
    for (const column_view values :
         {column_view(floats), column_view(doubles), column_view(integers)}) {
      const device_column on_device(values);
      device_column out(dtype::i64, kind);
      ops::binned_histogram(cuda_site(call), on_device.view(), nullptr, range, out);
      EXPECT_TRUE(same(out.read(range.bins), host::binned_histogram(values, range, backend::cpu)));
    }
  }
}

}  // namespace
}  // namespace kvtool::test
