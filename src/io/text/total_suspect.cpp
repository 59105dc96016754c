#include "io/text/total_suspect.hpp"

#include <cmath>
#include <cstdlib>
#include <numeric>

#include "io/text/quick_numbers.hpp"

namespace kvtool::io {
namespace {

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

}  // namespace

std::optional<total_suspect> total_suspect::find(std::string_view text, const text_columns& table,
                                                 place where) {
  total_suspect found;
  const record_shape& shape = found.shape_ = widened(table.shape);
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
  const auto is_found = [&] { return where == place::first && starts[1] != nullptr; };
  while (!text.empty() && !is_found()) {
    split_records(text, shape, grid);
    for (std::size_t row = 0; row < grid.rows() && !is_found(); ++row) {
      for (std::size_t slot = 0; slot < shape.slots && starts[1] != grid.start_of(row); ++slot) {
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
  const std::string_view key = split_at(found.start_ = starts[1]);
  // In a result of kvtool's, such a row is a key in its place.
  if (table.is_own && key_before <= key) return std::nullopt;

  bool is_labelled = false;
  std::optional<cell_kind> empty_key;
  for (std::size_t slot = 0; slot < shape.slots; ++slot) {
    const cell& each = *grid.slot(slot);
    is_labelled = is_labelled || is_total_label(each);
    if (where == place::last && roles[slot] == column_role::key && each.raw.empty())
      empty_key = each.kind;
  }
  for (std::size_t slot = 0; slot < shape.slots; ++slot) {
    const cell& each = *grid.slot(slot);
    // A key in quotes beside a bare number is the empty string, and was not left out.
    if (roles[slot] == column_role::key ||
        !(is_labelled || empty_key == cell_kind::bare || empty_key == each.kind))
      continue;
    for (const char mark : {'.', ','}) {
      if (const auto value = amount_in(each, mark); value && (is_labelled || *value != 0)) {
        found.numbers_.push_back({slot, mark, *value, is_labelled ? rounding_of(each, mark) : 0,
                                  is_labelled || roles[slot] == column_role::value});
      }
    }
  }
  return found.numbers_.empty() ? std::nullopt : std::optional(std::move(found));
}

total_suspect::sums total_suspect::sums_of(std::string_view text) const {
  sums part(numbers_.size());
  for (cell_grid grid(shape_.slots); !text.empty();) {
    split_records(text, shape_, grid);
    for (std::size_t i = 0; i < part.size(); ++i) {
      for (const cell& each : std::span(grid.slot(numbers_[i].slot), grid.rows())) {
        if (const auto value = amount_in(each, numbers_[i].mark))
          part[i] = {part[i].total + *value, part[i].magnitude + std::abs(*value),
                     part[i].terms + 1};
      }
    }
  }
  return part;
}

void total_suspect::add(const sums& part) {
  for (std::size_t i = 0; i < part.size(); ++i) {
    sum& all = numbers_[i].all;
    all = {all.total + part[i].total, all.magnitude + part[i].magnitude, all.terms + part[i].terms};
  }
}

bool total_suspect::is_total() const {
  std::map<std::size_t, bool> adds_up;
  for (const number& each : numbers_) {
    const auto& [total, magnitude, terms] = each.all;
    const bool matches =
        terms >= 3 && std::abs(total - 2 * each.value) <=
                          1e-12 * magnitude + each.slack * static_cast<double>(terms);
    if (matches && each.decides) return true;
    adds_up[each.slot] |= matches;
  }
  return std::ranges::all_of(adds_up, [](const auto& each) { return each.second; });
}

bool total_suspect::may_be_total() const {
  return std::ranges::any_of(numbers_, [](const number& each) {
    return each.all.magnitude != 0 && std::abs(each.value) > each.all.magnitude;
  });
}

}  // namespace kvtool::io
