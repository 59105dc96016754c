// Every host call, while the host's heap fails at each allocation in turn.
#include <kvtool/kvtool.hpp>

#include "heap/failing_heap.hpp"
#include "support/columns.hpp"

namespace kvtool::test {
namespace {

enum class turns : std::uint8_t { each, thinning };

/// `call` must throw out_of_memory or give its usual result, and then hold no memory.
void fail_in(const char* name, turns pace, const std::function<column_table(execution)>& call) {
  const column_table expected = call(backend::cpu);
  std::size_t errors = 0;
  bool failed = true;
  for (i64 turn = 0; failed; turn += pace == turns::each ? 1 : 1 + turn / 4) {
    const i64 held = live_blocks();
    try {
      run_report report;
      fail_after(turn);
      const column_table result = call({backend::cpu, &report});
      failed = stop_failing();
      ASSERT_TRUE(same(result, expected)) << name << " at allocation " << turn;
    } catch (const out_of_memory&) {
      ASSERT_TRUE(stop_failing()) << name;
      ++errors;
    }
    ASSERT_EQ(live_blocks(), held) << name << " leaks at allocation " << turn;
  }
  EXPECT_NE(errors, 0U) << name;
}

column_table alone(column result) { return {std::move(result), {}}; }

std::string text_of(const column& numbers) {
  std::string text;
  for (const u32 number : numbers.to_vector<u32>()) text += "Key/" + std::to_string(number) + ", ";
  return text;
}

void fail_in_keyed_calls(const column& keys, turns pace) {
  constexpr input_order any = input_order::any;
  const column values = make_counts(dtype::i32, keys.size(), 3);
  const table_view rows{keys, values};
  const table_view some{keys.view().slice(0, 50), values.view().slice(1, 50)};
  fail_in("histogram", pace, [&](execution how) { return host::histogram(keys, any, how); });
  fail_in("top", pace, [&](execution how) { return host::top(keys, 5, any, how); });
  fail_in("inverse", pace, [&](execution how) { return host::inverse_index(keys, how); });
  fail_in("first", pace, [&](execution how) { return host::first_occurrence(keys, how); });
  fail_in("expand", pace, [&](execution how) { return alone(host::expand(keys, values, how)); });
  fail_in("reduce", pace, [&](execution how) { return host::reduce(rows, mean, any, how); });
  fail_in("diff", pace, [&](execution how) { return host::diff(rows, some, {}, how); });
  fail_in("by key", pace,
          [&](execution how) { return alone(host::expand_by_key(some, keys, {}, how)); });
  fail_in("lookup", pace,
          [&](execution how) { return alone(host::lookup(some, keys, how).values); });
}

TEST(FailingHeap, CallsOnNumbers) {
  const column keys = make_keys(dtype::u32, {data::shape::zipf, 300, 100});
  const table_view rows{keys, keys};
  const dense_options bins{0, 9, true};
  fail_in_keyed_calls(keys, turns::each);
  fail_in("dense", turns::each,
          [&](execution how) { return alone(host::dense_histogram(keys, bins, how)); });
  fail_in("weighted", turns::each,
          [&](execution how) { return alone(host::weighted_histogram(rows, bins, how)); });
  fail_in("binned", turns::each,
          [&](execution how) { return alone(host::binned_histogram(keys, {0, 0x1p32, 9}, how)); });
  fail_in("merge", turns::each, [&](execution how) {
    return alone(column(host::merge<u32, u64>(rows, rows, std::plus<>(), 0, 0, {}, how).values));
  });
}

TEST(FailingHeap, CallsOnStrings) {
  const std::string text = text_of(make_keys(dtype::u32, {data::shape::zipf, 300, 100}));
  const token_options bare{token_kind::words, true, true};
  const column keys = host::tokenize(text);
  const dictionary_encoding coded = host::encode(keys);
  fail_in_keyed_calls(keys, turns::each);
  fail_in("tokenize", turns::each,
          [&](execution how) { return alone(host::tokenize(text, bare, how)); });
  fail_in("count", turns::each, [&](execution how) { return host::count_tokens(text, bare, how); });
  fail_in("encode", turns::each,
          [&](execution how) { return alone(host::encode(keys, keys, how).b); });
  fail_in("decode", turns::each,
          [&](execution) { return alone(host::decode(coded.dictionary, coded.a)); });
}

TEST(FailingHeap, CallsOnSeveralThreads) {
  const column keys = make_keys(dtype::u32, {data::shape::zipf, 140000, 3000});
  const std::string text = text_of(keys);
  fail_in_keyed_calls(keys, turns::thinning);
  fail_in("count", turns::thinning,
          [&](execution how) { return host::count_tokens(text, {}, how); });
}

column_table accumulate(const column& keys, execution how) {
  const resources spilling{64 << 10};
  host::accumulator first(sum, spilling, how);
  host::accumulator second(sum, spilling, how);
  first.add({keys, keys});
  second.add({keys, keys});
  first.merge(second);
  return first.finish();
}

TEST(FailingHeap, AnAccumulator) {
  const column keys = make_keys(dtype::u32, {data::shape::unique, 900});
  fail_in("accumulate", turns::each, [&](execution how) { return accumulate(keys, how); });
}

TEST(FailingHeap, AnAccumulatorNeverLosesRowsSilently) {
  const column keys = make_keys(dtype::u32, {data::shape::unique, 900});
  const column_table expected = host::histogram(host::expand(keys, std::vector(keys.size(), 2)));
  bool failed = true;
  for (i64 turn = 0; failed; ++turn) {
    host::accumulator first(count, {64 << 10}, backend::cpu);
    host::accumulator second(count, {64 << 10}, backend::cpu);
    first.add(keys);
    second.add(keys);
    const auto complete = [&] {
      first.merge(second);
      return first.finish();
    };
    try {
      fail_after(turn);
      (void)complete();
      failed = stop_failing();
      continue;
    } catch (const out_of_memory&) {
      ASSERT_TRUE(stop_failing());
    }
    try {
      ASSERT_TRUE(same(complete(), expected)) << "after allocation " << turn;
    } catch (const invalid_argument& problem) {
      ASSERT_THAT(problem.what(), testing::HasSubstr("lost rows"));
    }
  }
}

}  // namespace
}  // namespace kvtool::test
