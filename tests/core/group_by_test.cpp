#include <kvtool/host_group_by.hpp>
#include <kvtool/host_merge.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <map>
#include <random>
#include <set>

#include "columns/convert.hpp"
#include "columns/elements.hpp"
#include "columns/select_rows.hpp"
#include "cpu/cpu_site.hpp"
#include "support/backends.hpp"
#include "support/columns.hpp"
#include "support/oracle.hpp"

namespace kvtool::test {
namespace {

class HostGroupBy : public on_cpu_and_cuda {};
RUN_ON_HOST_BACKENDS(HostGroupBy);

/// The rows of each key, by the codes of its columns.
using members_by_key = std::map<std::vector<u64>, std::vector<i64>>;

members_by_key members_of(const std::vector<column_view>& columns) {
  members_by_key members;
  for (std::size_t row = 0; row < columns.front().size(); ++row) {
    std::vector<u64> key;
    key.reserve(columns.size());
    for (const column_view& part : columns) key.push_back(detail::key_reader(part)[row]);
    members[key].push_back(static_cast<i64>(row));
  }
  return members;
}

void expect_grouped(const host::grouping& groups, const std::vector<column_view>& columns) {
  const members_by_key members = members_of(columns);
  ASSERT_EQ(groups.size(), members.size());
  std::vector<i64> counts;
  std::vector<i64> firsts;
  std::vector<i64> offsets{0};
  std::vector<i64> order;
  std::vector<i64> inverse(columns.front().size());
  for (const auto& [key, rows] : members) {
    for (std::size_t i = 0; i < key.size(); ++i)
      ASSERT_EQ(detail::key_reader(groups.keys(i))[counts.size()], key[i]);
    for (const i64 row : rows) inverse[row] = std::ssize(counts);
    counts.push_back(std::ssize(rows));
    firsts.push_back(rows.front());
    order.insert(order.end(), rows.begin(), rows.end());
    offsets.push_back(std::ssize(order));
  }
  EXPECT_TRUE(same(groups.inverse(), inverse));
  EXPECT_TRUE(same(groups.counts(), counts));
  EXPECT_TRUE(same(groups.first_rows(), firsts));
  EXPECT_TRUE(same(groups.offsets(), offsets));
  EXPECT_TRUE(same(groups.order(), order));
}

column halves_of(std::initializer_list<float> values, dtype type = dtype::f16) {
  return detail::narrowed(of(values), type);
}

TEST_P(HostGroupBy, CompoundKeysOfAnyWidthMatchTheOracle) {
  constexpr std::array shapes{data::shape::range, data::shape::scattered, data::shape::zipf,
                              data::shape::equal, data::shape::uniform};
  std::mt19937_64 random(1);
  for (int turn = 0; turn < 60; ++turn) {
    const u64 rows = turn < 2 ? turn : random() % 3000;
    detail::batch columns;
    for (int i = 0; i <= turn % 8; ++i) {
      const data::shape shape = shapes.at(random() % (i < 4 ? 4 : 5));
      columns.push_back(
          make_keys(all_types.at(random() % 10), {shape, rows, 1 + random() % 6, random()}));
    }
    SCOPED_TRACE(turn);
    expect_grouped(host::group_by(detail::view_of(columns), GetParam()), detail::view_of(columns));
  }
}

TEST_P(HostGroupBy, TakesStringsMatricesAndWideIntegers) {
  const std::vector<std::string> names{"b", "a", "b", "a"};
  EXPECT_TRUE(same(host::group_by(names, GetParam()).inverse(), of<i64>({1, 0, 1, 0})));
  const auto mixed = host::group_by({column(names), of<float>({-0.0F, NAN, 0, 1})}, GetParam());
  EXPECT_THAT(mixed.keys(0).to_strings(), testing::ElementsAre("a", "a", "b"));
  EXPECT_TRUE(same(mixed.keys(1), of<float>({1, NAN, 0})));

  const auto cells = host::group_by(host::rows_of(of<i16>({2, -1, 1, 7, 2, -1}), 2), GetParam());
  EXPECT_TRUE(same(cells.keys(), of<i16>({1, 7, 2, -1})));

  const detail::wide_int big = detail::wide_int{1} << 100;
  const std::vector keys{big, -big, big + 1, big, detail::wide_int{-1}};
  const auto wide = host::group_by(keys, GetParam());
  EXPECT_TRUE(wide.keys<detail::wide_int>() ==
              (std::vector{-big, detail::wide_int{-1}, big, big + 1}));
  EXPECT_TRUE(same(wide.counts(), of<i64>({1, 1, 2, 1})));
}

TEST_P(HostGroupBy, RefusesWhatDoesNotFit) {
  const auto groups = host::group_by({of({1, 1}), of({2, 2})}, GetParam());
  EXPECT_ERROR(host::group_by({of({1, 1}), of({2})}), invalid_argument, "one length");
  EXPECT_ERROR(host::rows_of(of({1, 2, 3}), 2), invalid_argument, "whole rows");
  EXPECT_ERROR((void)groups.keys(2), invalid_argument, "no column 2");
  EXPECT_ERROR((void)groups.reduce(of({1}), sum), invalid_argument, "2 keys but 1 values");
  EXPECT_ERROR((void)groups.expand(of({1, 2})), invalid_argument, "1 keys but 2 values");
  EXPECT_ERROR((void)groups.reduce(of<i64>({INT64_MAX, 1}), sum), overflow_error, "key (1, 2) ");
  EXPECT_ERROR(host::reduce({of({2, 1}), of({1, 1})}, median, input_order::sorted), unsorted_input,
               "row 2 ");
}

TEST(HostGrouping, EachOperationOfEachColumnMatchesTheOracle) {
  constexpr std::size_t width = 3;
  const column keys = make_keys(dtype::i32, {data::shape::zipf, 2000, 200});
  const members_by_key members = members_of({keys});
  // The second keeps no results in tables, and uses threads.
  for (const detail::tuning& thresholds :
       {detail::tuning{}, {.parallel_rows = 2, .cpu_counters = 4}, {.parallel_rows = 500}}) {
    const host::grouping grouped =
        host::group_by(keys, detail::make_cpu_engine(nullptr, thresholds)->how);
    for (const dtype type : {dtype::i16, dtype::u32, dtype::f32, dtype::f64}) {
      const column values = make_values(type, keys.size() * width, 3);
      const std::vector<double> all =
          detail::converted(values, dtype::f64).view().to_vector<double>();
      const auto result = [&](reduce_op op) {
        return detail::converted(grouped.reduce({values, width}, op), dtype::f64)
            .view()
            .to_vector<double>();
      };
      std::map<reduce_op, std::vector<double>> found;
      for (int op = 0; op <= static_cast<int>(reduce_op::distinct); ++op)
        found[reduce_op(op)] = result(reduce_op(op));
      std::size_t at = 0;
      for (const auto& [key, rows] : members) {
        for (std::size_t part = 0; part < width; ++part, ++at) {
          std::vector<double> own;
          for (const i64 row : rows) own.push_back(all[row * width + part]);
          const std::size_t n = own.size();
          ASSERT_EQ(found[count][at], n);
          ASSERT_EQ(found[first][at], own.front());
          ASSERT_EQ(found[last][at], own.back());
          const std::vector<u8> one_key(n);
          for (const reduce_op op :
               {reduce_op::sum, reduce_op::mean, reduce_op::min, reduce_op::max})
            ASSERT_EQ(found[op][at],
                      host::reduce({one_key, own}, op, {}, backend::cpu).values.as<double>()[0]);
          std::ranges::sort(own);
          ASSERT_EQ(found[median][at], (own[(n - 1) / 2] + own[n / 2]) / 2);
          ASSERT_EQ(found[distinct][at], std::set(own.begin(), own.end()).size());
          long double squares = 0;
          for (const double value : own)
            squares += std::pow(value - static_cast<long double>(found[mean][at]), 2);
          const auto spread = static_cast<double>(std::sqrt(squares / (n - 1)));
          ASSERT_THAT(found[stddev][at],
                      testing::NanSensitiveDoubleNear(spread, n == 1 ? 0 : spread * 0x1p-49));
        }
      }
    }
  }
}

TEST_P(HostGroupBy, StddevIsAccurateFarFromZeroAndIgnoresOrder) {
  std::vector<double> values(100000);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = 1e9 + 0.1 * static_cast<double>(i % 3);
  long double total = 0;
  long double squares = 0;
  for (const double value : values) {
    total += value - 1e9;
    squares += static_cast<long double>(value - 1e9) * (value - 1e9);
  }
  const auto exact = static_cast<double>(
      std::sqrt((squares - total * total / values.size()) / (values.size() - 1)));
  const std::vector<u8> keys(values.size());
  const column spread = host::reduce({keys, values}, stddev, {}, GetParam()).values;
  EXPECT_NEAR(spread.as<double>()[0], exact, exact * 1e-14);
  std::ranges::shuffle(values, std::mt19937(1));
  EXPECT_TRUE(same(host::reduce({keys, values}, stddev, {}, GetParam()).values, spread));
}

TEST_P(HostGroupBy, SpecialValuesFollowTheRules) {
  const auto groups = host::group_by(of({1, 1, 1, 2, 2, 3}), GetParam());
  const column values = of<double>({1, NAN, -NAN, -0.0, 0.0, INFINITY});
  EXPECT_TRUE(same(groups.reduce(values, median), of<double>({NAN, 0, INFINITY})));
  EXPECT_TRUE(same(groups.reduce(values, distinct), of<i64>({2, 1, 1})));
  EXPECT_TRUE(same(groups.reduce(values, stddev), of<double>({NAN, 0, NAN})));
  EXPECT_TRUE(same(groups.reduce(values, first), of<double>({1, -0.0, INFINITY})));
  EXPECT_TRUE(same(host::reduce({of({1, 1}), of<i64>({INT64_MAX, INT64_MAX})}, median).values,
                   of({0x1p63})));
}

TEST_P(HostGroupBy, RowsOfValuesAreReducedSubtractedAndExpanded) {
  const column a = of({1, 10, 2, 20, 3, 30});
  const column b = of<u8>({1, 1, 5, 5});
  const column a_keys = of({7, 4, 7});
  const column b_keys = of<i64>({7, 9});
  const host::matrix_table left{a_keys, host::rows_of(a, 2)};
  const host::matrix_table right{b_keys, host::rows_of(b, 2)};
  EXPECT_TRUE(
      same(host::reduce(left, sum, {}, GetParam()), table_of<i32, i64>({4, 7}, {2, 20, 4, 40})));
  EXPECT_TRUE(same(host::diff(left, right, {}, GetParam()),
                   table_of<i64, i64>({4, 7, 9}, {2, 20, 3, 39, -5, -5})));
  EXPECT_TRUE(same(host::diff(left, right, {join_kind::inner}, GetParam()),
                   table_of<i64, i64>({7}, {3, 39})));
  EXPECT_TRUE(
      same(host::expand(left.values, of({0, 2, 1}), GetParam()), of({2, 20, 2, 20, 3, 30})));
  EXPECT_TRUE(
      same(host::group_by(a_keys, GetParam()).expand(right.values), of<u8>({5, 5, 1, 1, 5, 5})));
  EXPECT_ERROR(host::diff(left, {b_keys, host::rows_of(b_keys, 1)}), invalid_argument, "one width");
}

TEST(HalfFormat, EveryValueSurvivesAndTiesGoToEven) {
  for (const dtype type : {dtype::f16, dtype::bf16}) {
    const detail::half_format format = detail::format_of(type);
    const auto infinity = static_cast<u16>(format.infinity());
    for (u16 bits = 0; bits < infinity; ++bits) {
      const double value = format.widen(bits);
      ASSERT_EQ(format.round(value), bits);
      ASSERT_EQ(format.round(-value), bits | 0x8000);
      const bool is_greatest = bits + 1 == infinity;
      const double next = is_greatest ? 2 * value - format.widen(bits - 1) : format.widen(bits + 1);
      const double tie = (value + next) / 2;
      ASSERT_EQ(format.round(tie), bits + bits % 2);
      ASSERT_EQ(format.round(std::nextafter(tie, 0)), bits);
      ASSERT_EQ(format.round(std::nextafter(tie, next)), bits + 1);
    }
    EXPECT_EQ(format.widen(format.round(1e300)), INFINITY);
    EXPECT_TRUE(std::isnan(format.widen(format.round(NAN))));
  }
  EXPECT_EQ(detail::half_format::ieee().widen(0x7BFF), 65504);
  EXPECT_EQ(detail::half_format::ieee().widen(1), 0x1p-24);
}

TEST_P(HostGroupBy, HalvesAndBooleansKeepTheirTypes) {
  for (const dtype type : {dtype::f16, dtype::bf16}) {
    const column keys = halves_of({3, NAN, 1, 3, NAN, 2, 1}, type);
    EXPECT_TRUE(same(host::histogram(keys, {}, GetParam()),
                     {halves_of({1, 2, 3, NAN}, type), of<i64>({2, 1, 2, 2})}));
    const column ones = host::expand(halves_of({1}, type), of({100000}), GetParam());
    EXPECT_TRUE(
        same(host::reduce({ones, ones}, sum, {}, GetParam()), {halves_of({1}, type), of({1e5})}));
    const column pairs = of({1, 2, 1, 1, 2, 3, 3});
    const column least = halves_of({1, NAN, 1}, type);
    EXPECT_TRUE(same(host::reduce({pairs, keys}, kvtool::min, {}, GetParam()).values, least));
    EXPECT_TRUE(same(host::group_by(pairs).reduce(keys, kvtool::min), least));
    EXPECT_TRUE(
        same(host::diff({pairs, keys}, {of({3}), halves_of({0.5}, type)}, {}, GetParam()).values,
             halves_of({7, NAN, 2.5}, type)));
    EXPECT_TRUE(same(host::expand_by_key({keys, keys}, of({2.0F, 9.0F}), of({0.25}), GetParam()),
                     halves_of({2, 0.25}, type)));
    EXPECT_ERROR(host::expand_by_key({keys, keys}, keys, of({0.1})), invalid_argument, "no exact");
    EXPECT_TRUE(same(host::dense_histogram(keys, {1, 2, true}, GetParam()), of<i64>({2, 1})));
    EXPECT_TRUE(same(host::binned_histogram(keys, {0, 4, 2, true}, GetParam()), of<i64>({2, 3})));
  }
  const column flags = of({true, false, true});
  EXPECT_TRUE(
      same(host::histogram(flags, {}, GetParam()), table_of<bool, i64>({false, true}, {1, 2})));
  EXPECT_TRUE(same(host::reduce({flags, flags}, sum, {}, GetParam()).values, of<u64>({0, 2})));
  EXPECT_TRUE(
      same(host::reduce({flags, flags}, kvtool::max, {}, GetParam()).values, of({false, true})));
  EXPECT_TRUE(same(host::expand(flags, flags, GetParam()), of({true, true})));
}

TEST_P(HostGroupBy, AKeyThatIsDroppedCannotOverflow) {
  const column_table rows = table_of<i32, i64>({5, 5, 0}, {INT64_MAX, 1, 1});
  const column_table other = table_of<i32, i64>({0}, {3});
  EXPECT_TRUE(
      same(host::weighted_histogram(view_of(rows), {0, 1, true}, GetParam()), of<i64>({1})));
  EXPECT_TRUE(
      same(host::binned_histogram(view_of(rows), {0, 2, 2, true}, GetParam()), of<i64>({1, 0})));
  EXPECT_ERROR(host::weighted_histogram(view_of(rows), {0, 6, true}, GetParam()), overflow_error,
               "key 5 ");
  const auto added = [&](const column_table& a, const column_table& b, join_kind join) {
    return host::merge<i32, i64>(view_of(a), view_of(b), std::plus<>(), 0, 0, {join}, GetParam())
        .values;
  };
  EXPECT_THAT(added(rows, other, join_kind::inner), testing::ElementsAre(4));
  EXPECT_THAT(added(other, rows, join_kind::left), testing::ElementsAre(4));
  EXPECT_ERROR(added(rows, other, join_kind::left), overflow_error, "key 5 ");
}

TEST(CpuRoutes, EachGivesTheOraclesRows) {
  const detail::tuning eager{.parallel_rows = 1000};
  std::set<std::string> seen;
  u64 turn = 0;
  for (const data::shape shape :
       {data::shape::range, data::shape::scattered, data::shape::zipf, data::shape::sorted,
        data::shape::normal, data::shape::sparse_bits}) {
    for (const u64 keys : {3, 700, 100000}) {
      for (const dtype type : {dtype::i16, dtype::u32, dtype::i64, dtype::f64}) {
        ++turn;
        const column_table rows{make_keys(type, {shape, 20000, keys, turn}),
                                make_values(all_types.at(turn % 10), 20000, turn)};
        run_report report;
        const auto engine = detail::make_cpu_engine(
            &report, turn % 3 == 0 ? detail::tuning{.parallel_rows = 20000} : eager);
        const column_table counted = oracle::histogram(rows.keys);
        ASSERT_TRUE(same(engine->histogram(rows.keys, {}), counted)) << turn;
        const column_table numbered = engine->inverse_index(rows.keys);
        ASSERT_TRUE(same(numbered.keys, counted.keys)) << turn;
        ASSERT_TRUE(
            same(numbered.values,
                 oracle::expand_by_key({counted.keys, detail::row_numbers(counted.keys.size())},
                                       rows.keys, of<i64>({0}))))
            << turn;
        const reduce_op op = turn % 2 == 0 ? reduce_op::mean : reduce_op::min;
        ASSERT_TRUE(same(engine->reduce(view_of(rows), op, {}), oracle::reduce(view_of(rows), op)))
            << turn;
        seen.insert(report.path.begin(), report.path.end());
      }
    }
  }
  EXPECT_THAT(seen, testing::IsSupersetOf({"direct-counters", "dictionary", "presence-bitmap",
                                           "partition-sort", "sorted-runs"}));
}

TEST(HostCalls, WorkInAForkedChild) {
  const column keys = make_keys(dtype::u64, {data::shape::uniform, 400000});
  const auto distinct_keys = [&] { return host::histogram(keys, {}, backend::cpu).keys.size(); };
  const std::size_t expected = distinct_keys();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(distinct_keys() == expected ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(distinct_keys(), expected);
}

TEST(Columns, TakeTheirOwnRows) {
  column words(std::array{"a string of some length"});
  column numbers = of({7});
  for (int i = 0; i < 10; ++i) {
    words.push_back(words.string_at(0));
    words.append(words);
    numbers.append(numbers);
  }
  EXPECT_THAT(words.to_strings(), testing::Each("a string of some length"));
  EXPECT_EQ(numbers.to_vector<int>(), std::vector(1024, 7));
}

}  // namespace
}  // namespace kvtool::test
