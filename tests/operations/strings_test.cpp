#include <map>
#include <random>

#include "columns/compound_key.hpp"
#include "columns/folds.hpp"
#include "ops/backends.hpp"
#include "support/backends.hpp"
#include "support/columns.hpp"

namespace kvtool::test {
namespace {

using namespace std::string_literals;
using strings = std::vector<std::string>;
using testing::ElementsAre;

/// Few letters and a few shared prefixes, so that strings tie at every depth.
strings random_strings(std::size_t size, u64 seed, std::size_t longest_prefix) {
  std::mt19937_64 random(seed);
  const std::string letters = "\0a\xFF"s;
  strings all(size);
  for (std::string& each : all) {
    each.assign(longest_prefix == 0 ? 0 : random() % 4 * longest_prefix / 3 + random() % 3, 'a');
    for (std::size_t left = random() % 15; left != 0; --left) each += letters[random() % 3];
  }
  return all;
}

void expect_counts(const column_table& actual, const strings& keys) {
  std::map<std::string, count_type> expected;
  for (const std::string& key : keys) ++expected[key];
  ASSERT_EQ(actual.keys.size(), expected.size());
  std::size_t row = 0;
  for (const auto& [key, times] : expected) {
    ASSERT_TRUE(actual.keys.string_at(row) == key) << "row " << row;
    ASSERT_EQ(actual.values.as<count_type>()[row++], times);
  }
}

strings split(const std::string& text, token_kind kind) {
  strings tokens{""};
  for (const char c : text) {
    if (kind == token_kind::lines ? c != '\n' : std::isspace(static_cast<unsigned char>(c)) == 0) {
      tokens.back() += c;
      continue;
    }
    if (tokens.back().ends_with('\r')) tokens.back().pop_back();
    if (kind == token_kind::lines || !tokens.back().empty()) tokens.emplace_back();
  }
  if (tokens.back().empty()) tokens.pop_back();
  return tokens;
}

class Strings : public on_tuned_backends {
 protected:
  column_table counts_of(column_view keys) { return tuned().histogram(keys, input_order::any); }
};
RUN_ON_TUNED_BACKENDS(Strings);

TEST_P(Strings, CountsAndCodesMatchTheOracle) {
  for (const std::size_t size : {0, 1, 2, 17, 1000, 20000}) {
    for (const std::size_t prefix : {0, 9, 125, 378}) {
      const strings keys = random_strings(size, size + prefix, prefix);
      const column packed(keys);
      const column_table counted = counts_of(packed);
      expect_counts(counted, keys);
      const auto [dictionary, codes] = tuned().inverse_index(packed);
      EXPECT_EQ(dictionary.to_strings(), counted.keys.to_strings());
      EXPECT_TRUE(host::decode(dictionary, codes).to_strings() == keys);
    }
  }
}

TEST_P(Strings, FrequentOnesAreCountedBesideRareOnesLikeThem) {
  for (const std::size_t prefix : {0, 20}) {
    strings keys = random_strings(30000, prefix, 0);
    for (std::size_t row = 40; row < keys.size(); ++row) {
      if (row % 50 != 0) keys[row] = keys[row % 40];
      // Some share the first eight bytes of a frequent one, and some lack the common prefix.
      if (row % 301 == 0) keys[row] += std::string(row % 11, '\0');
    }
    for (std::size_t row = 0; row < keys.size(); ++row)
      keys[row].insert(0, row % 997 == 0 ? prefix / 2 : prefix, 'p');
    expect_counts(counts_of(column(keys)), keys);
    run_report report;
    const column packed(keys);
    expect_counts(host::histogram(packed.view().slice(7, keys.size() - 7), input_order::any,
                                  {backend::cpu, &report}),
                  {keys.begin() + 7, keys.end()});
    EXPECT_THAT(report.path, testing::Contains("dictionary"));
  }
}

TEST_P(Strings, NearlyEqualKeysStayApart) {
  const std::string stem(39, 'x');
  const std::string huge(3 << 20, 'y');
  const strings keys{stem + "b", "a\0"s, stem + "a", "a", "", huge + "b", huge, huge + "a", huge};
  expect_counts(counts_of(column(keys)), keys);
  expect_counts(counts_of(column(keys).view().slice(1, 3)), {keys[1], keys[2], keys[3]});
}

TEST_P(Strings, EveryKeyAPrefixOfTheNext) {
  strings keys;
  for (std::size_t size = 0; size < 3000; ++size) keys.emplace_back(size * 7 % 3000, 'a');
  expect_counts(counts_of(column(keys)), keys);
}

TEST_P(Strings, TokensAreFoundAcrossEveryBlockEdge) {
  std::mt19937_64 random(5);
  for (const std::string alphabet :
       {"ab \n\r\t\x85\xA0", "\n\n\ra", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab\n"}) {
    for (const std::size_t size : {0, 1, 2, 63, 64, 65, 127, 128, 129, 640, 50001}) {
      std::string text(size, ' ');
      for (char& c : text) c = alphabet[random() % alphabet.size()];
      for (const token_kind kind : {token_kind::words, token_kind::lines}) {
        ASSERT_TRUE(host::tokenize(text, {kind}, tuned().how).to_strings() == split(text, kind))
            << size;
        expect_counts(host::count_tokens(text, {kind}, tuned().how), split(text, kind));
      }
    }
  }
}

TEST_P(Strings, FoldsAndStripsAsciiAlone) {
  EXPECT_THAT(
      host::tokenize("\"Don't\" @AZ[ \xC3\x84S, --", {token_kind::words, true, true}, tuned().how)
          .to_strings(),
      ElementsAre("don't", "az", "\xC3\x84s"));
}

TEST_P(Strings, ExactSumsRoundToTheSumsOfReduce) {
  const column keys = make_keys(dtype::i16, {data::shape::zipf, 30000, 500});
  const column values = make_values(dtype::f64, keys.size(), 3);
  const column_table exact = detail::exact_sums({keys, values}, tuned().how);
  column_table rounded{column(exact.keys.view()), column(dtype::f64, exact.keys.size())};
  for (std::size_t row = 0; row < exact.keys.size(); ++row)
    rounded.values.as<double>()[row] =
        detail::load<detail::float_sum>(exact.values.view().bytes(), row).value();
  EXPECT_TRUE(same(rounded, tuned().reduce({keys, values}, reduce_op::sum, input_order::any)));
}

class StringCalls : public on_cpu_and_cuda {};
RUN_ON_HOST_BACKENDS(StringCalls);

TEST_P(StringCalls, AVectorOfStringsIsOneCall) {
  const auto [keys, counts] =
      host::histogram(strings{"a", "b", "a", "c"}, input_order::any, GetParam());
  EXPECT_THAT(keys.to_strings(), ElementsAre("a", "b", "c"));
  EXPECT_THAT(counts.to_vector<i64>(), ElementsAre(2, 1, 1));
  EXPECT_THAT(
      host::count_tokens("-- a! b", {token_kind::words, false, true}, GetParam()).keys.to_strings(),
      ElementsAre("a", "b"));
  EXPECT_THAT(host::tokenize("b -- a!", {token_kind::words, false, true}, GetParam()).to_strings(),
              ElementsAre("b", "a"));
}

TEST_P(StringCalls, TenorsAreSubtracted) {
  const auto [tenors, delta] =
      host::diff({column(strings{"1D", "2D", "1M"}), of({2.1, 2.2, 2.4})},
                 {column(strings{"1D", "2D", "6M"}), of({2.2, 2.3, 3.1})}, {}, GetParam());
  EXPECT_THAT(tenors.to_strings(), ElementsAre("1D", "1M", "2D", "6M"));
  EXPECT_THAT(delta.to_vector<double>(), ElementsAre(2.1 - 2.2, 2.4, 2.2 - 2.3, -3.1));
}

TEST_P(StringCalls, TheOtherOperations) {
  const column keys(strings{"pear", "fig", "pear", "kiwi", "fig", "date"});
  const column values = of<i32>({1, 2, 0, 1, 0, 1});
  EXPECT_THAT(host::top(keys, 3, input_order::any, GetParam()).keys.to_strings(),
              ElementsAre("fig", "pear", "date"));
  EXPECT_THAT(host::expand(keys, values, GetParam()).to_strings(),
              ElementsAre("pear", "fig", "fig", "kiwi", "date"));
  EXPECT_THAT(
      host::reduce({keys, values}, sum, input_order::any, GetParam()).values.to_vector<i64>(),
      ElementsAre(1, 2, 1, 1));
  EXPECT_THAT(host::inverse_index(keys, GetParam()).values.to_vector<i64>(),
              ElementsAre(3, 1, 3, 2, 1, 0));
  const auto [found, flags] =
      host::lookup({keys, values}, column(strings{"fig", "figs"}), GetParam());
  EXPECT_THAT(found.to_vector<i32>(), ElementsAre(2, 0));
  EXPECT_THAT(flags.to_vector<u8>(), ElementsAre(1, 0));
}

TEST_P(StringCalls, ErrorsNameTheString) {
  const column keys(strings{"z", "big\n", "big\n"});
  EXPECT_ERROR(host::reduce({keys, of<i64>({1, INT64_MAX, 1})}, sum, input_order::any, GetParam()),
               overflow_error, "key 'big\\n'");
  EXPECT_ERROR(host::histogram(keys, input_order::sorted, GetParam()), unsorted_input, "row 2");
  EXPECT_ERROR(host::dense_histogram(keys, {}, GetParam()), invalid_argument, "not strings");
  EXPECT_ERROR(host::reduce({keys, keys}, sum, input_order::any, GetParam()), invalid_argument,
               "not strings");
  EXPECT_ERROR(host::diff({keys, of({1, 2, 3})}, {of({1}), of({1})}, {}, GetParam()),
               invalid_argument, "str and i32");
  EXPECT_ERROR(host::decode(keys, of<i64>({3})), key_out_of_range, "code 3");
}

TEST(StringColumn, ViewsArrowBuffersAndChecksThem) {
  const std::vector<i64> offsets{1, 3, 3, 4};
  EXPECT_THAT(column_view("-abc", offsets.data(), 3).to_strings(), ElementsAre("ab", "", "c"));
  EXPECT_ERROR(column_view("-ab", offsets.data(), 3), invalid_argument, "offsets");
}

TEST(CompoundKeys, SortAsTheirPartsAndComeBackWhole) {
  const detail::batch parts = detail::batch_of(
      column(random_strings(3000, 1, 0)), make_keys(dtype::i16, {data::shape::normal, 3000, 8}),
      column(random_strings(3000, 2, 0)));
  const column packed = detail::pack_keys(detail::view_of(parts));
  const auto tuple_at = [&](std::size_t row) {
    return std::tuple(parts[0].string_at(row), parts[1].as<i16>()[row], parts[2].string_at(row));
  };
  for (std::size_t row = 1; row < packed.size(); ++row)
    ASSERT_EQ(packed.string_at(row - 1) < packed.string_at(row), tuple_at(row - 1) < tuple_at(row));
  const detail::batch back =
      detail::unpack_keys(packed, std::array{dtype::str, dtype::i16, dtype::str});
  EXPECT_EQ(back[0].to_strings(), parts[0].to_strings());
  EXPECT_TRUE(same(back[1], parts[1]));
  EXPECT_EQ(back[2].to_strings(), parts[2].to_strings());
}

}  // namespace
}  // namespace kvtool::test
