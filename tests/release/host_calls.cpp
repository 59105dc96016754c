// Every public name of release 0.1.0 that needs no Thrust, used as a program of that time would.
// This file is frozen: if it stops building or passing, the library is what must change.
#include <kvtool/accumulator.hpp>
#include <kvtool/column.hpp>
#include <kvtool/equal_bins.hpp>
#include <kvtool/error.hpp>
#include <kvtool/host.hpp>
#include <kvtool/host_merge.hpp>
#include <kvtool/kvtool.hpp>
#include <kvtool/options.hpp>
#include <kvtool/reduce_op.hpp>
#include <kvtool/types.hpp>
#include <kvtool/version.hpp>

#include <array>
#include <iostream>

#include "expect.hpp"

using namespace kvtool;
using release::is;

namespace {

using words = std::vector<std::string>;

template <class... Errors>
constexpr bool are_errors = (std::is_base_of_v<error, Errors> && ...);

static_assert(std::is_base_of_v<std::runtime_error, error>);
static_assert(
    are_errors<invalid_argument, unsorted_input, negative_count, overflow_error, key_out_of_range,
               too_many_bins, out_of_memory, device_error, io_error, format_error>);
static_assert(std::is_same_v<count_type, std::int64_t>);
static_assert(std::is_same_v<total_t<float>, double> &&
              std::is_same_v<total_t<int>, std::int64_t> &&
              std::is_same_v<total_t<unsigned>, std::uint64_t>);
static_assert(std::is_same_v<difference_t<unsigned>, std::int64_t> &&
              std::is_same_v<difference_t<float>, float>);
static_assert(std::is_same_v<reduction<reduce_op::mean>::result<int>, double>);
static_assert(is_numeric_v<short> && !is_numeric_v<bool> && dtype_of<float>() == dtype::f32);
static_assert(sum == reduce_op::sum && mean == reduce_op::mean && count == reduce_op::count &&
              kvtool::min == reduce_op::min && kvtool::max == reduce_op::max);

bool counts_are(const column& rows, std::initializer_list<double> expected) {
  return is(rows.to_vector<count_type>(), expected);
}

void types_and_columns() {
  int code = 0;
  for (const dtype type : {dtype::i8, dtype::i16, dtype::i32, dtype::i64, dtype::u8, dtype::u16,
                           dtype::u32, dtype::u64, dtype::f32, dtype::f64, dtype::str}) {
    EXPECT(parse_dtype(name_of(type)) == type && static_cast<int>(type) == code++);
  }
  EXPECT(size_of(dtype::u16) == 2 && name_of(dtype::f64) == "f64" && !parse_dtype("i7"));
  EXPECT(any_integer(-3).value() == -3 && version[0] != 0);

  const std::array<int, 3> numbers{4, 5, 6};
  const column_view view = numbers;
  EXPECT(view.type() == dtype::i32 && view.size() == 3 && !view.empty() && view.size_bytes() == 12);
  EXPECT(view.as<int>() == numbers.data() && is(view.slice(1, 2).to_vector<int>(), {5, 6}));
  EXPECT(column_view(dtype::i32, view.bytes(), 2).size() == column_view(numbers.data(), 2).size());
  EXPECT(column_view().empty() && column().empty());
  EXPECT_THROWS(invalid_argument, view.as<float>());

  column owned(view);
  owned.append(view);
  owned.resize(4);
  owned.as<int>()[0] = 1;
  const column moved = std::move(owned);
  EXPECT(is(moved.to_vector<int>(), {1, 5, 6, 4}) && moved.as<int>() == moved.view().as<int>());
  column blank(dtype::f64, 2);
  EXPECT(blank.type() == dtype::f64 && blank.size_bytes() == 16 && blank.bytes() != nullptr);

  const std::int64_t offsets[] = {0, 1, 3};
  const column_view arrow("abc", offsets, 2);
  EXPECT(arrow.string_at(1) == "bc" && arrow.offsets() == offsets);
  column strings(arrow.to_strings());
  strings.push_back("d");
  EXPECT(strings.to_strings() == words{"a", "bc", "d"} && strings.string_at(2) == "d");

  const equal_bins range{0, 4, 2, false};
  EXPECT(range.edge(1) == 2 && range.edge<float>(2) == 4 && range.bin_of(3.0) == 1);
  EXPECT(range.low == 0 && range.high == 4 && range.bins == 2 && !range.drop_outside);
}

void numeric_calls(execution how) {
  const std::vector<int> keys{2, 0, 0, 2, 0};
  const std::vector<double> values{1, 2, 3, 4, 7};
  const std::vector<int> other_keys{2, 5};
  const std::vector<double> other_values{1, 9};
  const table_view a{keys, values};
  const table_view b{other_keys, other_values};

  const column_table counted = host::histogram(keys, input_order::any, how);
  EXPECT(is(counted.keys.to_vector<int>(), {0, 2}) && counts_are(counted.values, {3, 2}));
  EXPECT_THROWS(unsorted_input, host::histogram(keys, input_order::sorted, how));
  EXPECT(is(host::expand(counted.keys, counted.values, how).to_vector<int>(), {0, 0, 0, 2, 2}));
  EXPECT_THROWS(negative_count, host::expand(other_keys, std::vector<int>{1, -1}, how));
  EXPECT(counts_are(host::dense_histogram(keys), {3, 0, 2}));
  EXPECT(counts_are(host::dense_histogram(keys, {1, 2, true}, how), {0, 2}));
  EXPECT_THROWS(key_out_of_range, host::dense_histogram(keys, {1, 2, false}, how));
  EXPECT(is(host::weighted_histogram(a, {}, how).to_vector<double>(), {12, 0, 5}));
  EXPECT(counts_are(host::binned_histogram(values, {0, 8, 2}, how), {3, 2}));
  EXPECT(counts_are(host::top(keys, 1, input_order::any, how).values, {3}));
  EXPECT(counts_are(host::inverse_index(keys, how).values, {1, 0, 0, 1, 0}));
  EXPECT(counts_are(host::first_occurrence(keys, how).values, {1, 0}));

  const auto reduced = [&](reduce_op op) {
    return host::reduce(a, op, input_order::any, how).values.to_vector<double>();
  };
  EXPECT(is(reduced(sum), {12, 5}) && is(reduced(mean), {4, 2.5}));
  EXPECT(is(reduced(kvtool::min), {2, 1}) && is(reduced(kvtool::max), {7, 4}));
  EXPECT(counts_are(host::reduce(a, count).values, {3, 2}));

  const auto change = [&](join_kind join) {
    return host::diff(a, b, {join, input_order::any}, how).values.to_vector<double>();
  };
  EXPECT(is(change(join_kind::outer), {12, 4, -9}) && is(change(join_kind::inner), {4}) &&
         is(change(join_kind::left), {12, 4}));
  const table<std::vector<int>, std::vector<double>> product =
      host::merge<int, double>(a, b, [](double x, double y) { return x * y; }, 2.0, 3.0, {}, how);
  EXPECT(is(product.keys, {0, 2, 5}) && is(product.values, {36, 5, 18}));

  const count_type fill = -1;
  EXPECT(counts_are(host::expand_by_key(view_of(counted), other_keys, {&fill, 1}, how), {2, -1}));
  const lookup_result<column, column> answers = host::lookup(a, other_keys, how);
  EXPECT(is(answers.values.to_vector<double>(), {1, 0}) &&
         is(answers.found.to_vector<std::uint8_t>(), {1, 0}));
}

void string_calls(execution how) {
  const auto [keys, counts] = host::histogram(words{"b", "a", "b"}, input_order::any, how);
  EXPECT(keys.to_strings() == words{"a", "b"} && counts_are(counts, {1, 2}));
  EXPECT(host::tokenize("a b\nc", {token_kind::lines}, how).to_strings() == words{"a b", "c"});
  EXPECT(counts_are(host::count_tokens("A, a b", {token_kind::words, true, true}, how).values,
                    {2, 1}));
  const dictionary_encoding codes = host::encode(keys, column(words{"0"}), how);
  EXPECT(counts_are(codes.a, {1, 2}) && counts_are(codes.b, {0}));
  EXPECT(host::decode(codes.dictionary, codes.a).to_strings() == words{"a", "b"});
}

void accumulators(execution how) {
  const std::vector<int> keys{2, 0, 2};
  host::accumulator counter;
  host::accumulator other(reduce_op::count, resources{std::size_t{1} << 26, ""}, how);
  counter.add(column_view(keys));
  other.add(column_view(keys));
  counter.merge(other);
  EXPECT(counts_are(counter.finish().values, {2, 4}));

  host::accumulator totals(sum);
  totals.add(table_view{keys, keys});
  other = std::move(totals);
  std::vector<count_type> sums;
  other.finish([&](table_view batch) { sums = batch.values.to_vector<count_type>(); });
  EXPECT(is(sums, {0, 4}));

  host::accumulator text;
  text.add_text("to be or to", {});
  EXPECT(counts_are(text.finish().values, {1, 1, 2}));
}

void on_backend(backend where) {
  run_report report;
  const execution how(where, &report);
  numeric_calls(how);
  string_calls(how);
  accumulators(how);
  EXPECT(how.where == where && how.report == &report);
  EXPECT(where == backend::automatic || report.ran_on == where);
  EXPECT(!report.path.empty() && (where != backend::cpu || report.peak_device_bytes == 0));
  for (const stage_time& stage : report.stages) EXPECT(!stage.name.empty() && stage.seconds >= 0);
}

}  // namespace

int main() try {
  types_and_columns();
  on_backend(backend::cpu);
  on_backend(backend::automatic);
  if (const std::optional<gpu_info> gpu = find_gpu()) {
    EXPECT(built_with_cuda() && !gpu->name.empty() && !gpu->architecture.empty());
    EXPECT(gpu->free_bytes <= gpu->total_bytes);
    on_backend(backend::cuda);
  }
  return 0;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
