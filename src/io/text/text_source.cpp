// A text column's type depends on all its cells, so the text is surveyed before it is read. The
// survey ends as soon as nothing further could change a type.
#include "io/text/text_source.hpp"

#include <fmt/format.h>
#include <kvtool/host.hpp>

#include <ranges>

#include "base/parallel.hpp"
#include "columns/dtypes.hpp"
#include "io/text/text_blocks.hpp"
#include "io/text/text_columns.hpp"

namespace kvtool::io {
namespace {

using kind = column_request::kind;

/// How a column's type is found. `printed` is for a value that is only being shown.
enum class role : std::uint8_t { key, value, printed };

/// `work(piece)` for each piece of a block, on several threads.
template <class Work>
auto each_piece(const text_blocks& blocks, const text_block& block, Work work) {
  std::vector<decltype(work(std::string_view()))> results(block.ends.size());
  try {
    detail::parallel_for(results.size(),
                         [&](std::size_t piece) { results[piece] = work(block.piece(piece)); });
  } catch (const text_problem& problem) {
    blocks.fail(block, problem);
  }
  return results;
}

column strings_from_latin1(column_view strings) {
  column converted(dtype::str, 0);
  for (std::size_t row = 0; row < strings.size(); ++row)
    converted.push_back(detail::from_latin1(strings.string_at(row)));
  return converted;
}

class text_source final : public source {
 public:
  text_source(text_stream stream, const table_layout& layout, const input_options& options)
      : blocks_(std::move(stream), layout.syntax, layout.header_bytes),
        table_{layout.syntax, layout.names.size(), {}, options.text.skip_missing},
        options_(options.text),
        line_below_title_(layout.line_below_title) {
    const column_request& request = options.columns;
    const std::vector<std::size_t> indices = choose_columns(name(), layout.names, request);
    std::vector<role> roles(indices.size(), role::key);
    if (request.wanted == kind::keys_and_value || request.wanted == kind::value ||
        !request.value.empty()) {
      if (request.wanted != kind::keys) roles.back() = role::value;
    } else if (request.wanted == kind::everything) {
      std::fill(roles.begin() + std::max<std::size_t>(request.keys.size(), 1), roles.end(),
                role::printed);
    }
    std::vector<std::optional<dtype>> given;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      table_.chosen.push_back({indices[i], layout.names[indices[i]]});
      given.push_back(roles[i] == role::key     ? options.key_type
                      : i + 1 == indices.size() ? options.value_type
                                                : std::nullopt);
    }
    find_types(roles, given);
  }

  [[nodiscard]] const std::string& name() const override { return blocks_.file().name(); }
  [[nodiscard]] const schema& fields() const override { return fields_; }
  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const override {
    return blocks_.bytes_left();
  }

  void read_as(std::size_t index, dtype type) override {
    fields_.at(index).type = table_.chosen.at(index).type = type;
  }

  bool take_share(share part) override {
    if (!blocks_.bytes_left()) return false;
    blocks_.take_share(part, !tokens());
    return true;
  }

  [[nodiscard]] std::optional<token_options> tokens() const override {
    if (!table_.syntax.tokens || !detail::is_text(fields_.front().type)) return std::nullopt;
    return token_options{*table_.syntax.tokens, options_.tokens.fold_case,
                         options_.tokens.strip_punctuation};
  }

  column read_text(std::size_t most_bytes) override {
    column text = blocks_.next(most_bytes).bytes;
    if (!is_latin1_) return text;
    const std::string utf8 = detail::from_latin1(detail::chars_of(text));
    return column(column_view(dtype::u8, std::as_bytes(std::span(utf8)).data(), utf8.size()));
  }

  batch read(std::size_t most_bytes) override {
    // A cell of two bytes becomes 8 or more.
    most_bytes = most_bytes / 4 + 1;
    batch rows;
    for (const field& each : fields_) rows.emplace_back(each.type, 0);
    while (rows.front().empty() &&
           (tokens() ? read_tokens(most_bytes, rows.front()) : read_records(most_bytes, rows))) {
    }
    return rows;
  }

  [[nodiscard]] omissions left_out() const override { return {line_below_title_, skipped_}; }

 private:
  void find_types(const std::vector<role>& roles, const std::vector<std::optional<dtype>>& given) {
    std::vector<cell_survey> surveys(roles.size());
    const auto is_settled = [&](std::size_t i) {
      if (given[i]) return true;
      if (roles[i] == role::value) return surveys[i].knows_decimal_mark();
      return detail::is_text(roles[i] == role::key ? surveys[i].key_type()
                                                   : surveys[i].printed_type());
    };
    constexpr std::size_t most_survey_bytes = std::size_t{16} << 20;
    bool settled = false;
    for (std::size_t bytes = std::size_t{1} << 18; !settled;
         bytes = std::min(4 * bytes, most_survey_bytes)) {
      const text_block block = blocks_.next(bytes);
      for (const auto& part :
           each_piece(blocks_, block, [&](std::string_view text) { return table_.survey(text); })) {
        for (std::size_t i = 0; i < surveys.size(); ++i) surveys[i].add(part[i]);
      }
      // A few Latin-1 bytes can pass for UTF-8, so the file is judged as a whole.
      const bool may_be_latin1 = options_.encoding == text_encoding::latin1;
      is_latin1_ = is_latin1_ || (may_be_latin1 && !detail::is_utf8(block.text()));
      settled = block.ends.empty() ||
                (is_latin1_ == may_be_latin1 &&
                 std::ranges::all_of(std::views::iota(std::size_t{0}, roles.size()), is_settled));
    }
    blocks_.rewind(input_file::again::no);
    for (std::size_t i = 0; i < roles.size(); ++i) {
      text_column& chosen = table_.chosen[i];
      chosen.type = given[i].value_or(roles[i] == role::key     ? surveys[i].key_type()
                                      : roles[i] == role::value ? surveys[i].value_type()
                                                                : surveys[i].printed_type());
      chosen.decimal_mark =
          options_.decimal_mark.value_or(surveys[i].decimal_mark(table_.syntax.separator));
      fields_.push_back({.name = chosen.name, .type = chosen.type, .inferred = !given[i]});
    }
  }

  // These return false at the end of the text.

  bool read_tokens(std::size_t most_bytes, column& keys) {
    const column text = read_text(most_bytes);
    keys = host::tokenize(detail::chars_of(text), tokens().value(), backend::cpu);
    return !text.empty();
  }

  bool read_records(std::size_t most_bytes, batch& rows) {
    const text_block block = blocks_.next(most_bytes);
    const auto parse = [&](std::string_view text) {
      parsed_rows parsed = table_.parse(text);
      for (column& cells : parsed.columns) {
        if (is_latin1_ && detail::is_text(cells.type()) &&
            !detail::is_ascii(detail::chars_of(cells)))
          cells = strings_from_latin1(cells);
      }
      return parsed;
    };
    for (const parsed_rows& part : each_piece(blocks_, block, parse)) {
      for (std::size_t i = 0; i < rows.size(); ++i) rows[i].append(part.columns[i]);
      skipped_ += part.skipped;
    }
    return !block.ends.empty();
  }

  text_blocks blocks_;
  text_columns table_;
  text_options options_;
  schema fields_;
  std::size_t line_below_title_;
  bool is_latin1_ = false;
  std::uint64_t skipped_ = 0;
};

/// A text with no rows has whatever columns are asked for.
std::vector<std::string> names_for(const column_request& request) {
  std::vector<std::string> names =
      request.keys.empty() ? std::vector<std::string>{"key"} : request.keys;
  if (request.wanted == kind::keys_and_value || !request.value.empty())
    names.push_back(request.value.empty() ? "value" : request.value);
  return names;
}

/// The header that kvtool writes above a single column: quoted above strings, and bare above
/// numbers.
std::size_t own_header_bytes(std::string_view sample) {
  const std::string_view header = "key\n";
  if (!sample.starts_with(header)) return 0;
  const std::string_view lines =
      sample.substr(header.size(), sample.rfind('\n') + 1 - header.size());
  for (record_reader reader(lines, {token_kind::lines}); reader.next();) {
    if (!is_number(reader.cells().front().raw)) return 0;
  }
  return header.size();
}

}  // namespace

std::unique_ptr<source> open_text(input_file file, file_format format,
                                  const input_options& options) {
  text_stream stream(std::move(file), options.temp_directory);
  std::string sample(
      std::min<std::uint64_t>(most_header_bytes, stream.bytes_left().value_or(most_header_bytes)),
      '\0');
  sample.resize(stream.read(sample));
  table_layout layout{{options.text.tokens.kind}, {"key"}};
  if (format == file_format::lines) {
    if (!options.format && options.text.has_header && layout.syntax.tokens == token_kind::lines)
      layout.header_bytes = own_header_bytes(sample);
  } else {
    try {
      layout = find_layout(sample, format == file_format::tsv ? '\t' : ',', options);
    } catch (const text_problem& problem) {
      stream.file().fail(fmt::format(
          "line {}: {}", 1 + std::count(std::as_const(sample).data(), problem.where, '\n'),
          problem.what()));
    }
  }
  return open_records(std::move(stream), std::move(layout), options);
}

std::unique_ptr<source> open_records(text_stream stream, table_layout layout,
                                     const input_options& options) {
  if (layout.names.empty()) layout.names = names_for(options.columns);
  return std::make_unique<text_source>(std::move(stream), layout, options);
}

}  // namespace kvtool::io
