// Reductions in three steps that lose nothing: a batch collapses to a partial result, partial
// results combine, and the last is finished.
//
// Each key has a state of `width` 64-bit words. It is made of the states of columns/folds.hpp and a
// count, and all zeros is that of no rows. Values that are picked lie in columns of their own.
#pragma once

#include <kvtool/host.hpp>

#include <span>
#include <variant>

#include "stream/partial.hpp"
#include "stream/pick_rule.hpp"

namespace kvtool::detail::stream {

/// One result for each key.
struct aggregate {
  bool operator==(const aggregate&) const = default;

  std::variant<reduce_op, pick_rule> how;
  /// Among the value columns. A count without one is of rows.
  std::optional<std::size_t> column = std::nullopt;
  /// For a sum or a mean, another type than its own.
  std::optional<dtype> type = std::nullopt;
};

class fold_rule {
 public:
  /// Hears of a key whose texts in a value column do not agree, and throws.
  using disagreement = std::function<void(column_view key, std::size_t column)>;

  /// Throws invalid_argument for an operation that is neither a count nor a fold.
  fold_rule(std::vector<aggregate> results, std::vector<dtype> values, disagreement disagree = {});
  /// A count is of the values if it is given any, whatever their type.
  fold_rule(reduce_op op, dtype values, std::optional<dtype> type = std::nullopt)
      : fold_rule({{op, 0, type}}, {op == reduce_op::count ? dtype::i64 : values}) {}

  bool operator==(const fold_rule& other) const {
    return results_ == other.results_ && values_ == other.values_;
  }

  [[nodiscard]] std::size_t width() const { return width_; }
  /// The `gap_count`s of one key.
  [[nodiscard]] std::size_t gap_width() const { return gap_sources_.size(); }
  [[nodiscard]] bool picks() const { return !picks_.empty(); }
  [[nodiscard]] dtype result_type(std::size_t index = 0) const;
  [[nodiscard]] batch empty(dtype keys) const;

  /// `rows` are the keys and then the values. `position` is the first row's place in all the input,
  /// or any number that is in that order.
  [[nodiscard]] batch collapse(const batch_view& rows, std::uint64_t position, input_order order,
                               execution how) const;
  /// `parts` is partial results, one after another.
  [[nodiscard]] batch combine(const batch_view& parts) const;

  /// Whether the rows have values missing that would be folded.
  [[nodiscard]] bool finds_gaps(const batch_view& rows) const;
  /// Adds row `picked[i]`, or row i if none are picked, to the state and any gaps at `places[i]`.
  void fold(std::byte* states, gap_count* gaps, std::span<const std::uint32_t> places,
            const batch_view& rows, const std::uint32_t* picked = nullptr) const;
  /// Adds one state to another.
  void add_state(std::byte* to, const std::byte* from) const;

  /// As totals, a sum of integers or a count is each key's wide_int as two words.
  enum class sums : std::uint8_t { finished, as_totals };
  /// The keys, and then the results. Throws overflow_error for a sum that does not fit.
  [[nodiscard]] batch finish(batch partial, sums form = sums::finished) const;

  static constexpr dtype state_type = dtype::i64;

 private:
  /// The state of one fold. Results share those that they can.
  struct part {
    reduce_op op;
    std::size_t column;
    std::size_t first_word;
    void (*combine)(std::byte* to, const std::byte* from);
  };
  /// Where a result comes from.
  struct origin {
    /// Among the parts, or the picks.
    std::size_t index;
    std::optional<std::size_t> gap = std::nullopt;
  };

  [[nodiscard]] batch collapse_by_inverse(const batch_view& rows, std::uint64_t position,
                                          execution how) const;
  /// Adds the picks to `partial`. `sources` are the values and the positions for each.
  void add_picks(batch& partial, std::span<const std::int64_t> group_of,
                 std::span<const column_view> sources) const;
  [[nodiscard]] column folded(const batch& partial, std::size_t index, sums form) const;

  std::vector<aggregate> results_;
  std::vector<dtype> values_;
  disagreement disagree_;
  std::vector<origin> origins_;
  std::vector<part> parts_;
  /// The one that counts rows, if any result needs that.
  std::optional<std::size_t> counting_part_;
  std::size_t width_ = 0;
  /// The value column of each gap.
  std::vector<std::size_t> gap_sources_;
  /// Each has its rule and its value column.
  std::vector<std::pair<pick_rule, std::size_t>> picks_;
};

}  // namespace kvtool::detail::stream
