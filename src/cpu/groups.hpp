// What follows from each row's group, with no further look at the keys.
#pragma once

#include <kvtool/host_group_by.hpp>

#include <mutex>
#include <optional>
#include <span>

#include "cpu/team.hpp"

namespace kvtool::detail::cpu {

/// Results of one kind, row by row, and the first of them that does not fit its type.
struct group_results {
  column values;
  std::optional<std::size_t> overflow = std::nullopt;
};

/// All columns are i64. Those that are computed on demand are kept, and threads may ask at once.
class groups {
 public:
  /// Every number below `size` occurs in `inverse`.
  groups(const tuning& thresholds, column inverse, std::size_t size)
      : ctx_{thresholds}, size_(size), inverse_(std::move(inverse)) {}

  [[nodiscard]] const context& ctx() const { return ctx_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t rows() const { return inverse_.size(); }
  [[nodiscard]] const column& inverse() const { return inverse_; }
  [[nodiscard]] const column& counts() const;
  [[nodiscard]] const column& first_rows() const;
  [[nodiscard]] const column& last_rows() const;
  [[nodiscard]] const column& offsets() const;
  [[nodiscard]] const column& order() const;

  /// Nothing may be asked afterwards that is not kept already.
  [[nodiscard]] column release_inverse() { return std::move(inverse_); }

  /// Calls `work(first group, end group)` on each thread, for shares with about as many rows.
  template <class Work>
  void split(std::size_t width, Work work) const {
    const std::span starts(offsets().as<std::int64_t>(), size_);
    const auto group_from = [&](std::size_t row) {
      return static_cast<std::size_t>(
          std::ranges::lower_bound(starts, static_cast<std::int64_t>(row)) - starts.begin());
    };
    team(ctx_, rows() * width).split(rows(), [&](share part) {
      work(group_from(part.first), group_from(part.last));
    });
  }

 private:
  template <class Make>
  const column& kept(std::optional<column>& place, Make make) const {
    const std::scoped_lock lock(guard_);
    if (!place) place = make();
    return *place;
  }

  context ctx_;
  std::size_t size_;
  column inverse_;
  mutable std::recursive_mutex guard_;
  mutable std::optional<column> counts_;
  mutable std::optional<column> first_rows_;
  mutable std::optional<column> last_rows_;
  mutable std::optional<column> offsets_;
  mutable std::optional<column> order_;
};

/// `values` has a row for each of the groups' rows, of any type but strings.
group_results reduce_groups(const groups& grouped, host::matrix_view values, reduce_op op);

/// The groups are of a's rows and then b's. Returns the differences of those that the join keeps,
/// whose numbers go to `kept`. The values are both integers or both floats.
group_results subtract_groups(const groups& grouped, host::matrix_view a, host::matrix_view b,
                              join_kind join, std::vector<std::int64_t>& kept);

}  // namespace kvtool::detail::cpu
