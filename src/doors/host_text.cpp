// The host calls that are for strings alone.
#include "base/parallel.hpp"
#include "columns/missing.hpp"
#include "columns/select_rows.hpp"
#include "doors/host_door.hpp"

namespace kvtool {
namespace {

bool leaves_empty_words(const token_options& options) {
  return options.kind == token_kind::words && options.strip_punctuation;
}

}  // namespace

column host::tokenize(std::string_view text, const token_options& options, execution how) {
  // The CPU finds tokens faster than they could be uploaded and downloaded.
  return detail::on_site("host::tokenize", how, {}, [&](detail::site& on) {
    column tokens = on.tokenize(text, options);
    if (!leaves_empty_words(options)) return tokens;
    const auto is_word = [&](std::size_t row) { return !tokens.string_at(row).empty(); };
    return detail::gather(tokens, detail::rows_where(tokens.size(), is_word));
  });
}

column_table host::count_tokens(std::string_view text, const token_options& options,
                                execution how) {
  const detail::work_estimate work = detail::text_work(text, options);
  return detail::on_site("host::count_tokens", how, work, [&](detail::site& on) -> column_table {
    column_table counted = on.count_tokens(text, options);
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
    auto [dictionary, codes] = inverse_index(b.empty() ? a : both.view(), how);
    column b_codes(codes.view().slice(a.size(), b.size()));
    codes.resize(a.size());
    return {std::move(dictionary), std::move(codes), std::move(b_codes)};
  });
}

column host::decode(column_view dictionary, column_view codes) {
  return detail::traced_call("host::decode", [&] {
    const std::span rows(codes.as<std::int64_t>(), codes.size());
    detail::parallel_rows(rows.size(), [&](std::size_t row) {
      if (static_cast<std::size_t>(rows[row]) < dictionary.size() || codes.is_missing(row)) return;
      throw key_out_of_range("code " + std::to_string(rows[row]) + " is not in the dictionary");
    });
    if (!detail::has_missing(codes)) return detail::gather(dictionary, rows);
    constexpr std::int64_t no_row = -1;
    const column present = detail::filled(codes, {&no_row, 1});
    return detail::gather_or_missing(dictionary, detail::as_rows(present));
  });
}

}  // namespace kvtool
