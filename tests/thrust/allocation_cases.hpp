// Every call, under an allocator that fails at each allocation in turn.
#pragma once

#include <kvtool/kvtool.hpp>

#include "support/columns.hpp"
#include "support/thrust_engine.hpp"

namespace kvtool::test {

/// Runs `call` until it needs fewer allocations than the one that is set to fail. `after` follows
/// each failure.
template <class Allocator>
void fail_each_allocation(
    Allocator& memory, const char* name, const std::function<void()>& call,
    const std::function<void()>& after = [] {}) {
  const std::size_t held = memory.held;
  for (std::size_t turn = 1;; ++turn) {
    memory.fail_at = memory.allocations + turn;
    try {
      call();
      EXPECT_LT(memory.allocations, std::exchange(memory.fail_at, 0)) << name << " hid a failure";
      return;
    } catch (const out_of_memory&) {
      ASSERT_EQ(memory.held, held) << name << " leaks at allocation " << turn;
      memory.fail_at = 0;
      after();
    }
  }
}

template <class Policy, class Allocator>
void fail_in_every_operation(const Policy& policy, Allocator& memory, const data::recipe& recipe) {
  const auto keys = upload<u32>(make_keys(dtype::u32, recipe));
  const auto counts = upload<i64>(make_counts(dtype::i64, recipe.rows, 2));
  thrust::device_vector<u32> keys_out(2 * recipe.rows);
  thrust::device_vector<i64> out(2 * recipe.rows);
  const auto first = keys.begin();
  const auto last = keys.end();
  const auto values = counts.begin();
  const std::size_t before = memory.allocations;
  const auto each = [&](const char* name, const std::function<void()>& call) {
    fail_each_allocation(memory, name, call);
  };
  each("histogram", [&] { histogram(policy, first, last, keys_out.begin(), out.begin()); });
  each("dense", [&] {
    dense_histogram(policy, first, last, out.begin(), out.end(), {0, std::nullopt, true});
  });
  each("binned", [&] { binned_histogram(policy, first, last, out.begin(), {0, 0x1p32, 9}); });
  each("weighted", [&] {
    weighted_histogram(policy, first, last, values, out.begin(), out.end(),
                       {0, std::nullopt, true});
  });
  each("top", [&] { top(policy, first, last, 5, keys_out.begin(), out.begin()); });
  each("inverse", [&] { inverse_index(policy, first, last, keys_out.begin(), out.begin()); });
  each("first", [&] { first_occurrence(policy, first, last, keys_out.begin(), out.begin()); });
  each("expand", [&] { expand(policy, first, last, values, keys_out.begin()); });
  each("lazy", [&] { (void)lazy_expand(policy, first, last, values); });
  each("by key", [&] { expand_by_key(policy, first, last, values, first, last, out.begin()); });
  each("reduce",
       [&] { kvtool::reduce(policy, first, last, values, keys_out.begin(), out.begin(), sum); });
  each("diff", [&] {
    diff(policy, first, last, values, first + 1, last, values, keys_out.begin(), out.begin());
  });
  each("merge", [&] {
    kvtool::merge(policy, first, last, values, first + 1, last, values, keys_out.begin(),
                  out.begin(), thrust::plus<i64>());
  });
  each("group by", [&] {
    const auto groups = group_by(policy, first, last);
    groups.order(out.begin());
    groups.reduce(values, out.begin(), kvtool::distinct);
    groups.expand(values, out.begin());
  });
  EXPECT_GT(memory.allocations, before + 26);
  EXPECT_EQ(memory.held, 0U);
}

template <class Policy, class Allocator>
void fail_in_every_change_of_a_map(const Policy& policy, Allocator& memory) {
  const auto keys = upload<u32>(make_keys(dtype::u32, {data::shape::zipf, 6000, 4000}));
  const auto values = upload<i64>(make_values(dtype::i64, keys.size(), 1));
  const auto third = [&](int number) { return keys.begin() + 2000 * number; };
  std::optional<sorted_map<u32, i64, Policy>> map;
  fail_each_allocation(memory, "build",
                       [&] { map.emplace(policy, third(0), third(1), values.begin()); });
  const auto change = [&](const char* name, const std::function<void()>& call) {
    const std::size_t size = map->size();
    const column answers = download(map->find(keys, -1));
    fail_each_allocation(memory, name, call, [&] {
      EXPECT_EQ(map->size(), size) << name;
      EXPECT_TRUE(same(download(map->find(keys, -1)), answers)) << name;
    });
    EXPECT_NE(map->size(), size) << name;
  };
  change("assign", [&] { map->insert_or_assign(third(1), third(2), values.begin()); });
  change("reduce", [&] {
    map->insert_or_reduce(third(2), third(3), values.begin(), thrust::maximum<i64>());
  });
  change("erase", [&] { map->erase(third(0), third(1)); });
  map.reset();
  EXPECT_EQ(memory.held, 0U);
}

}  // namespace kvtool::test
