#include "stream/partial.hpp"

#include "columns/select_rows.hpp"
#include "columns/string_layout.hpp"
#include "stream/budget.hpp"

namespace kvtool::detail::stream {
namespace {

std::size_t gaps_per_key(const batch_view& rows) {
  return rows[gap_column].size() / std::max<std::size_t>(keys_in(rows), 1);
}

column without_gaps(std::size_t size) {
  column words(dtype::i64, size);
  std::fill_n(words.as<count_type>(), size, no_gaps.word);
  return words;
}

}  // namespace

batch_view some_keys(batch_view rows, std::size_t first, std::size_t size) {
  const std::size_t keys = std::max<std::size_t>(keys_in(rows), 1);
  for (column_view& each : rows) {
    const std::size_t width = each.size() / keys;
    each = each.slice(first * width, size * width);
  }
  return rows;
}

batch_view leading_keys(const batch_view& rows, std::size_t bytes) {
  const auto cost = [&](std::size_t size) {
    std::size_t all = 0;
    for (const column_view& each : rows)
      all += detail::footprint(each.slice(0, each.size() / keys_in(rows) * size));
    return all;
  };
  return some_keys(rows, 0, rows_within(keys_in(rows), bytes, cost));
}

batch copy_of(const batch_view& rows) {
  batch copy;
  copy.reserve(rows.size());
  for (const column_view& each : rows) copy.emplace_back(each);
  return copy;
}

batch concatenated(std::vector<batch> parts) {
  batch all;
  for (std::size_t i = 0; i < parts.front().size(); ++i) {
    batch pieces;
    for (batch& part : parts) pieces.push_back(std::move(part[i]));
    all.push_back(concatenate(view_of(pieces)));
  }
  return all;
}

batch joined(std::vector<batch_view> parts) {
  std::size_t width = 0;
  for (const batch_view& part : parts) width = std::max(width, gaps_per_key(part));
  batch stand_ins;
  for (batch_view& part : parts) {
    if (gaps_per_key(part) != width)
      part[gap_column] = stand_ins.emplace_back(without_gaps(keys_in(part) * width));
  }
  batch all;
  batch_view pieces(parts.size());
  for (std::size_t i = 0; i < parts.front().size(); ++i) {
    for (std::size_t part = 0; part < parts.size(); ++part) pieces[part] = parts[part][i];
    all.push_back(concatenate(pieces));
  }
  return all;
}

void append(batch& to, const batch_view& rows) {
  const std::size_t width = gaps_per_key(view_of(to));
  if (width == 0) to[gap_column] = without_gaps(keys_in(to) * gaps_per_key(rows));
  if (rows[gap_column].empty()) to[gap_column].append(without_gaps(keys_in(rows) * width));
  for (std::size_t i = 0; i < to.size(); ++i) to[i].append(rows[i]);
}

}  // namespace kvtool::detail::stream
