#include "stream/block_folder.hpp"

#include "base/parallel.hpp"
#include "base/report.hpp"
#include "columns/elements.hpp"
#include "columns/select_rows.hpp"
#include "columns/string_layout.hpp"

namespace kvtool::detail::stream {
namespace {

/// Enough to show a few thousand keys, and little to sort if they never come again.
constexpr std::size_t first_block_bytes = std::size_t{1} << 18;
/// Enough that waiting for the slowest thread is little of a block's time.
constexpr std::size_t block_bytes_per_thread = std::size_t{4} << 20;
/// Beyond this the states are so far out of the cache that sorting the rows is as fast.
constexpr std::size_t most_dictionary_keys = std::size_t{1} << 20;
/// A dictionary up to this size is rebuilt in about a millisecond.
constexpr std::size_t small_dictionary_keys = std::size_t{1} << 13;
constexpr std::size_t index_bytes_per_key = 128;

}  // namespace

block_folder::block_folder(aggregator& totals, bool uses_dictionary)
    : totals_(totals), workers_(most_threads()), next_block_bytes_(first_block_bytes) {
  const fold_rule& rule = totals.runs.rule();
  const std::size_t key_bytes =
      index_bytes_per_key +
      workers_.size() * (1 + sizeof(count_type) * (rule.width() + rule.gap_width()));
  most_keys_ = std::min(most_dictionary_keys, totals.runs.room().held_bytes() / key_bytes);
  is_learning_ = uses_dictionary && most_keys_ != 0;
}

std::size_t block_folder::block_bytes() const {
  // A cell of two bytes may become ten, and must then fit the room for a batch several times over.
  return std::min(totals_.runs.room().bytes / 64, next_block_bytes_);
}

void block_folder::add(std::size_t worker, const batch_view& rows) {
  worker_state& own = workers_[worker];
  const std::size_t size = rows.front().size();
  own.new_rows += size;
  if (own.missed.empty()) own.missed = copy_of(slice(rows, 0, 0));
  if (!dictionary_) {
    for (std::size_t i = 0; i < rows.size(); ++i) own.missed[i].append(rows[i]);
    return;
  }
  const fold_rule& rule = totals_.runs.rule();
  const std::size_t absent = dictionary_->size();
  own.states.resize((absent + 1) * rule.width());
  own.is_met.resize(absent + 1);
  own.places.resize(size);
  dictionary_->find(rows.front(), own.places.data());
  if (rule.finds_gaps(rows)) count_gaps(own);
  rule.fold(own.state_at(0), own.gaps.empty() ? nullptr : own.gaps.data(), own.places, rows);
  std::uint8_t* is_met = own.is_met.data();
  for (const std::uint32_t place : own.places) is_met[place] = 1;
  if (std::exchange(is_met[absent], 0) == 0) return;
  const auto missed = rows_where(size, [&](std::size_t row) { return own.places[row] == absent; });
  for (std::size_t i = 0; i < rows.size(); ++i) own.missed[i].append(gather(rows[i], missed));
}

void block_folder::count_gaps(worker_state& own) const {
  if (!own.gaps.empty()) return;
  for (const std::uint8_t is_met : own.is_met)
    own.gaps.insert(own.gaps.end(), totals_.runs.rule().gap_width(),
                    is_met != 0 ? no_gaps : gap_count{});
}

std::size_t block_folder::settle() {
  next_block_bytes_ = std::min(next_block_bytes_ * 16, workers_.size() * block_bytes_per_thread);
  std::size_t added = 0;
  std::size_t misses = 0;
  std::size_t missed_bytes = 0;
  for (worker_state& each : workers_) {
    added += std::exchange(each.new_rows, 0);
    misses += each.missed.empty() ? 0 : keys_in(each.missed) - each.offered;
    missed_bytes += footprint(view_of(each.missed));
  }
  rows_ += added;
  const std::size_t known = dictionary_ ? dictionary_->size() : 0;
  if (is_learning_ && misses > known && (known < small_dictionary_keys || 16 * misses > rows_))
    learn(misses);
  // Columns that grow take up to twice their size.
  if (2 * missed_bytes > totals_.runs.room().held_bytes()) {
    hand_over_misses();
    totals_.runs.make_room();
  }
  return added;
}

void block_folder::learn(std::size_t misses) {
  const std::size_t hits = rows_ - misses;
  const std::size_t known = dictionary_ ? dictionary_->size() : 0;
  // Were all keys equally likely, there would be this many.
  const double likely_keys =
      static_cast<double>(known) * static_cast<double>(rows_) / static_cast<double>(hits + 1);
  column keys;
  is_learning_ = likely_keys <= static_cast<double>(most_keys_);
  if (is_learning_) {
    batch_view parts;
    if (dictionary_) parts.push_back(dictionary_->keys());
    for (worker_state& each : workers_) {
      if (each.missed.empty()) continue;
      const column_view all = each.missed.front();
      parts.push_back(all.slice(each.offered, all.size() - each.offered));
      each.offered = all.size();
    }
    keys = host::histogram(concatenate(parts).view(), input_order::any, backend::cpu).keys;
    is_learning_ = keys.size() <= most_keys_ &&
                   detail::footprint(keys) <= totals_.runs.room().held_bytes() / 4;
  }
  // One that can grow no further stays for as long as a fair part of the rows hit it.
  if (!is_learning_ && 8 * hits >= rows_) return;
  hand_over_states();
  dictionary_.reset();
  rows_ = 0;
  if (!is_learning_) return;
  const std::size_t cells = std::min(std::max(std::size_t{1} << 18, 8 * keys.size()),
                                     totals_.runs.room().held_bytes() / 16);
  dictionary_.emplace(std::move(keys), cells);
  note_path(totals_.report(), "folded-blocks");
}

void block_folder::hand_over_states() {
  std::vector<worker_state*> active;
  for (worker_state& each : workers_) {
    if (!each.is_met.empty()) active.push_back(&each);
  }
  if (active.empty()) return;
  const fold_rule& rule = totals_.runs.rule();
  const bool has_gaps = std::ranges::any_of(active, [](auto* each) { return !each->gaps.empty(); });
  const std::size_t gap_width = has_gaps ? rule.gap_width() : 0;
  for (worker_state* each : active) {
    if (has_gaps) count_gaps(*each);
  }
  worker_state& all = *active.front();
  constexpr std::size_t piece_keys = 2048;
  parallel_for(divide_up(dictionary_->size(), piece_keys), [&](std::size_t piece) {
    const std::size_t end = std::min(dictionary_->size(), (piece + 1) * piece_keys);
    for (worker_state* other : std::span(active).subspan(1)) {
      for (std::size_t key = piece * piece_keys; key < end; ++key) {
        all.is_met[key] |= other->is_met[key];
        rule.add_state(all.state_at(key * rule.width()), other->state_at(key * rule.width()));
        for (std::size_t i = key * gap_width; i < (key + 1) * gap_width; ++i)
          all.gaps[i].add(other->gaps[i]);
      }
    }
  });
  const auto met =
      rows_where(dictionary_->size(), [&](std::size_t key) { return all.is_met[key]; });
  const column_view gaps(dtype::i64, std::as_bytes(std::span(all.gaps)).data(), all.gaps.size());
  batch partial =
      batch_of(gather(dictionary_->keys(), met), gather_rows(all.states, rule.width(), met),
               gather_rows(gaps, gap_width, met));
  for (worker_state* each : active)
    *each = {.missed = std::move(each->missed), .offered = each->offered};
  totals_.runs.make_room();
  totals_.runs.add(std::move(partial));
}

void block_folder::hand_over_misses() {
  std::vector<batch> parts;
  for (worker_state& each : workers_) {
    if (!each.missed.empty()) parts.push_back(std::exchange(each.missed, {}));
    each.offered = 0;
  }
  rows_ = 0;
  if (parts.empty()) return;
  const batch all = concatenated(std::move(parts));
  if (keys_in(all) != 0) totals_.add(view_of(all));
}

void block_folder::finish() {
  hand_over_states();
  dictionary_.reset();
  // A few misses must not be taken for a sample of a long file, and start the GPU.
  totals_.expect_last();
  hand_over_misses();
}

}  // namespace kvtool::detail::stream
