#include "stream/row_join.hpp"

#include <kvtool/host_group_by.hpp>

#include "base/parallel.hpp"
#include "columns/missing.hpp"
#include "columns/select_rows.hpp"
#include "cpu/key_dictionary.hpp"
#include "stream/key_search.hpp"
#include "stream/row_sorter.hpp"

namespace kvtool::detail::stream {
namespace {

/// No row's values take more.
std::size_t longest_row(const batch_view& rows) {
  std::size_t bytes = 0;
  for (const column_view& each : std::span(rows).subspan(1)) {
    std::size_t longest = 0;
    for (std::size_t row = 0; is_text(each.type()) && row < each.size(); ++row)
      longest = std::max(longest, each.string_at(row).size());
    bytes += sizeof(std::int64_t) + longest;
  }
  return bytes;
}

/// Right rows that are in memory, by key. There are fewer than 2^32.
class partner_index {
 public:
  /// What it takes for each key.
  static constexpr std::size_t bytes_per_key = 64;

  partner_index(batch_view rows, pairing kind, std::size_t piece_bytes, execution how,
                const pair_consumer& consume)
      : right_(std::move(rows)),
        kind_(kind),
        piece_bytes_(piece_bytes),
        consume_(consume),
        groups_(host::group_by(right_.front(), how)) {
    constexpr std::size_t cells_per_key = 2;
    if (groups_.size() == 0) return;
    dictionary_.emplace(column(groups_.keys().view()),
                        std::min<std::size_t>(cells_per_key * groups_.size(), UINT32_MAX));
  }

  void meet(const batch_view& left) {
    in_pieces({left.front()}, 0, piece_bytes_, [&](const batch_view& keys, std::size_t first) {
      meet_piece(slice(left, first, keys_in(keys)));
    });
  }

  /// Gives the rows that have had no partner, if the join keeps them. `left` is for its types.
  void finish(const batch_view& left) {
    if (kind_ != pairing::outer) return;
    pair_list pairs(*this, slice(left, 0, 0), true);
    const std::span group_of = as_rows(groups_.inverse());
    for (std::int64_t row = 0; row < std::ssize(group_of); ++row) {
      if (is_met_[group_of[row]] == 0) pairs.add(-1, row);
    }
    pairs.flush();
  }

 private:
  /// Pairs of rows, where -1 is none, whose values go to the consumer a piece at a time.
  struct pair_list {
    pair_list(const partner_index& of, batch_view left_rows, bool has_no_left)
        : index(of), left(std::move(left_rows)), lacks_left(has_no_left) {}

    void add(std::int64_t left_row, std::int64_t right_row) {
      in_left.push_back(left_row);
      in_right.push_back(right_row);
      if (in_left.size() >= most_pairs) flush();
    }

    void flush() {
      if (in_left.empty()) return;
      batch values;
      for (const column_view& each : std::span(left).subspan(1))
        values.push_back(gather_or_missing(each, in_left));
      for (const column_view& each : std::span(index.right_).subspan(1))
        values.push_back(gather_or_missing(each, in_right));
      index.consume_(view_of(values), lacks_left);
      in_left.clear();
      in_right.clear();
    }

    const partner_index& index;
    batch_view left;
    bool lacks_left;
    std::size_t most_pairs = index.piece_bytes_ / (longest_row(left) + index.longest_right_ + 16);
    std::vector<std::int64_t> in_left;
    std::vector<std::int64_t> in_right;
  };

  void meet_piece(const batch_view& left) {
    constexpr std::size_t task_rows = std::size_t{1} << 13;
    const std::size_t rows = keys_in(left);
    const std::size_t absent = groups_.size();
    const std::span first_rows = as_rows(groups_.first_rows());
    // Threads take the reads that miss the cache, as far as each row's first partner.
    std::vector<std::uint32_t> group_of(rows, absent);
    std::vector<std::int64_t> partner_of(rows, -1);
    parallel_for(dictionary_ ? divide_up(rows, task_rows) : 0, [&](std::size_t task) {
      const std::size_t first = task * task_rows;
      const std::size_t size = std::min(task_rows, rows - first);
      dictionary_->find(left.front().slice(first, size), &group_of[first]);
      for (std::size_t row = first; row < first + size; ++row) {
        if (group_of[row] != absent) partner_of[row] = first_rows[group_of[row]];
      }
    });

    const bool keeps_unmatched = kind_ != pairing::inner && kind_ != pairing::semi;
    const bool takes_others = takes_all_partners(kind_) && keys_in(right_) != groups_.size();
    const auto offsets = takes_others ? as_rows(groups_.offsets()) : first_rows;
    const auto order = takes_others ? as_rows(groups_.order()) : first_rows;
    pair_list pairs(*this, left, false);
    for (std::int64_t row = 0; row < std::ssize(group_of); ++row) {
      const std::size_t group = group_of[row];
      if (group == absent ? keeps_unmatched : kind_ != pairing::anti)
        pairs.add(row, partner_of[row]);
      if (group == absent) continue;
      if (kind_ == pairing::outer) is_met_[group] = 1;
      if (!takes_others) continue;
      for (std::int64_t i = offsets[group] + 1; i < offsets[group + 1]; ++i)
        pairs.add(row, order[i]);
    }
    pairs.flush();
  }

  batch_view right_;
  pairing kind_;
  std::size_t piece_bytes_;
  const pair_consumer& consume_;
  std::size_t longest_right_ = longest_row(right_);
  host::grouping groups_;
  std::optional<cpu::key_dictionary> dictionary_;
  std::vector<std::uint8_t> is_met_ = std::vector<std::uint8_t>(groups_.size());
};

/// Each row gets its number after its key.
row_sorter sorted_by_key(const row_source& source, const budget& room, execution how) {
  row_sorter sorter(2, room, how);
  for (std::size_t first = 0, size = 1; size != 0; first += size) {
    batch_view rows = source();
    const column numbers = row_numbers(size = keys_in(rows), first);
    rows.insert(rows.begin() + 1, numbers);
    sorter.add(rows);
  }
  return sorter;
}

void merge_sorted(pairing kind, cursor& left, row_sorter& sorted_right, const budget& room,
                  execution how, const pair_consumer& consume) {
  const auto new_spool = [&] {
    return batch_spool(std::make_shared<byte_spool>(room.temp_directory, room.step_bytes()));
  };
  // The left rows with the last key of a right batch, which may go on in the next.
  batch_spool carried = new_spool();
  for (bool has_right = true; has_right;) {
    const batch_view right = sorted_right.next();
    has_right = keys_in(right) != 0;
    partner_index index(right, kind, room.piece_bytes(), how, consume);
    batch_spool earlier = std::exchange(carried, new_spool());
    const auto pass = [&](const batch_view& rows) {
      index.meet(rows);
      if (!has_right || !takes_all_partners(kind)) return;
      const std::size_t first = rows_below(rows.front(), last_of(right.front()));
      if (first != keys_in(rows)) carried.push(slice(rows, first, keys_in(rows) - first));
    };
    while (has_right && !earlier.empty()) {
      const batch rows = earlier.pop();
      if (!is_below(first_of(rows.front()), first_of(right.front()))) pass(view_of(rows));
    }
    for (std::size_t end = 1; end != 0; left.skip(end)) {
      const batch_view rows = left.rest();
      end = has_right ? rows_up_to(rows.front(), last_of(right.front())) : keys_in(rows);
      pass(slice(rows, 0, end));
    }
    index.finish(left.rest());
  }
}

void join_on_disk(pairing kind, const row_source& left, const row_source& right, const budget& room,
                  execution how, const pair_consumer& consume) {
  const budget third = room.divided(3);  // So many sorters are at work together.
  row_sorter sorted_right = sorted_by_key(right, third, how);
  row_sorter sorted_left = sorted_by_key(left, third, how);
  cursor left_rows([&] { return sorted_left.next(); });
  const std::size_t right_number = left_rows.rest().size() - 1;
  // The two row numbers lead each pair. A right row without a partner has the last left one.
  constexpr std::int64_t no_row = std::numeric_limits<std::int64_t>::max();
  row_sorter pairs(2, third, how);
  merge_sorted(kind, left_rows, sorted_right, room, how, [&](batch_view values, bool) {
    const batch numbers =
        batch_of(filled(values[0], {&no_row, 1}), filled(values[right_number], {&no_row, 1}));
    values.erase(values.begin() + right_number);
    values.insert(values.erase(values.begin()), numbers.begin(), numbers.end());
    pairs.add(values);
  });
  for (batch_view rows; keys_in(rows = pairs.next()) != 0;) {
    const batch_view values(rows.begin() + 2, rows.end());
    const std::size_t matched = rows_below(rows.front(), {&no_row, 1});
    if (matched != 0) consume(slice(values, 0, matched), false);
    if (matched != keys_in(rows)) consume(slice(values, matched, keys_in(rows) - matched), true);
  }
}

}  // namespace

void join_rows(pairing kind, const row_source& left, const row_source& right, const budget& room,
               execution how, const pair_consumer& consume) {
  std::vector<batch> held;
  for (std::size_t bytes = 0, rows = 0; held.empty() || keys_in(held.back()) != 0;) {
    const batch& more = held.emplace_back(copy_of(right()));
    bytes += working_bytes(view_of(more), partner_index::bytes_per_key);
    rows += keys_in(more);
    if (bytes <= room.work_bytes() && rows < UINT32_MAX) continue;
    std::size_t taken = 0;
    const auto from_the_start = [&] {
      if (taken != 0 && taken <= held.size()) held[taken - 1].clear();
      return taken++ < held.size() ? view_of(held[taken - 1]) : right();
    };
    return join_on_disk(kind, left, from_the_start, room, how, consume);
  }
  const batch table = concatenated(std::move(held));
  partner_index index(view_of(table), kind, room.piece_bytes(), how, consume);
  batch_view rows;
  while (keys_in(rows = left()) != 0) index.meet(rows);
  index.finish(rows);
}

}  // namespace kvtool::detail::stream
