#include <kvtool/accumulator.hpp>

#include <map>
#include <numeric>

#include "stream/accumulator_access.hpp"
#include "support/backends.hpp"
#include "support/columns.hpp"

namespace kvtool::test {
namespace {

using testing::Contains;
using testing::ElementsAre;

constexpr std::size_t tiny_limit = std::size_t{64} << 10;

column as_strings(const column& numbers) {
  column strings(dtype::str, 0);
  for (const u32 number : numbers.to_vector<u32>()) strings.push_back(std::to_string(number));
  return strings;
}

class Accumulator : public on_cpu_and_cuda {};
RUN_ON_HOST_BACKENDS(Accumulator);

TEST_P(Accumulator, GivesTheBitsOfOneCallHoweverItIsBatched) {
  constexpr std::size_t rows = 20000;
  std::vector<column> all_keys;
  all_keys.push_back(make_keys(dtype::f32, {data::shape::normal, rows}));
  all_keys.push_back(make_keys(dtype::i8, {data::shape::uniform, rows}));
  all_keys.push_back(make_keys(dtype::u64, {data::shape::sorted, rows, 9000}));
  all_keys.push_back(as_strings(make_keys(dtype::u32, {data::shape::zipf, rows, 50000})));
  for (const column& keys : all_keys) {
    for (const dtype type : {dtype::i16, dtype::f64}) {
      const column values = make_values(type, rows, 7);
      for (const reduce_op op :
           {reduce_op::count, reduce_op::sum, reduce_op::mean, reduce_op::min, reduce_op::max}) {
        host::accumulator small(op, {tiny_limit}, GetParam());
        host::accumulator large(op, {}, GetParam());
        for (std::size_t first = 0, size = 1; first < rows;
             first += size, size = std::min(3 * size, rows - first))
          (size % 2 == 0 || size > 1000 ? small : large)
              .add({keys.view().slice(first, size), values.view().slice(first, size)});
        small.merge(large);
        EXPECT_TRUE(
            same(small.finish(), host::reduce({keys, values}, op, input_order::any, backend::cpu)));
        EXPECT_TRUE(large.finish().keys.empty());
      }
    }
  }
}

TEST_P(Accumulator, PassesOverMissingValuesAndPutsMissingKeysLast) {
  constexpr i64 no_key = 1 << 20;
  column keys(dtype::i64, 9000);
  column values(dtype::f64, keys.size());
  std::map<i64, std::vector<double>> groups;
  for (std::size_t row = 0; row < keys.size(); ++row) {
    keys.as<i64>()[row] = static_cast<i64>(row * 7 % 5000);
    values.as<double>()[row] = static_cast<double>(row % 11) - 20;
    // The first batches have no holes.
    if (row > 3000 && row % 13 == 0) keys.set_missing(row);
    if (row > 3000 && row % 3 == 0) values.set_missing(row);
    std::vector<double>& group = groups[keys.is_missing(row) ? no_key : keys.as<i64>()[row]];
    if (!values.is_missing(row)) group.push_back(values.as<double>()[row]);
  }
  for (const reduce_op op : {reduce_op::count, reduce_op::mean, reduce_op::max}) {
    std::array<host::accumulator, 2> parts{host::accumulator(op, {tiny_limit}, GetParam()),
                                           host::accumulator(op, {}, GetParam())};
    for (std::size_t first = 0; first < keys.size(); first += 1000) {
      const auto batch = [&](const column& all) {
        return first < 3000 ? all.view().with_validity(nullptr).slice(first, 1000)
                            : all.view().slice(first, 1000);
      };
      parts.at(first / 1000 % 2).add({batch(keys), batch(values)});
    }
    parts[0].merge(parts[1]);
    detail::accumulator_access::restore(
        parts[1], view_of(detail::accumulator_access::save(parts[0])), dtype::f64);
    for (host::accumulator& each : parts) {
      const column_table result = each.finish();
      ASSERT_EQ(result.keys.size(), groups.size());
      std::size_t row = 0;
      for (const auto& [key, group] : groups) {
        ASSERT_EQ(result.keys.is_missing(row) ? no_key : result.keys.as<i64>()[row], key);
        ASSERT_EQ(result.values.is_missing(row), group.empty() && op != reduce_op::count);
        if (op == reduce_op::count) {
          ASSERT_EQ(result.values.as<i64>()[row], std::ssize(group));
        } else if (!group.empty()) {
          ASSERT_EQ(result.values.as<double>()[row], op == reduce_op::max
                                                         ? std::ranges::max(group)
                                                         : std::reduce(group.begin(), group.end()) /
                                                               static_cast<double>(group.size()));
        }
        ++row;
      }
    }
  }
}

TEST_P(Accumulator, SpillsAndGivesItsResultInBatches) {
  const column keys = make_keys(dtype::u64, {data::shape::unique, 100000});
  run_report report;
  host::accumulator counts(reduce_op::count, {tiny_limit}, {GetParam(), &report});
  counts.add(keys);
  column distinct(dtype::u64, 0);
  counts.finish([&](table_view rows) {
    EXPECT_LT(rows.keys.size_bytes(), tiny_limit / 2);
    distinct.append(rows.keys);
  });
  EXPECT_TRUE(same(distinct, host::histogram(keys).keys));
  EXPECT_THAT(report.path, Contains("spill-runs"));
}

TEST_P(Accumulator, OnlyTheFinalSumMustFit) {
  host::accumulator sums(sum, {}, GetParam());
  sums.add({of<u8>({1, 1}), of<i64>({INT64_MAX, INT64_MAX})});
  sums.add({of<u8>({1}), of<i64>({-INT64_MAX})});
  EXPECT_THAT(sums.finish().values.to_vector<i64>(), ElementsAre(INT64_MAX));
  sums.add({of<u8>({4}), of<i64>({INT64_MAX})});
  sums.add({of<u8>({4}), of<i64>({1})});
  EXPECT_ERROR(sums.finish(), overflow_error, "key 4");
  EXPECT_ERROR(sums.finish(), invalid_argument, "lost rows");
}

TEST_P(Accumulator, CountsText) {
  std::string text;
  for (int i = 0; i < 30000; ++i) text += std::to_string(i * i % 7919) + (i % 9 == 0 ? "\n" : " ");
  host::accumulator words(count, {tiny_limit}, GetParam());
  words.add_text(text);
  EXPECT_TRUE(same(words.finish(), host::count_tokens(text, {}, backend::cpu)));
}

TEST(AccumulatorMoves, TakeItsRowsAlong) {
  host::accumulator first(count, {}, backend::cpu);
  first.add(of({4, 4}));
  host::accumulator second(std::move(first));
  first = std::move(second);
  EXPECT_TRUE(same(first.finish(), table_of<i32, i64>({4}, {2})));
  EXPECT_TRUE(same(first.finish(), table_of<i32, i64>({}, {})));
}

TEST(AccumulatorErrors, AreTyped) {
  host::accumulator sums(sum);
  host::accumulator counts(count, {tiny_limit, "/no/such/directory"});
  EXPECT_ERROR(sums.add(of({1})), invalid_argument, "needs a value");
  sums.add({of({1}), of({1})});
  EXPECT_ERROR(sums.add({of({1.0}), of({1})}), invalid_argument, "type i32");
  EXPECT_ERROR(sums.add({of({1}), of({1.0})}), invalid_argument, "one value type");
  EXPECT_ERROR(sums.merge(counts), invalid_argument, "same operation");
  EXPECT_ERROR(counts.add(make_keys(dtype::u64, {data::shape::unique, 10000})), io_error,
               "/no/such/directory");
  EXPECT_ERROR(counts.finish(), invalid_argument, "lost rows");
}

}  // namespace
}  // namespace kvtool::test
