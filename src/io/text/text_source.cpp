// A text column's type depends on all its cells. The first block is surveyed, and then either the
// rest as far as anything could change a type, or the types are taken as a guess that parsing
// checks.
#include "io/text/text_source.hpp"

#include <fmt/format.h>
#include <kvtool/host.hpp>

#include "base/parallel.hpp"
#include "columns/dtypes.hpp"
#include "columns/select_rows.hpp"
#include "io/text/json_records.hpp"
#include "io/text/own_output.hpp"
#include "io/text/row_parser.hpp"
#include "io/text/text_blocks.hpp"
#include "io/text/text_layout.hpp"
#include "io/text/totals_check.hpp"

namespace kvtool::io {
namespace {

using kind = column_request::kind;

/// A text with no rows has whatever columns are asked for.
std::vector<std::string> names_for(const column_request& request) {
  std::vector<std::string> names = request.keys;
  if (!request.earlier.empty() && names.empty()) names = request.earlier.front().keys;
  if (names.empty() && request.wanted != kind::value) names = {"key"};
  for (const value_request& value : request.values) {
    if (std::ranges::find(names, value.name) == names.end()) names.push_back(value.name);
  }
  if (request.values.empty() &&
      (request.wanted == kind::keys_and_value || request.wanted == kind::value)) {
    const std::vector<std::string> values = request.earlier.empty()
                                                ? std::vector<std::string>{"value"}
                                                : request.earlier.front().values;
    names.insert(names.end(), values.begin(), values.end());
  }
  return names;
}

class text_source final : public source {
 public:
  text_source(input_file file, findings found, text_layout layout, const input_options& options)
      : source(file.name(), std::move(found)),
        blocks_(std::move(file), layout.syntax, layout.header_bytes, layout.first_line,
                options.memory_bytes),
        table_{.shape = {.syntax = layout.syntax,
                         .field = options.text.field,
                         .tokens = options.text.tokens},
               .decimal_mark = layout.syntax.json ? '.' : options.text.decimal_mark,
               .skip_missing = options.text.skip_missing,
               .needs_every_value = options.columns.needs_every_value,
               .shows_keys = options.columns.wanted == kind::everything},
        survey_bytes_(
            std::clamp(options.memory_bytes / 8, first_survey_bytes, std::size_t{16} << 20)) {
    if (layout.syntax.json) layout.names = json_names(options.columns);
    if (layout.names.empty()) layout.names = names_for(options.columns);
    table_.is_own = are_own_names(layout.names);
    table_.shape.doubts_quotes = layout.syntax.separator == '\t' && !table_.is_own &&
                                 !layout.is_all_keys && options.format != file_format::csv;
    if (layout.header.size() > 1 || !options.text.header_line) table_.header = layout.header;
    table_.header_has_quotes = layout.is_all_keys;
    choose_cells(layout, options);
    const totals_row totals = options.text.totals;
    const bool keeps_all =
        layout.names.size() == 1 || (table_.shows_keys && totals == totals_row::refuse);
    totals_.emplace(blocks_, table_, keeps_all ? totals_row::keep : totals, survey_bytes_);
    find_types(options.may_guess, std::min(first_survey_bytes, options.memory_bytes));
  }

  [[nodiscard]] bool is_guessed() const override {
    return std::ranges::any_of(table_.chosen, &text_column::is_guessed);
  }
  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const override {
    return blocks_.bytes_left();
  }

  void rest() override {
    blocks_.rest();
    block_ = {};
    parsers_.clear();
  }

  void read_as(std::size_t index, dtype type) override {
    text_column& chosen = table_.chosen.at(index);
    if (!detail::is_integer(chosen.type)) chosen.style.converts = true;
    if (detail::is_text(type)) chosen.is_strict = chosen.is_guessed = false;
    fields_[index].type = chosen.type = type;
  }

  void add_spelling(std::size_t index) override {
    const text_column numbers = table_.chosen.at(index);
    table_.chosen.push_back({numbers.index, numbers.slot, numbers.name, column_role::spelling});
    source::add_spelling(index);
  }

  bool take_share(share part) override {
    if (!blocks_.bytes_left()) return false;
    blocks_.take_share(part, !tokens());
    return true;
  }

  [[nodiscard]] std::optional<token_options> tokens() const override {
    const record_shape& shape = table_.shape;
    if (!shape.syntax.tokens || shape.field || key_count_ != fields_.size() ||
        !detail::is_text(fields_.front().type))
      return std::nullopt;
    return shape.tokens;
  }

  column read_text(std::size_t most_bytes) override {
    text_block block;
    blocks_.next(most_bytes, block);
    block.bytes.resize(block.size());
    return std::move(block.bytes);
  }

  [[nodiscard]] bool can_scan() const override { return !tokens(); }

  bool scan(std::size_t file_bytes, const row_consumer& consume) override {
    if (!next_to_parse(file_bytes)) return false;
    parse_block([&](std::size_t worker, std::size_t /*piece*/, const batch_view& rows) {
      consume(worker, rows);
    });
    end_if_read();
    return true;
  }

  batch read(std::size_t most_bytes) override {
    batch rows = no_rows();
    while (rows.front().empty() &&
           (tokens() ? read_tokens(most_bytes, rows.front()) : read_records(most_bytes, rows))) {
    }
    return rows;
  }

 private:
  void each_piece(const std::function<void(std::size_t worker, std::size_t piece)>& work) {
    table_.totals = totals_->skipped_in(block_);
    blocks_.each_piece(block_, work);
  }

  /// Those of the first rows, and of all the rest if the choice of columns could depend on them.
  std::vector<std::string> json_names(const column_request& request) {
    std::vector<std::string> names;
    const auto has_enough = [&] {
      const std::vector<std::string> wanted = request.names();
      const bool takes_all = request.wanted == kind::everything
                                 ? wanted.empty()
                                 : request.wanted == kind::whole_rows ||
                                       (request.takes_all_values && request.values.empty());
      return !takes_all && names.size() > (request.wanted == kind::keys_and_value ? 1 : 0) &&
             std::ranges::all_of(wanted, [&](const std::string& name) {
               return std::ranges::find(names, name) != names.end() ||
                      column_number(name) - 1 < names.size();
             });
    };
    bool has_rows = false;
    try {
      for (; !has_enough() && blocks_.next(first_survey_bytes, block_); has_rows = true)
        collect_json_names(block_.text(), table_.shape.syntax.json.value(), names);
    } catch (const text_problem& problem) {
      blocks_.fail(block_, problem);
    }
    if (has_rows && names.empty() && table_.shape.syntax.json == json_shape::array)
      throw format_error(name_ + ": its objects have no names");
    blocks_.rewind();
    return names;
  }

  void choose_cells(const text_layout& layout, const input_options& options) {
    column_request request = options.columns;
    if (layout.is_all_keys && (request.wanted == kind::keys || request.takes_lists) &&
        request.values.empty() && request.keys.empty() && request.usual_key.empty())
      request.keys = layout.names;
    record_shape& shape = table_.shape;
    shape.slot_of.assign(layout.names.size(), record_shape::unwanted);
    for (const std::size_t index : choose(layout.names, request)) {
      const std::string& name = layout.names[index];
      if (shape.slot_of[index] == record_shape::unwanted) {
        shape.slot_of[index] = static_cast<std::uint32_t>(shape.slots++);
        if (shape.syntax.json) shape.slot_named[name] = shape.slot_of[index];
      }
      const std::size_t place = table_.chosen.size();
      text_column& added =
          table_.chosen.emplace_back(index, shape.slot_of[index], name, column_role::key);
      if (place < key_count_) {
        added.given = options.key_type;
      } else if (request.passes_rows_on() && request.values.empty()) {
        added.role = request.is_verbatim ? column_role::verbatim : column_role::printed;
        if (index + 1 == layout.names.size()) added.given = options.value_type;
      } else {
        added.role = column_role::value;
        added.kind = request.kind_of_value(place - key_count_);
        added.may_be_text = added.kind != value_kind::number;
        added.given = options.value_type;
      }
      for (const column_type& each : options.column_types) {
        if (lower_case(each.name) == lower_case(name) || column_number(each.name) == index + 1)
          added.given = each.type;
      }
      if (added.given && added.role == column_role::verbatim) added.role = column_role::printed;
      if (detail::is_text(added.given.value_or(dtype::i64)) && added.role == column_role::value &&
          !added.may_be_text)
        throw format_error(name_ + ": " + quote(name) + " is a value, so its type cannot be str");
      if (layout.has_string_keys) added.seen.add({{}, cell_kind::string});
    }
  }

  /// Call when all that has been read has been parsed.
  void end_if_read() {
    if (blocks_.has_ended() && !std::exchange(is_parsed_, true)) totals_->at_end();
  }

  bool next_to_parse(std::size_t most_bytes) {
    if (!is_parsed_ && blocks_.next(most_bytes, block_)) return true;
    end_if_read();
    return false;
  }

  void find_types(bool may_guess, std::size_t first_bytes) {
    bool has_rows = false;
    for (std::size_t bytes = first_bytes;; bytes = std::min(4 * bytes, survey_bytes_)) {
      has_rows = blocks_.next(bytes, block_) || has_rows;
      std::vector<std::vector<cell_survey>> parts(block_.ends.size());
      each_piece([&](std::size_t /*worker*/, std::size_t piece) {
        parts[piece] = table_.survey(block_.piece(piece));
      });
      for (const std::vector<cell_survey>& part : parts) {
        for (std::size_t i = 0; i < part.size(); ++i) table_.chosen[i].seen.add(part[i]);
      }
      table_.decide(blocks_.has_ended());
      if (!is_guessed() || (may_guess && table_.are_guesses_safe())) break;
    }
    blocks_.rewind();
    found_.missing_cells.resize(table_.chosen.size());
    for (const text_column& each : table_.chosen) {
      fields_.push_back(
          {.name = each.name,
           .type = each.type,
           .inferred =
               !each.given && (each.role != column_role::value || each.kind != value_kind::number),
           .vacant = !has_rows,
           .may_be_missing = each.role == column_role::key && table_.shape.syntax.json,
           .as_typed = each.as_typed(),
           .cells = each.seen});
      found_.styles.push_back(each.style);
    }
  }

  /// `consume(worker, piece, rows)` gets the rows of each piece in their order.
  template <class Consume>
  void parse_block(Consume consume) {
    parsers_.resize(std::max(parsers_.size(), detail::most_threads()));
    std::vector<piece_findings> parts(block_.ends.size());
    each_piece([&](std::size_t worker, std::size_t piece) {
      if (!parsers_[worker]) parsers_[worker] = std::make_unique<row_parser>(table_);
      parts[piece] = parsers_[worker]->parse(
          block_.piece(piece), [&](const batch_view& rows) { consume(worker, piece, rows); });
    });
    for (const piece_findings& part : parts) record(part);
  }

  void record(const piece_findings& part) {
    if (found_.skipped_rows == 0 && part.skipped_rows != 0)
      found_.first_skipped = blocks_.place_of(block_, part.first_skipped) + " " + part.why_skipped;
    found_.skipped_rows += part.skipped_rows;
    for (std::size_t i = 0; i < found_.missing_cells.size(); ++i) {
      if (table_.chosen[i].role == column_role::value)
        found_.missing_cells[i] += part.missing_cells[i];
    }
    for (std::size_t i = 0; i < part.json_kinds.size() && !table_.shows_keys; ++i) {
      text_column& key = table_.chosen[i];
      key.seen.add(part.json_kinds[i]);
      if (const auto merged = key.seen.merged_json_kinds(); merged && !key.given) {
        throw format_error(
            fmt::format("{}: in {}, {}, and both occur; give --key-type if they are meant as one",
                        name_, quote(key.name), *merged));
      }
    }
  }

  // These return false at the end of the text.

  bool read_tokens(std::size_t most_bytes, column& keys) {
    // An empty line is one byte, and takes 24 while it becomes a key.
    const column text = read_text(most_bytes / 24 + 1);
    keys = host::tokenize(detail::chars_of(text), tokens().value(), backend::cpu);
    return !text.empty();
  }

  bool read_records(std::size_t most_bytes, batch& rows) {
    // A cell of two bytes becomes 8 or more, first in its piece and then among all the rows.
    if (!next_to_parse(most_bytes / 8 + 1)) return false;
    std::vector<batch> pieces(block_.ends.size());
    parse_block([&](std::size_t /*worker*/, std::size_t piece, const batch_view& more) {
      if (pieces[piece].empty()) pieces[piece] = no_rows();
      for (std::size_t i = 0; i < more.size(); ++i) pieces[piece][i].append(more[i]);
    });
    std::erase_if(pieces, [](const batch& piece) { return piece.empty(); });
    for (std::size_t i = 0; i < rows.size() && !pieces.empty(); ++i) {
      batch_view parts;
      for (const batch& piece : pieces) parts.push_back(piece[i]);
      rows[i] = detail::concatenate(parts);
    }
    end_if_read();
    return true;
  }

  text_blocks blocks_;
  text_columns table_;
  std::size_t survey_bytes_;
  text_block block_;
  std::vector<std::unique_ptr<row_parser>> parsers_;
  std::optional<totals_check> totals_;
  bool is_parsed_ = false;
};

}  // namespace

std::unique_ptr<source> open_text(input_file file, findings found, const input_options& options) {
  text_layout layout = find_layout(file, options, found);
  return std::make_unique<text_source>(std::move(file), std::move(found), std::move(layout),
                                       options);
}

}  // namespace kvtool::io
