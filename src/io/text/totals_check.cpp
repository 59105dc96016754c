#include "io/text/totals_check.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <numeric>

#include "io/text/quick_numbers.hpp"

namespace kvtool::io {
namespace {

/// Of a column's numbers, read with one of the decimal marks.
struct column_sum {
  void add(column_sum other) {
    *this = {total + other.total, magnitude + other.magnitude, terms + other.terms};
  }

  double total = 0;
  double magnitude = 0;
  std::uint64_t terms = 0;
};

struct suspect_number {
  std::size_t slot;
  char mark;
  double value;
  /// How far rounding to the digits that it shows may have moved each term.
  double slack;
  /// Whether it can show that the row is a total, whatever the row's other numbers are.
  bool decides;
  /// Of all the rows, this one too.
  column_sum all = {};
};

struct suspect {
  record_shape shape;
  const char* start = nullptr;
  std::vector<suspect_number> numbers;
};

bool is_total_label(const cell& found) {
  constexpr std::array<std::string_view, 4> parts{"total", "totaal", "gesamt", "合計"};
  constexpr std::array<std::string_view, 5> words{"sum", "summe", "somme", "all", "overall"};
  const std::string text = lower_case(std::string(found.raw.substr(0, found.raw.find(':'))));
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != npos; }) ||
         std::ranges::find(words, text) != words.end();
}

std::optional<double> amount_in(const cell& found, char mark) {
  if (double value = 0; quick_decimal(found.raw, mark, value)) return value;
  const auto number = respelled(trimmed(found.raw), mark);
  const double value = number ? std::strtod(number->text.c_str(), nullptr) : NAN;
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

/// Half a unit of the last place of a fraction.
double rounding_of(const cell& found, char mark) {
  const std::string text = respelled(trimmed(found.raw), mark).value().text;
  const std::size_t point = text.find('.');
  return point == npos ? 0 : 5 / std::pow(10.0, static_cast<double>(text.size() - point));
}

/// Every cell of CSV. Of JSON only those that are read, since others may be nested.
record_shape widened(record_shape shape) {
  if (shape.syntax.json) return shape;
  std::iota(shape.slot_of.begin(), shape.slot_of.end(), 0);
  shape.slots = shape.slot_of.size();
  return shape;
}

/// The first or last row of `text` that has a number, if it is suspect.
std::optional<suspect> find_suspect(std::string_view text, const text_columns& table,
                                    bool is_last) {
  suspect found;
  const record_shape& shape = found.shape = widened(table.shape);
  std::vector<std::optional<column_role>> roles(shape.slots);
  const auto slot_of = [&](const text_column& each) {
    return shape.syntax.json ? each.slot : each.index;
  };
  for (const text_column& each : table.chosen)
    roles[slot_of(each)] = roles[slot_of(each)].value_or(each.role);

  // The row and the one before it are split again on their own.
  std::array<const char*, 2> starts{};
  const char* const end = text.data() + text.size();
  cell_grid grid(shape.slots);
  const auto is_found = [&] { return !is_last && starts[1] != nullptr; };
  while (!text.empty() && !is_found()) {
    split_records(text, shape, grid);
    for (std::size_t row = 0; row < grid.rows() && !is_found(); ++row) {
      // Numbers tend to come last, and a cell that has none takes far longer to rule out.
      for (std::size_t slot = shape.slots; slot-- != 0 && starts[1] != grid.start_of(row);) {
        const cell& each = grid.slot(slot)[row];
        if (roles[slot] != column_role::key && (amount_in(each, '.') || amount_in(each, ',')))
          starts = {starts[1], grid.start_of(row)};
      }
    }
  }
  const auto split_at = [&](const char* start) {
    text = {start, end};
    split_records(text, shape, grid);
    return grid.slot(slot_of(table.chosen.front()))->raw;
  };
  if (starts[1] == nullptr) return std::nullopt;
  const std::string key_before(starts[0] != nullptr ? split_at(starts[0]) : "");
  const std::string_view key = split_at(found.start = starts[1]);
  // In a result of kvtool's, such a row is a key in its place.
  if (table.is_own && key_before <= key) return std::nullopt;

  bool is_labelled = false;
  std::optional<cell_kind> empty_key;
  for (std::size_t slot = 0; slot < shape.slots; ++slot) {
    const cell& each = *grid.slot(slot);
    is_labelled = is_labelled || is_total_label(each);
    if (is_last && roles[slot] == column_role::key && each.raw.empty()) empty_key = each.kind;
  }
  for (std::size_t slot = 0; slot < shape.slots; ++slot) {
    const cell& each = *grid.slot(slot);
    // A key in quotes beside a bare number is the empty string, and was not left out.
    if (roles[slot] == column_role::key ||
        !(is_labelled || empty_key == cell_kind::bare || empty_key == each.kind))
      continue;
    for (const char mark : {'.', ','}) {
      if (const auto value = amount_in(each, mark); value && (is_labelled || *value != 0)) {
        found.numbers.push_back({slot, mark, *value, is_labelled ? rounding_of(each, mark) : 0,
                                 is_labelled || roles[slot] == column_role::value});
      }
    }
  }
  return found.numbers.empty() ? std::nullopt : std::optional(std::move(found));
}

/// One for each of the row's numbers. `text` is whole records.
std::vector<column_sum> sums_of(std::string_view text, const suspect& row) {
  std::vector<column_sum> sums(row.numbers.size());
  for (cell_grid grid(row.shape.slots); !text.empty();) {
    split_records(text, row.shape, grid);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      for (const cell& each : std::span(grid.slot(row.numbers[i].slot), grid.rows())) {
        if (const auto value = amount_in(each, row.numbers[i].mark))
          sums[i].add({*value, std::abs(*value), 1});
      }
    }
  }
  return sums;
}

bool is_total(const suspect& row) {
  std::map<std::size_t, bool> adds_up;
  for (const suspect_number& each : row.numbers) {
    const auto& [total, magnitude, terms] = each.all;
    const bool matches =
        terms >= 3 && std::abs(total - 2 * each.value) <=
                          1e-12 * magnitude + each.slack * static_cast<double>(terms);
    if (matches && each.decides) return true;
    adds_up[each.slot] |= matches;
  }
  return std::ranges::all_of(adds_up, [](const auto& each) { return each.second; });
}

/// For where only the first rows could be added.
bool outweighs_column(const suspect_number& number) {
  return number.all.magnitude != 0 && std::abs(number.value) > number.all.magnitude;
}

}  // namespace

totals_check::totals_check(text_blocks& blocks, const text_columns& table, totals_row rule,
                           std::size_t block_bytes)
    : blocks_(blocks), table_(table), rule_(rule), block_bytes_(block_bytes) {
  if (rule == totals_row::keep) return;
  text_block block;
  if (blocks_.next(first_survey_bytes, block)) test(block, /*is_last=*/false);
  if (rule == totals_row::skip) {
    while (blocks_.next(block_bytes_, block)) {
    }
    test(blocks_.tail(), /*is_last=*/true);
  }
  blocks_.rewind();
}

void totals_check::at_end() {
  if (rule_ == totals_row::refuse) test(blocks_.tail(), /*is_last=*/true);
}

std::vector<const char*> totals_check::skipped_in(const text_block& block) const {
  std::vector<const char*> starts;
  for (const std::uint64_t offset : skipped_) {
    if (offset - block.offset < block.size())
      starts.push_back(&block.text()[offset - block.offset]);
  }
  return starts;
}

void totals_check::test(const text_block& block, bool is_last) {
  std::optional<suspect> row;
  try {
    row = find_suspect(block.text(), table_, is_last);
  } catch (const text_problem& problem) {
    blocks_.fail(block, problem);
  }
  if (!row) return;
  const bool is_kept = blocks_.is_kept();
  blocks_.rewind();
  for (text_block rows; blocks_.next(is_kept ? block_bytes_ : first_survey_bytes, rows);) {
    std::vector<std::vector<column_sum>> parts(rows.ends.size());
    blocks_.each_piece(rows, [&](std::size_t /*worker*/, std::size_t piece) {
      parts[piece] = sums_of(rows.piece(piece), *row);
    });
    for (const std::vector<column_sum>& part : parts) {
      for (std::size_t i = 0; i < part.size(); ++i) row->numbers[i].all.add(part[i]);
    }
    if (!is_kept) break;
  }
  if (is_kept ? !is_total(*row) : std::ranges::none_of(row->numbers, outweighs_column)) return;
  if (rule_ == totals_row::skip)
    return skipped_.push_back(block.offset + (row->start - block.text().data()));
  throw format_error(
      fmt::format("{}: the {} row {} the total of the others; give --totals skip to leave it out, "
                  "or --totals keep",
                  blocks_.name(), is_last ? "last" : "first", is_kept ? "is" : "may be"));
}

}  // namespace kvtool::io
