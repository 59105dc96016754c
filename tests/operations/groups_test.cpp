// Reductions into bins, keys as first seen, and what each row learns from its group.
#include <kvtool/detail/bridge/operations.hpp>

#include <random>

#include "columns/select_rows.hpp"
#include "cpu/cpu_site.hpp"
#include "ops/host_sinks.hpp"
#include "support/backends.hpp"
#include "support/columns.hpp"
#include "support/oracle.hpp"

namespace kvtool::test {
namespace {

using testing::ElementsAre;

class Groups : public on_tuned_backends {
 protected:
  column reduced(column_view values, reduce_op op) {
    return tuned().reduce({std::vector<u8>(values.size()), values}, op, input_order::any).values;
  }
};
RUN_ON_TUNED_BACKENDS(Groups);

TEST_P(Groups, EveryReductionIntoBins) {
  std::size_t turn = 0;
  for (const reduce_op op : all_reductions) {
    for (const std::size_t width : {1, 3, 33}) {
      const dtype type =
          std::array{dtype::f32, dtype::i16, dtype::bf16, dtype::f64, dtype::u32}.at(++turn % 5);
      const std::size_t rows = turn % 7 == 0 ? 0 : 3000;
      const column keys =
          make_keys(turn % 2 == 0 ? dtype::i32 : dtype::f64,
                    {turn % 3 == 0 ? data::shape::zipf : data::shape::range, rows, 900});
      const column values = make_values(type, rows * width, turn);
      EXPECT_TRUE(same_results(host::dense_reduce({keys, host::rows_of(values, width)}, op,
                                                  {-2, 800, true}, tuned().how),
                               oracle::dense_fold(keys, values, op, -2, 800, width), op))
          << detail::facts_of(op).name << " of " << width << ' ' << name_of(type);
    }
  }
}

TEST_P(Groups, OneValueARowIntoFewBinsAndMany) {
  for (const std::size_t bins : {5000, 70000, 700000}) {
    const column keys = make_keys(dtype::i32, {data::shape::range, 3000, bins + bins / 50});
    const auto folded = [&](column_view rows, column_view values, reduce_op op) {
      return host::dense_reduce({rows, values}, op, {0, bins, true}, tuned().how);
    };
    for (const reduce_op op : {reduce_op::sum, reduce_op::mean, reduce_op::max}) {
      const column values = make_values(op == reduce_op::max ? dtype::i16 : dtype::f32, 3000, 1);
      EXPECT_TRUE(same(folded(keys, values, op), oracle::dense_fold(keys, values, op, 0, bins, 1)));
    }
    const std::vector<i64> least(3, INT64_MIN);
    EXPECT_ERROR(folded(of({9, 7, 9}), least, reduce_op::sum), overflow_error, "key 9 ");
    for (const reduce_op op : {reduce_op::sum, reduce_op::max})
      EXPECT_TRUE(
          same(folded(of({-1, 1, -1}), least, op).view().slice(0, 2), of<i64>({0, INT64_MIN})));
  }
}

TEST_P(Groups, BinsNameTheKeyThatHasNoneOrOverflows) {
  const auto sums = [&](std::initializer_list<i32> keys, const dense_options& options) {
    const std::vector<i64> values(2 * keys.size(), INT64_MAX);
    return host::dense_reduce({of(keys), host::rows_of(values, 2)}, reduce_op::sum, options,
                              tuned().how);
  };
  EXPECT_ERROR(sums({1, 9, 7}, {0, 4}), key_out_of_range, "key 9 ");
  EXPECT_ERROR(sums({6, 7, 7}, {5}), overflow_error, "key 7 ");
  EXPECT_TRUE(same(sums({1, 9, 9}, {0, 2, true}), of<i64>({0, 0, INT64_MAX, INT64_MAX})));
}

TEST_P(Groups, WideRowsOfFloatsSumAsTheirColumnsDo) {
  constexpr std::size_t width = 9;
  constexpr std::size_t rows = 1000;
  const column keys = make_keys(dtype::i32, {data::shape::zipf, rows, 40});
  for (const float stray : {1.0F, 0x1p-30F, 0x1p60F, 0x1p-140F, INFINITY, NAN}) {
    column values = make_values(dtype::f32, rows * width, 1);
    auto* cells = values.as<float>();
    for (std::size_t row = 0; row < rows; row += 100)
      cells[row * width] = row % 200 == 0 ? stray : -stray;
    std::vector<float> leading(rows);
    for (std::size_t row = 0; row < rows; ++row) leading[row] = cells[row * width];
    const column all =
        host::reduce({keys, host::rows_of(values, width)}, kvtool::sum, {}, tuned().how).values;
    const column one = host::reduce({keys, leading}, kvtool::sum, {}, backend::cpu).values;
    for (std::size_t group = 0; group < one.size(); ++group)
      EXPECT_TRUE(same(all.view().slice(group * width, 1), one.view().slice(group, 1))) << stray;
  }
}

TEST(WideRows, OfHalvesRoundAsSingleValuesDoAtEveryMagnitude) {
  constexpr std::size_t width = 40;
  std::mt19937_64 random(1);
  std::vector<u16> keys;
  std::vector<u16> bits;
  for (u16 group = 0; group < 1024; ++group) {
    for (std::size_t rows = group % 97 == 0 ? 70 : 1 + random() % 9; rows != 0; --rows) {
      keys.push_back(group);
      for (std::size_t i = 0; i < width; ++i)
        bits.push_back(static_cast<u16>(random() % 2 << 15 |
                                        std::min<u64>(32 * group + random() % 256, 0x7FFF)));
    }
  }
  std::vector<std::size_t> cells(bits.size());
  for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = keys[i / width] * width + i % width;
  const auto folded = [](column_view by, detail::value_rows values, const detail::fold_spec& what) {
    detail::host_table out;
    detail::ops::reduce(*detail::make_cpu_site(), {by, values}, what, input_order::any, out);
    return out.take().values;
  };
  for (const dtype type : {dtype::f16, dtype::bf16}) {
    const column_view values(type, reinterpret_cast<const std::byte*>(bits.data()), bits.size());
    for (const reduce_op op : {reduce_op::sum, reduce_op::mean}) {
      for (const dtype result : {dtype::bf16, dtype::f64})
        EXPECT_TRUE(
            same(folded(keys, {values, width}, {op, result}), folded(cells, values, {op, result})));
    }
  }
}

TEST_P(Groups, RowsOfValuesAreSubtractedAsTheirColumnsAre) {
  constexpr std::size_t width = 3;
  const column a_keys = make_keys(dtype::i32, {data::shape::zipf, 900, 300});
  const column b_keys = make_keys(dtype::i32, {data::shape::range, 400, 500});
  const auto column_of = [](const column& cells, std::size_t index) {
    std::vector<i64> rows;
    for (std::size_t i = index; i < cells.size(); i += width) rows.push_back(static_cast<i64>(i));
    return detail::gather(cells, rows);
  };
  for (const dtype type : {dtype::i16, dtype::f32}) {
    const column a = make_values(type, a_keys.size() * width, 1);
    const column b = make_values(type, b_keys.size() * width, 2);
    for (const join_kind join : {join_kind::outer, join_kind::inner, join_kind::left}) {
      const column_table all = host::diff({a_keys, host::rows_of(a, width)},
                                          {b_keys, host::rows_of(b, width)}, {join}, tuned().how);
      for (std::size_t i = 0; i < width; ++i) {
        const column_table one =
            host::diff({a_keys, column_of(a, i)}, {b_keys, column_of(b, i)}, {join}, backend::cpu);
        EXPECT_TRUE(same(all.keys, one.keys));
        EXPECT_TRUE(same(column_of(all.values, i), one.values));
      }
    }
  }
}

TEST_P(Groups, AnExtremeIsAtItsFirstRowOrTheFirstNan) {
  EXPECT_TRUE(same(reduced(of({3, 9, 1, 9, 1}), argmax), of<i64>({1})));
  EXPECT_TRUE(same(reduced(of({0.0F, -0.0F, 1.0F}), argmin), of<i64>({0})));
  for (const reduce_op op : {reduce_op::argmin, reduce_op::argmax})
    EXPECT_TRUE(same(reduced(of({-INFINITY, INFINITY, NAN, -NAN}), op), of<i64>({2})));
}

TEST_P(Groups, TheSpreadOfLargeIntegersIsExact) {
  for (const i64 base :
       {i64{1700000000000000000}, INT64_MAX - 3, INT64_MIN, i64{1700000000000000100}})
    EXPECT_TRUE(same(reduced(of({base + 1, base + 2, base + 3}), stddev), of({1.0}))) << base;
  EXPECT_TRUE(same(reduced(of({UINT64_MAX - 4, UINT64_MAX - 2, UINT64_MAX}), stddev), of({2.0})));
}

TEST_P(Groups, StringsAreComparedAndPicked) {
  const std::vector<i32> keys{1, 0, 1, 1};
  const column words(std::array{"b", "x", "\xC3\xA4", "b"});
  const auto result = [&](reduce_op op) {
    return tuned().reduce({keys, words}, op, input_order::any).values;
  };
  EXPECT_THAT(result(kvtool::min).to_strings(), ElementsAre("x", "b"));
  EXPECT_THAT(result(kvtool::max).to_strings(), ElementsAre("x", "\xC3\xA4"));
  EXPECT_THAT(result(last).to_strings(), ElementsAre("x", "b"));
  EXPECT_TRUE(same(result(distinct), of<i64>({1, 2})));
  EXPECT_TRUE(same(result(argmax), of<i64>({1, 2})));
  EXPECT_ERROR(result(mean), invalid_argument, "must be numbers");
}

TEST_P(Groups, KeysAsFirstSeen) {
  for (const std::size_t rows : {0, 1, 20001}) {
    const column a = make_keys(dtype::f32, {data::shape::zipf, rows, 300, 1});
    const column b = make_keys(dtype::i8, {data::shape::range, rows, 5, 2});
    for (const std::vector<column_view>& keys : {std::vector<column_view>{a}, {b}, {a, b}}) {
      const oracle::groups expected = oracle::as_first_seen(oracle::group_by(keys));
      const auto found = host::unique(keys, key_order::first_seen, tuned().how);
      for (std::size_t i = 0; i < keys.size(); ++i)
        EXPECT_TRUE(same(found.keys[i], expected.keys[i]));
      EXPECT_TRUE(same(found.counts, expected.counts));
      EXPECT_TRUE(same(found.inverse, expected.inverse));
      EXPECT_TRUE(same(found.first_rows, expected.first_rows));
    }
  }
  const column words(std::array{"b", "a", "b", "c"});
  EXPECT_THAT(host::unique(words, key_order::first_seen, tuned().how).keys[0].to_strings(),
              ElementsAre("b", "a", "c"));
}

TEST_P(Groups, RanksRunningSumsAndQuantiles) {
  for (const data::recipe& recipe : {data::recipe{data::shape::range, 0},
                                     {data::shape::equal, 5000},
                                     {data::shape::range, 2049, 2},
                                     {data::shape::range, 257, 200},
                                     {data::shape::zipf, 9001, 3000}}) {
    const column keys = make_keys(dtype::i32, recipe);
    const oracle::groups expected = oracle::group_by({keys});
    const host::grouping groups = host::group_by(keys, tuned().how);
    EXPECT_TRUE(same(groups.rank(), oracle::rank(expected, {}, false)));
    for (const dtype type : {dtype::i8, dtype::u32, dtype::f16, dtype::f64}) {
      const column cells = make_values(type, 3 * keys.size(), 1);
      const column_view values = cells.view().slice(0, keys.size());
      EXPECT_TRUE(same(groups.cumsum(host::rows_of(cells, 3)), oracle::cumsum(expected, cells, 3)));
      for (const bool descending : {false, true})
        EXPECT_TRUE(
            same(groups.rank(values, descending), oracle::rank(expected, values, descending)));
      for (const double share : {0.0, 0.3, 0.95, 1.0}) {
        EXPECT_THAT(groups.quantile(values, share).to_vector<double>(),
                    testing::Pointwise(testing::DoubleNear(type == dtype::u32 ? 1e-6 : 1e-9),
                                       oracle::quantile(expected, values, share)));
      }
    }
  }
}

TEST(WithinGroups, EdgesOfRanksRunningSumsAndQuantiles) {
  const host::grouping groups = host::group_by(of({5, 5, 5}));
  EXPECT_TRUE(same(groups.rank(std::nullopt, true), of<i64>({2, 1, 0})));
  EXPECT_TRUE(same(groups.rank(of({1.0F, NAN, 2.0F}), true), of<i64>({2, 0, 1})));
  EXPECT_TRUE(same(groups.rank(column(std::array{"b", "a", "b"})), of<i64>({1, 0, 2})));
  EXPECT_TRUE(same(groups.cumsum(of({1e16, 1.0, -1e16})), of({1e16, 1e16, 1.0})));
  EXPECT_ERROR((void)groups.cumsum(of<i64>({INT64_MAX, 1, -9})), overflow_error, "key 5 ");
  EXPECT_TRUE(same(groups.quantile(of({-1.5e308, 1.5e308, 1.5e308}), 0.125), of({-0.75e308})));
  EXPECT_TRUE(same(groups.quantile(of({1.0F, 2.0F, INFINITY}), 0.9), of<double>({INFINITY})));
  EXPECT_TRUE(same(groups.quantile(of({1.0F, 2.0F, NAN}), 0), of<double>({NAN})));
  EXPECT_ERROR((void)groups.quantile(of({1, 2, 3}), NAN), invalid_argument, "from 0 to 1");
}

}  // namespace
}  // namespace kvtool::test
