// The loop over CSV takes only rows that are plainly regular, and leaves any other to the
// record_reader, which defines the syntax.
#include "io/text/cell_grid.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <functional>

#include "columns/token_scanner.hpp"
#include "io/schema.hpp"
#include "io/text/json_records.hpp"

namespace kvtool::io {
namespace {

/// Finds three kinds of byte, 64 bytes at a time.
class mark_finder {
 public:
  mark_finder(std::string_view text, std::array<char, 3> marks)
      : end_(text.data() + text.size()), marks_(marks) {
    seek(text.data());
  }

  void seek(const char* place) {
    base_ = place;
    found_ = marks_at(place);
  }

  /// The end of the text or a place past it, if there is no other mark.
  const char* next() {
    while (found_ == 0) {
      if (end_ - base_ <= 64) return end_;
      seek(base_ + 64);
    }
    const char* mark = base_ + std::countr_zero(found_);
    found_ &= found_ - 1;
    return mark;
  }

 private:
  [[nodiscard]] std::uint64_t marks_at(const char* place) const {
    std::uint64_t found = 0;
#if defined(__SSE2__)
    for (std::size_t offset = 0; offset < 64; offset += sizeof(__v16qi)) {
      __v16qi bytes;
      std::memcpy(&bytes, place + offset, sizeof(bytes));
      const auto hits = (bytes == marks_[0]) | (bytes == marks_[1]) | (bytes == marks_[2]);
      found |= static_cast<std::uint64_t>(_mm_movemask_epi8(std::bit_cast<__m128i>(hits)))
               << offset;
    }
#else
    for (std::size_t offset = 0; offset < 64; ++offset) {
      const char c = place[offset];
      found |= std::uint64_t{c == marks_[0] || c == marks_[1] || c == marks_[2]} << offset;
    }
#endif
    return found;
  }

  const char* base_ = nullptr;
  const char* end_;
  std::uint64_t found_ = 0;
  std::array<char, 3> marks_;
};

bool may_be_blank(char c) { return static_cast<unsigned char>(c) <= ' '; }

/// Whether a record has several lines, each of which would be a row if quotes were plain text.
bool takes_in_rows(std::string_view record, const record_shape& shape) {
  text_syntax unquoted = shape.syntax;
  unquoted.has_quotes = false;
  std::size_t lines = 0;
  for (record_reader reader(record, unquoted); reader.next(); ++lines) {
    if (reader.cells().size() != shape.slot_of.size()) return false;
  }
  return lines > 1;
}

/// Takes the next record whatever it is like, and returns its end.
[[gnu::noinline]] const char* take_any_row(record_reader& reader, const record_shape& shape,
                                           cell_grid& grid) {
  if (!reader.next()) return reader.record_end();
  const std::vector<cell>& cells = reader.cells();
  const std::size_t width = shape.slot_of.size();
  if (shape.doubts_quotes && takes_in_rows({reader.record_start(), reader.record_end()}, shape)) {
    throw text_problem(reader.record_start(),
                       "a quote makes one cell of what look like several rows; give --no-quotes if "
                       "quotes are plain text here, and otherwise --input-format csv");
  }
  if (cells.size() > width &&
      !std::all_of(cells.begin() + width, cells.end(), std::mem_fn(&cell::is_blank))) {
    throw text_problem(reader.record_start(),
                       fmt::format("the row has {} cells and the first has {}; quote any cell that "
                                   "holds the separator or a decimal comma",
                                   cells.size(), width));
  }
  if (cells.size() < width) grid.short_rows.push_back({grid.rows(), cells.size()});
  std::string scratch;
  for (std::size_t i = 0; i < width; ++i) {
    cell found = i < cells.size() ? cells[i] : cell_grid::absent();
    if (shape.slot_of[i] == record_shape::unwanted) continue;
    if (const std::string_view text = found.text(scratch); text.size() != found.raw.size())
      found.raw = grid.keep(text);
    grid.next(shape.slot_of[i]) = found;
  }
  grid.end_row(reader.record_start());
  return reader.record_end();
}

void split_csv(std::string_view& text, const record_shape& shape, cell_grid& grid) {
  const char separator = shape.syntax.separator;
  const char newline = shape.syntax.newline;
  const char* const end = text.data() + text.size();
  const std::uint32_t* const slot_of = shape.slot_of.data();
  const std::size_t last_column = shape.slot_of.size() - 1;
  const std::size_t stride = grid.capacity();
  mark_finder marks(text, {separator, newline, shape.syntax.has_quotes ? '"' : newline});

  // Returns the row's end, or null if it is not regular.
  const auto take_regular_row = [&](const char* first) -> const char* {
    cell* const row = &grid.next(0);
    for (std::size_t column = 0; column <= last_column; ++column) {
      const char* mark = marks.next();
      const char expected = column == last_column ? newline : separator;
      if (mark >= end) return nullptr;
      const std::uint32_t slot = slot_of[column];
      if (*mark == expected) [[likely]] {
        if (slot != record_shape::unwanted) {
          const bool is_clean = mark != first && !may_be_blank(*first) && !may_be_blank(mark[-1]);
          row[slot * stride] = {is_clean ? std::string_view(first, mark)
                                         : trimmed({first, mark}, " \t\r")};
        }
      } else {
        if (mark != first || *mark != '"' || separator == '"') return nullptr;
        const char* close = marks.next();
        while (close < end && *close == separator) close = marks.next();
        mark = marks.next();
        if (mark >= end || *close != '"' || *mark != expected ||
            (mark != close + 1 && (mark != close + 2 || close[1] != '\r')))
          return nullptr;
        if (slot != record_shape::unwanted)
          row[slot * stride] = {{first + 1, close}, cell_kind::quoted};
      }
      first = mark + 1;
    }
    // A row of blank cells is no record.
    for (std::size_t slot = 0; slot < shape.slots; ++slot) {
      if (!row[slot * stride].is_blank()) return first;
    }
    return nullptr;
  };

  record_reader reader(text, shape.syntax);
  const char* start = text.data();
  while (start != end && !grid.is_full()) {
    if (const char* row_end = take_regular_row(start)) {
      grid.end_row(std::exchange(start, row_end));
    } else {
      reader.seek(start);
      start = take_any_row(reader, shape, grid);
      marks.seek(start);
    }
  }
  text = {start, end};
}

/// As awk has it: blanks part the fields, and one that the line lacks is empty.
std::string_view field_of(std::string_view line, std::size_t number) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  const auto* first = line.begin();
  const auto* last = first;
  for (; number != 0 && first != line.end(); --number) {
    first = std::find_if_not(last, line.end(), is_blank);
    last = std::find_if(first, line.end(), is_blank);
  }
  return {first, last};
}

std::string_view normalised(std::string_view token, const token_options& options, cell_grid& grid) {
  const auto is_punctuation = detail::token_scanner::is_punctuation;
  while (options.strip_punctuation && !token.empty() && is_punctuation(token.front()))
    token.remove_prefix(1);
  while (options.strip_punctuation && !token.empty() && is_punctuation(token.back()))
    token.remove_suffix(1);
  return options.fold_case ? grid.keep(lower_case(std::string(token))) : token;
}

void split_tokens(std::string_view& text, const record_shape& shape, cell_grid& grid) {
  record_reader reader(text, shape.syntax);
  while (!grid.is_full() && reader.next()) {
    const std::string_view token = reader.cells().front().raw;
    grid.next(0) = {shape.field ? normalised(field_of(token, *shape.field), shape.tokens, grid)
                                : token};
    grid.end_row(reader.record_start());
  }
  text.remove_prefix(reader.record_end() - text.data());
}

}  // namespace

void split_records(std::string_view& text, const record_shape& shape, cell_grid& grid) {
  grid.clear();
  (shape.syntax.json     ? split_json
   : shape.syntax.tokens ? split_tokens
                         : split_csv)(text, shape, grid);
}

}  // namespace kvtool::io
