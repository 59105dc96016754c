// Folding rows where they lie, into a table for each thread.
#pragma once

#include <span>
#include <vector>

#include "cpu/team.hpp"

namespace kvtool::detail::cpu {

/// A table of this many slots takes about as much cache as one of counters does.
inline std::size_t most_fold_slots(const context& ctx) { return ctx.thresholds.cpu_counters / 4; }

/// Each thread's table must be cleared and read, which only a few rows for each slot repay.
inline team team_for_tables(const context& ctx, std::size_t rows, std::size_t slots) {
  return {ctx, rows / (1 + 4 * slots / ctx.thresholds.parallel_rows)};
}

template <class Fold>
class fold_tables {
 public:
  struct entry {
    typename Fold::state state{};
    std::size_t rows = 0;
  };

  fold_tables(const team& workers, std::size_t slots) : tables_(workers.size()) {
    workers.for_each(workers.size(), [&](std::size_t worker) {
      // The spare entries keep the tables of two threads out of one cache line.
      tables_[worker] = buffer<entry>(slots + 128 / sizeof(entry) + 1);
      std::fill_n(tables_[worker].data(), slots, entry());
    });
  }

  /// Adds the values from row `first` on, each to the slot that `slots` gives it.
  template <class Slot>
  void add(std::size_t worker, const Fold fold, std::size_t first, std::span<const Slot> slots) {
    constexpr std::size_t rows_ahead = 16;
    entry* const table = tables_[worker].data();
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (i + rows_ahead < slots.size()) __builtin_prefetch(&table[slots[i + rows_ahead]], 1);
      entry& mine = table[slots[i]];
      fold.add(mine.state, fold.read(first + i), slots[i]);
      ++mine.rows;
    }
  }

  /// Adds `width` values from `first` on to as many slots from `first_slot` on.
  void add_row(std::size_t worker, const Fold fold, std::size_t first, std::size_t first_slot,
               std::size_t width) {
    entry* const entries = tables_[worker].data() + first_slot;
    for (std::size_t i = 0; i < width; ++i) {
      fold.add(entries[i].state, fold.read(first + i), first_slot + i);
      ++entries[i].rows;
    }
  }

  [[nodiscard]] bool is_taken(std::size_t slot) const {
    return std::ranges::any_of(tables_,
                               [slot](const auto& table) { return table[slot].rows != 0; });
  }

  /// Returns false if the result does not fit. A slot without rows writes nothing.
  [[nodiscard]] bool emit(const Fold& fold, std::size_t slot, std::size_t row) const {
    entry all;
    for (const buffer<entry>& table : tables_) {
      if (table[slot].rows == 0) continue;
      all = {all.rows == 0 ? table[slot].state : Fold::combine(all.state, table[slot].state),
             all.rows + table[slot].rows};
    }
    return all.rows == 0 || fold.emit(row, all.state, all.rows);
  }

 private:
  std::vector<buffer<entry>> tables_;
};

}  // namespace kvtool::detail::cpu
