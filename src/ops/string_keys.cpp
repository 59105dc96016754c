#include "ops/string_keys.hpp"

#include <kvtool/detail/trace.hpp>

#include "base/key_overflow.hpp"
#include "columns/build_strings.hpp"
#include "columns/select_rows.hpp"
#include "cpu/operations.hpp"
#include "ops/backends.hpp"

namespace kvtool {
namespace {

using detail::choose_engine;

bool leaves_empty_words(const token_options& options) {
  return options.kind == token_kind::words && options.strip_punctuation;
}

}  // namespace

column_table detail::count_strings(column_view strings, input_order order, execution how) {
  // Comparing neighbours takes less time than an upload.
  if (order == input_order::sorted) return cpu::count_sorted_strings({{}, how.report}, strings);
  return choose_engine(how, table_work({strings, {}}))->count_strings(strings);
}

column_table detail::through_codes(
    const dictionary_encoding& coded,
    const std::function<column_table(column_view, column_view)>& operation) {
  try {
    column_table result = operation(coded.a, coded.b);
    return {gather(coded.dictionary, as_rows(result.keys)), std::move(result.values)};
  } catch (const key_overflow& problem) {
    fail_overflow_at(coded.dictionary, std::stoull(*problem.key), problem.result);
  }
}

column host::tokenize(std::string_view text, const token_options& options, execution how) {
  return detail::traced_call("host::tokenize", [&] {
    // The CPU finds tokens faster than they could be uploaded and downloaded.
    column tokens = choose_engine(how, {})->tokenize(text, options);
    if (!leaves_empty_words(options)) return tokens;
    std::vector<std::int64_t> kept;
    for (std::size_t row = 0; row < tokens.size(); ++row) {
      if (!tokens.string_at(row).empty()) kept.push_back(static_cast<std::int64_t>(row));
    }
    return detail::gather(tokens, kept);
  });
}

column_table host::count_tokens(std::string_view text, const token_options& options,
                                execution how) {
  return detail::traced_call("host::count_tokens", [&]() -> column_table {
    column_table counted =
        choose_engine(how, detail::text_work(text, options))->count_tokens(text, options);
    if (!leaves_empty_words(options) || counted.keys.empty() || !counted.keys.string_at(0).empty())
      return counted;
    const std::size_t words = counted.keys.size() - 1;
    return {column(counted.keys.view().slice(1, words)),
            column(counted.values.view().slice(1, words))};
  });
}

dictionary_encoding host::encode(column_view a, column_view b, execution how) {
  return detail::traced_call("host::encode", [&]() -> dictionary_encoding {
    detail::require_type(dtype::str, a.type());
    if (!b.empty()) detail::require_type(dtype::str, b.type());
    const column both = b.empty() ? column() : detail::concatenate({a, b});
    const column_view all = b.empty() ? a : both.view();
    auto [dictionary, codes] =
        choose_engine(how, detail::table_work({all, {}}))->encode_strings(all);
    column b_codes(codes.view().slice(a.size(), b.size()));
    codes.resize(a.size());
    return {std::move(dictionary), std::move(codes), std::move(b_codes)};
  });
}

column host::decode(column_view dictionary, column_view codes) {
  return detail::traced_call("host::decode", [&] {
    const std::span rows(codes.as<std::int64_t>(), codes.size());
    detail::parallel_rows(rows.size(), [&](std::size_t row) {
      if (static_cast<std::size_t>(rows[row]) < dictionary.size()) return;
      throw key_out_of_range("code " + std::to_string(rows[row]) + " is not in the dictionary");
    });
    return detail::gather(dictionary, rows);
  });
}

}  // namespace kvtool
