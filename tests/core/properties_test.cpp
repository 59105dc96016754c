// Laws that hold for any input, tried on seeded random ones.
#include <kvtool/accumulator.hpp>

#include <random>
#include <thread>

#include "columns/select_rows.hpp"
#include "io/render/number_text.hpp"
#include "support/backends.hpp"
#include "support/columns.hpp"

namespace kvtool::test {
namespace {

constexpr u64 seeds = 44;

/// The seed picks the key type, strings included, and both sides of a difference share it.
column_table random_table(u64 seed, u64 side = 0) {
  std::mt19937_64 random(2 * seed + side);
  const bool strings = seed % 11 == all_types.size();
  const std::size_t rows = random() % (2U << random() % 17);
  const data::recipe recipe{data::shapes.at(random() % data::shapes.size()).id, rows,
                            1 + random() % 3000, seed + 1};
  column keys = make_keys(strings ? dtype::i32 : all_types.at(seed % 11), recipe);
  if (strings) {
    column spelled(dtype::str, 0);
    for (std::size_t row = 0; row < rows; ++row) spelled.push_back(io::element_text(keys, row));
    keys = std::move(spelled);
  }
  return {std::move(keys), make_values(seed % 2 == 0 ? dtype::i32 : dtype::f64, rows, random())};
}

column_table shuffled(const column_table& rows, u64 seed) {
  auto order = detail::row_numbers(rows.keys.size()).to_vector<i64>();
  std::ranges::shuffle(order, std::mt19937_64(seed));
  return {detail::gather(rows.keys, order), detail::gather(rows.values, order)};
}

class Properties : public on_cpu_and_cuda {
 protected:
  column_table counted(column_view keys, input_order order = input_order::any) {
    return host::histogram(keys, order, GetParam());
  }
  column_table minus(const column_table& a, const column_table& b) {
    return host::diff(view_of(a), view_of(b), {}, GetParam());
  }
};
RUN_ON_HOST_BACKENDS(Properties);

TEST_P(Properties, ExpandInvertsHistogram) {
  for (u64 seed = 0; seed < seeds; ++seed) {
    const column keys = random_table(seed).keys;
    const column_table table = counted(keys);
    const column sorted = host::expand(table.keys, table.values, GetParam());
    EXPECT_EQ(sorted.size(), keys.size());
    EXPECT_TRUE(same(counted(sorted, input_order::sorted), table)) << seed;
  }
}

TEST_P(Properties, ATableMinusItselfIsZero) {
  for (u64 seed = 0; seed < seeds; ++seed) {
    const column_table a = random_table(seed);
    const column_table zero = minus(a, shuffled(a, seed));
    EXPECT_TRUE(same(zero.keys, counted(a.keys).keys));
    for (std::size_t row = 0; row < zero.values.size(); ++row)
      ASSERT_EQ(io::element_value(zero.values, row), 0) << seed;
  }
}

TEST_P(Properties, SwappingTheSidesNegatesADifference) {
  for (u64 seed = 0; seed < seeds; ++seed) {
    const column_table a = random_table(seed);
    const column_table b = random_table(seed, 1);
    const column_table forward = minus(a, b);
    const column_table backward = minus(b, a);
    ASSERT_TRUE(same(forward.keys, backward.keys));
    for (std::size_t row = 0; row < forward.values.size(); ++row)
      ASSERT_EQ(io::element_value(forward.values, row), -io::element_value(backward.values, row))
          << seed;
  }
}

TEST_P(Properties, NoResultDependsOnRowOrderOrChunking) {
  for (u64 seed = 0; seed < seeds; ++seed) {
    const auto op = static_cast<reduce_op>(seed % 5);
    const column_table rows = random_table(seed);
    const column_table mixed = shuffled(rows, seed);
    std::mt19937_64 random(seed);
    host::accumulator chunks(op, {std::size_t{1} << (16 + seed % 8)}, GetParam());
    std::size_t first = 0;
    do {
      const std::size_t size = random() % (rows.keys.size() - first + 1);
      chunks.add({mixed.keys.view().slice(first, size), mixed.values.view().slice(first, size)});
      first += size;
    } while (first < rows.keys.size());
    EXPECT_TRUE(
        same(chunks.finish(), host::reduce(view_of(rows), op, input_order::any, GetParam())))
        << seed;
  }
}

TEST_P(Properties, SeveralThreadsMayCallAtOnce) {
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (u64 thread = 0; thread < 4; ++thread) {
    threads.emplace_back([thread, where = GetParam()] {
      for (u64 seed = thread; seed < seeds; seed += 4) {
        const column_table rows = random_table(seed);
        EXPECT_TRUE(same(host::reduce(view_of(rows), sum, input_order::any, where),
                         host::reduce(view_of(rows), sum, input_order::any, backend::cpu)));
      }
      const column many = make_keys(dtype::u64, {data::shape::scattered, 1500000, 1000, thread});
      EXPECT_TRUE(same(host::histogram(many, input_order::any, where),
                       host::histogram(many, input_order::any, backend::cpu)));
    });
  }
}

}  // namespace
}  // namespace kvtool::test
