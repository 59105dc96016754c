// The fixture of the tests that drive small inputs down each route on the GPU.
#pragma once

#include <algorithm>
#include <array>

#include "base/sampling.hpp"
#include "support/backends.hpp"
#include "support/columns.hpp"
#include "support/oracle.hpp"

namespace kvtool::test {

inline constexpr std::size_t usual_rows = 150000;

/// The parameter is the shared memory of a block.
class Routes : public testing::TestWithParam<std::size_t> {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_GPU();
    thresholds.shared_bytes = GetParam();
  }

  /// Checks the result, and returns the algorithms that ran.
  std::vector<std::string> path_of(column_view keys) {
    run_report report;
    EXPECT_TRUE(
        same(detail::make_cuda_engine(&report, thresholds)->histogram(keys, input_order::any),
             oracle::histogram(keys)));
    return report.path;
  }

  void expect_path(data::shape form, u64 distinct, const std::vector<std::string>& expected) {
    for (const dtype type : {dtype::u32, dtype::i64}) {
      EXPECT_THAT(path_of(make_keys(type, {form, usual_rows, distinct})),
                  testing::IsSupersetOf(expected))
          << name_of(type);
    }
  }

  /// Checks all that the grouping stage gives, and that these algorithms gave it.
  void expect_groups(column_view keys, const std::vector<std::string>& expected) {
    run_report report;
    report.seed = 7;
    const auto engine = detail::make_cuda_engine(&report, thresholds);
    const oracle::groups groups = oracle::group_by({keys});
    const column_table counted = oracle::histogram(keys);
    EXPECT_TRUE(same(engine->histogram(keys, input_order::any), counted));
    const column_table numbered = engine->inverse_index(keys);
    EXPECT_TRUE(same(numbered.keys, counted.keys));
    EXPECT_TRUE(same(numbered.values, groups.inverse));
    EXPECT_TRUE(same(engine->first_occurrence(keys).values, groups.first_rows));
    for (const auto& [type, op] : {std::pair(dtype::f32, reduce_op::sum),
                                   {dtype::f64, reduce_op::mean},
                                   {dtype::i32, reduce_op::sum},
                                   {dtype::f32, reduce_op::min}}) {
      const column values = make_values(type, keys.size(), 1);
      EXPECT_TRUE(same(engine->reduce({keys, values}, op, input_order::any),
                       oracle::reduce({keys, values}, op)));
    }
    EXPECT_THAT(report.path, testing::IsSupersetOf(expected));
  }

  /// Leaves every key to the partition of the grouping stage. Returns that one's name.
  std::string force_passes(std::size_t passes) {
    thresholds.probe_rows = thresholds.presence_rows = detail::unlimited;
    thresholds.passes = passes;
    return std::array{"one", "two", "three"}.at(passes - 1) + std::string("-pass-partition");
  }

  /// `shown` at every row the probe reads, and `hidden` everywhere else.
  static column disguised(const data::recipe& hidden, const data::recipe& shown) {
    column keys = make_keys(dtype::u64, hidden);
    for (u64 i = 0; i < 4096; ++i) {
      const u64 row = detail::sample_row(i, 4096, hidden.rows);
      for (u64 seen = row; seen < std::min(row + 2, hidden.rows); ++seen)
        keys.as<u64>()[seen] = shown.key_at<u64>(seen);
    }
    return keys;
  }

  detail::tuning thresholds = eager_thresholds();
};

}  // namespace kvtool::test
