#include "stream/partner_index.hpp"

#include "base/parallel.hpp"
#include "columns/select_rows.hpp"

namespace kvtool::detail::stream {

partner_index::partner_index(column_view keys, execution how)
    : groups_(host::group_by(keys, how)), is_met_(groups_.size()) {
  constexpr std::size_t cells_per_key = 2;
  if (groups_.size() == 0) return;
  dictionary_.emplace(column(groups_.keys().view()),
                      std::min<std::size_t>(cells_per_key * groups_.size(), UINT32_MAX));
}

void partner_index::pair(column_view left_keys, pairing kind, std::size_t most_pairs,
                         const row_pairs& consume) {
  constexpr std::size_t piece_rows = std::size_t{1} << 13;
  const std::size_t rows = left_keys.size();
  const std::size_t absent = groups_.size();
  const std::span first_rows = as_rows(groups_.first_rows());
  // Threads take the reads that miss the cache, as far as each row's first partner.
  std::vector<std::uint32_t> group_of(rows, absent);
  std::vector<std::int64_t> first_of(rows, -1);
  parallel_for(dictionary_ ? divide_up(rows, piece_rows) : 0, [&](std::size_t piece) {
    const std::size_t first = piece * piece_rows;
    const std::size_t size = std::min(piece_rows, rows - first);
    dictionary_->find(left_keys.slice(first, size), &group_of[first]);
    for (std::size_t row = first; row < first + size; ++row) {
      if (group_of[row] != absent) first_of[row] = first_rows[group_of[row]];
    }
  });

  const bool keeps_unmatched = kind != pairing::inner && kind != pairing::semi;
  const bool takes_others = takes_all_partners(kind) && groups_.inverse().size() != groups_.size();
  const auto offsets = takes_others ? as_rows(groups_.offsets()) : std::span<const std::int64_t>();
  const auto order = takes_others ? as_rows(groups_.order()) : std::span<const std::int64_t>();
  std::vector<std::int64_t> left;
  std::vector<std::int64_t> right;
  const auto flush = [&] {
    if (!left.empty()) consume(left, right);
    left.clear();
    right.clear();
  };
  const auto add = [&](std::size_t row, std::int64_t partner) {
    left.push_back(static_cast<std::int64_t>(row));
    right.push_back(partner);
    if (left.size() >= most_pairs) flush();
  };
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t group = group_of[row];
    if (group == absent ? keeps_unmatched : kind != pairing::anti) add(row, first_of[row]);
    if (group == absent) continue;
    if (kind == pairing::outer) is_met_[group] = 1;
    if (!takes_others) continue;
    for (std::int64_t i = offsets[group] + 1; i < offsets[group + 1]; ++i) add(row, order[i]);
  }
  flush();
}

std::vector<std::int64_t> partner_index::unmatched() const {
  const std::span group_of = as_rows(groups_.inverse());
  std::vector<std::int64_t> rows;
  for (std::int64_t row = 0; row < std::ssize(group_of); ++row) {
    if (is_met_[group_of[row]] == 0) rows.push_back(row);
  }
  return rows;
}

}  // namespace kvtool::detail::stream
