#include "io/text/row_parser.hpp"

#include <fmt/format.h>

#include <atomic>

#include "columns/elements.hpp"
#include "io/parse_whole.hpp"
#include "io/source.hpp"
#include "io/text/quick_numbers.hpp"

namespace kvtool::io {
namespace {

using detail::is_text;

template <class T>
bool quick_number(std::string_view text, char decimal_mark, T& value) {
  if constexpr (std::is_integral_v<T>) {
    std::int64_t wide = 0;
    const bool is_read = quick_integer(text, wide);
    value = static_cast<T>(wide);
    return is_read && std::in_range<T>(wide);
  } else {
    if constexpr (std::is_same_v<T, double>) {
      if (quick_decimal(text, decimal_mark, value)) return true;
    }
    // A long integer has to be checked for whether it is rounded.
    if (decimal_mark != '.' || text.find('.') == npos) return false;
    const auto real = parse_whole<T>(text);
    value = real.value_or(0);
    return real.has_value();
  }
}

std::string column_label(const text_column& chosen) {
  return fmt::format("column {} ({})", chosen.index + 1, quote(chosen.name));
}

std::string why_missing(std::string_view text, const text_column& chosen) {
  if (text.empty()) return "the number is missing; fill it in, or give --skip-missing";
  if (chosen.role == column_role::value && !chosen.seen.has(cell_survey::sign::number)) {
    return quote(text) +
           " is not a number, and nor is any cell near it; choose the columns with --key and "
           "--value";
  }
  return quote(text) + " is not a number; correct it, or give --skip-missing" +
         (chosen.may_be_text ? ", or --value-type COL=str if the column is text" : "");
}

/// Whether a cell, even if it reads as a number, is not what the column was taken to hold.
bool disproves_guess(const cell& found, const text_column& chosen) {
  using sign = cell_survey::sign;
  if (!chosen.is_strict && chosen.kind == value_kind::number) return false;
  cell_survey alone;
  alone.add(found);
  if (chosen.is_strict) return alone.has(sign::not_whole) || alone.has(sign::beyond_64_bits);
  const currency money = alone.first_currency();
  return alone.has(sign::label) || (money != 0 && money != chosen.seen.first_currency()) ||
         (alone.has(sign::number) && alone.has(sign::not_printed) &&
          chosen.as_typed() == spelling::kept);
}

}  // namespace

row_parser::row_parser(const text_columns& table)
    : table_(table),
      grid_(table.shape.slots),
      storage_(table.chosen.size()),
      columns_(storage_.size()) {
  for (std::size_t i = 0; i < storage_.size(); ++i) {
    if (is_text(table.chosen[i].type)) {
      storage_[i].offsets.resize(grid_.capacity() + 1);
    } else {
      storage_[i].bytes.resize(grid_.capacity() * sizeof(std::int64_t));
    }
  }
}

piece_findings row_parser::parse(std::string_view text,
                                 const std::function<void(const batch_view&)>& consume) {
  const std::vector<text_column>& chosen = table_.chosen;
  found_ = {};
  skipped_.clear();
  found_.missing_cells.resize(chosen.size());
  if (table_.shape.syntax.json) found_.json_kinds.resize(chosen.size());
  const auto read_numbers_of = [&](bool strict) {
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      if (!is_text(chosen[i].type) && chosen[i].is_strict == strict) read_numbers(i);
    }
  };
  while (!text.empty()) {
    table_.split(text, grid_);
    check_short_rows();
    drop_skipped();
    // Rows that are left out must go before their keys are judged.
    read_numbers_of(false);
    for (skip_missing_keys(); !skipped_.empty(); read_numbers_of(false)) drop_skipped();
    read_numbers_of(true);
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      if (is_text(chosen[i].type)) read_strings(i);
      if (storage_[i].missing != 0)
        columns_[i] = columns_[i].with_validity(storage_[i].validity.data());
      found_.missing_cells[i] += storage_[i].missing;
      if (found_.json_kinds.empty() || chosen[i].role != column_role::key) continue;
      for (std::size_t row = 0; row < grid_.rows(); ++row)
        found_.json_kinds[i].add_json_kind(grid_.slot(chosen[i].slot)[row]);
    }
    if (grid_.rows() != 0) consume(columns_);
  }
  return std::move(found_);
}

void row_parser::check_short_rows() {
  const std::size_t width = table_.shape.slot_of.size();
  for (const cell_grid::short_row& found : grid_.short_rows) {
    if (table_.skips(grid_, found)) {
      skip(found.row, [&] {
        const char* start = grid_.start_of(found.row);
        const cell& first = grid_.slot(table_.chosen.front().slot)[found.row];
        return fmt::format("has {} of the {} cells{}", found.cells, width,
                           first.raw.data() == start ? " and starts with " + quote(first.raw) : "");
      });
      continue;
    }
    const bool lacks_chosen = std::ranges::any_of(
        table_.chosen, [&](const text_column& each) { return each.index >= found.cells; });
    throw text_problem(
        grid_.start_of(found.row),
        fmt::format("the row has {} cells and the first has {}; add the missing ones{}",
                    found.cells, width,
                    lacks_chosen || found.cells == 1 ? ", or give --skip-missing" : ""));
  }
}

void row_parser::skip_missing_keys() {
  for (const text_column& each : table_.chosen) {
    if (!table_.skip_missing || !table_.shape.syntax.json || !each.is_strict) continue;
    for (std::size_t row = 0; row < grid_.rows(); ++row) {
      if (each.is_missing(grid_.slot(each.slot)[row]))
        skip(row, [&] { return "has nothing in " + column_label(each); });
    }
  }
}

void row_parser::set_missing(std::size_t index, std::size_t row) {
  storage& stored = storage_[index];
  if (stored.missing++ == 0) stored.validity.assign(grid_.rows() / 8 + 1, 0xFF);
  stored.validity[row / 8] &= ~(1U << row % 8);
}

[[gnu::flatten]] void row_parser::read_numbers(std::size_t index) {
  const text_column& chosen = table_.chosen[index];
  const cell* cells = grid_.slot(chosen.slot);
  std::byte* bytes = storage_[index].bytes.data();
  const std::size_t rows = grid_.rows();
  columns_[index] = {chosen.type, bytes, rows};
  storage_[index].missing = 0;
  if (detail::is_half(chosen.type)) {
    for (std::size_t row = 0; row < rows; ++row) read_any_number(index, row, bytes + 2 * row);
    return;
  }
  detail::with_type(chosen.type, [&]<class T>(T) {
    T* out = detail::typed<T>(bytes);
    const char mark = chosen.style.decimal_mark;
    for (std::size_t row = 0; row < rows; ++row) {
      T value{};
      if (quick_number(cells[row].raw, mark, value) && cells[row].kind != cell_kind::string)
          [[likely]] {
        out[row] = value;
      } else {
        read_any_number(index, row, bytes + sizeof(T) * row);
      }
    }
  });
}

[[gnu::noinline]] void row_parser::read_any_number(std::size_t index, std::size_t row,
                                                   std::byte* out) {
  const text_column& chosen = table_.chosen[index];
  const cell& found = grid_.slot(chosen.slot)[row];
  const bool skips = table_.skip_missing && !chosen.is_strict &&
                     (chosen.role != column_role::printed || chosen.given);
  const bool may_be_label =
      found.kind == cell_kind::string && chosen.is_guessed && disproves_guess(found, chosen);
  if (!skips && !may_be_label && chosen.is_missing(found) &&
      (chosen.role == column_role::key || !table_.needs_every_value)) {
    std::fill_n(out, size_of(chosen.type), std::byte{});
    return set_missing(index, row);
  }
  const std::string_view text = trimmed(found.raw);
  if (chosen.is_guessed && disproves_guess(found, chosen)) throw wrong_guess();
  if (parse_number(text, chosen.type, chosen.style, out)) return require_one_currency(chosen, row);
  const bool missing = has_no_number(text);
  if (missing && skips) {
    return skip(row, [&] {
      return fmt::format("has {} in {}", text.empty() ? "nothing" : quote(text),
                         column_label(chosen));
    });
  }
  // A survey for any column's sake may turn up evidence about this one.
  if (std::ranges::any_of(table_.chosen, &text_column::is_guessed) &&
      (!missing || chosen.kind != value_kind::number))
    throw wrong_guess();
  fail(chosen, row,
       missing ? why_missing(text, chosen) : why_unreadable(text, chosen.type, chosen.style));
}

void row_parser::require_one_currency(const text_column& chosen, std::size_t row) const {
  const std::string_view text = trimmed(grid_.slot(chosen.slot)[row].raw);
  const currency money = currency_in(text);
  currency known = 0;
  if (money == 0 || std::atomic_ref(chosen.money).compare_exchange_strong(known, money) ||
      known == money)
    return;
  fail(chosen, row,
       fmt::format("{} has another currency than {}, which the column has too; convert them to one",
                   quote(text), quote(sign_of(known))));
}

void row_parser::read_strings(std::size_t index) {
  constexpr std::size_t short_bytes = 32;
  static_assert(short_bytes <= text_padding);
  const cell* cells = grid_.slot(table_.chosen[index].slot);
  const std::size_t rows = grid_.rows();
  std::int64_t* offsets = storage_[index].offsets.data();
  std::size_t size = 0;
  for (std::size_t row = 0; row < rows; ++row)
    offsets[row + 1] = static_cast<std::int64_t>(size += cells[row].raw.size());
  const text_column& chosen = table_.chosen[index];
  storage_[index].missing = 0;
  if (chosen.role != column_role::key || table_.shape.syntax.json) {
    const bool is_numeral = chosen.role == column_role::spelling;
    for (std::size_t row = 0; row < rows; ++row) {
      const std::string_view text = cells[row].raw;
      if ((text.empty() || (is_numeral && (text.back() < '0' || text.back() > '9'))) &&
          chosen.is_missing(cells[row]))
        set_missing(index, row);
    }
  }
  storage_[index].bytes.reserve(size + short_bytes);
  char* chars = detail::typed<char>(storage_[index].bytes.data());
  for (std::size_t row = 0; row < rows; ++row) {
    const std::string_view text = cells[row].raw;
    // A copy of a fixed size needs no call, and the next string overwrites the excess.
    if (text.size() <= short_bytes) {
      std::memcpy(chars + offsets[row], text.data(), short_bytes);
    } else {
      std::memcpy(chars + offsets[row], text.data(), text.size());
    }
  }
  columns_[index] = {{chars, size}, offsets, rows};
}

void row_parser::skip(std::size_t row, const std::function<std::string()>& why) {
  skipped_.resize(grid_.rows());
  if (skipped_[row]) return;
  skipped_[row] = true;
  ++found_.skipped_rows;
  if (found_.first_skipped != nullptr && found_.first_skipped < grid_.start_of(row)) return;
  found_.first_skipped = grid_.start_of(row);
  found_.why_skipped = why();
}

void row_parser::drop_skipped() {
  if (!skipped_.empty()) grid_.drop(std::exchange(skipped_, {}));
}

void row_parser::fail(const text_column& chosen, std::size_t row, const std::string& cause) const {
  throw text_problem(grid_.start_of(row), column_label(chosen) + ": " + cause);
}

}  // namespace kvtool::io
