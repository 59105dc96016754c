// Folding rows where they lie, into a table for each thread.
#pragma once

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

  /// Adds `size` values from `first` on, of which number i goes to `slot_of(i)`.
  template <class SlotOf>
  void add(std::size_t worker, const Fold fold, std::size_t first, std::size_t size,
           SlotOf slot_of) {
    constexpr std::size_t rows_ahead = 16;
    entry* const table = tables_[worker].data();
    for (std::size_t i = 0; i < size; ++i) {
      if (i + rows_ahead < size) __builtin_prefetch(&table[slot_of(i + rows_ahead)], 1);
      entry& mine = table[slot_of(i)];
      fold.add(mine.state, fold.read(first + i), slot_of(i));
      ++mine.rows;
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
