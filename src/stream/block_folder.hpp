// Folds rows on the threads that have just parsed them. Each thread keeps a state for every key of
// a shared dictionary, and sets aside the rows that miss it. Those teach the dictionary new keys
// while that pays, and are sorted in the end. What the dictionary holds never changes a result.
#pragma once

#include <optional>

#include "cpu/key_dictionary.hpp"
#include "stream/aggregator.hpp"

namespace kvtool::detail::stream {

class block_folder {
 public:
  /// Without `uses_dictionary`, every row goes to the aggregator's backend.
  block_folder(aggregator& totals, bool uses_dictionary);

  /// How much text to parse before the next call of `settle`.
  [[nodiscard]] std::size_t block_bytes() const;
  /// `rows` are the keys and then the values. Threads call it at once, each as its own `worker`.
  void add(std::size_t worker, const batch_view& rows);
  /// Call between blocks. Returns how many rows have been added since the last time.
  std::size_t settle();
  /// Hands everything to the aggregator.
  void finish();

 private:
  /// Apart in memory, since each thread writes its own all the time.
  struct alignas(128) worker_state {
    std::byte* state_at(std::size_t word) { return reinterpret_cast<std::byte*>(&states[word]); }

    /// One for each key of the dictionary, and one more that the misses spoil.
    std::vector<count_type> states = {};
    /// Likewise, once a value has been missing.
    std::vector<gap_count> gaps = {};
    std::vector<std::uint8_t> is_met = {};
    batch missed = {};
    /// The leading missed rows that the dictionary has been offered already.
    std::size_t offered = 0;
    std::size_t new_rows = 0;
    std::vector<std::uint32_t> places = {};
  };

  /// Gives a worker the gaps of what it has folded so far, in which there were none.
  void count_gaps(worker_state& own) const;
  void learn(std::size_t misses);
  void hand_over_states();
  void hand_over_misses();

  aggregator& totals_;
  std::vector<worker_state> workers_;
  std::size_t most_keys_;
  std::optional<cpu::key_dictionary> dictionary_;
  bool is_learning_;
  /// Blocks start small, so that few rows miss a dictionary that is still to be learnt.
  std::size_t next_block_bytes_;
  /// Since the dictionary last changed.
  std::size_t rows_ = 0;
};

}  // namespace kvtool::detail::stream
