// The keys that most rows have, found from a sample. Each gets a slot, where its rows are counted,
// numbered or folded without being moved. Only the rows that miss are sorted.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "cpu/key_dictionary.hpp"
#include "cpu/sort.hpp"

namespace kvtool::detail::cpu {

/// The slots of consecutive rows. A row that missed has the slot after the last.
struct slotted_rows {
  std::size_t worker;
  std::size_t first;
  std::span<const std::uint32_t> slots;
};

class frequent_keys {
 public:
  /// A dictionary of sampled keys, if it fits the cache and is likely to hold those of most rows.
  static std::optional<frequent_keys> sampled(const context& ctx, column_view keys);
  /// A slot for every code in a sample's range, if that takes at most `most_slots`. Unlike a
  /// dictionary's, these slots may stay empty.
  static std::optional<frequent_keys> ranged(const context& ctx, column_view keys,
                                             std::size_t most_slots);

  [[nodiscard]] std::size_t size() const { return size_; }

  /// Gives `consume` the slot of every row. Returns the rows that missed, each with its value or,
  /// if `values` is empty, its number. They are followed by a stand-in for each slot that
  /// `is_taken`, which keeps that key's place in a result, and whose payload is `stand_in`.
  buffer<coded_pair> sieve(const team& workers, column_view keys, column_view values,
                           const std::function<void(const slotted_rows&)>& consume,
                           const std::function<bool(std::size_t)>& is_taken = {}) const;
  static constexpr std::uint64_t stand_in = ~std::uint64_t{0};

  /// Calls `visit(slot, row)` for each of the ascending `keys` that has a slot, in order.
  template <class Visit>
  void find_in(column_view keys, Visit visit) const {
    const key_reader codes(keys);
    for (std::size_t slot = 0, row = 0; slot < size_; ++slot) {
      const std::uint64_t wanted = code_in(slot);
      for (std::size_t step = 1; row < keys.size() && codes[row] < wanted;) {
        const bool leaps = row + step < keys.size() && codes[row + step] < wanted;
        row += leaps ? step : 1;
        step = leaps ? 2 * step : 1;
      }
      if (row < keys.size() && codes[row] == wanted) visit(slot, row++);
    }
  }

 private:
  frequent_keys(std::uint64_t low, std::size_t size) : low_(low), size_(size) {}
  explicit frequent_keys(key_dictionary codes)
      : size_(codes.size()), dictionary_(std::move(codes)) {}

  [[nodiscard]] std::uint64_t code_in(std::size_t slot) const {
    return dictionary_ ? dictionary_->code_at(slot) : low_ + slot;
  }

  std::uint64_t low_ = 0;
  std::size_t size_;
  std::optional<key_dictionary> dictionary_;
};

}  // namespace kvtool::detail::cpu
