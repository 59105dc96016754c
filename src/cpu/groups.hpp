// What follows from each row's group, with no further look at the keys.
#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <utility>

#include "columns/folds.hpp"
#include "cpu/team.hpp"
#include "site/site.hpp"

namespace kvtool::detail::cpu {

/// All columns are i64. Those that are computed on demand are kept, and threads may ask at once.
class groups {
 public:
  /// Each number of `inverse` is below `size`. A group without rows has a first and a last row that
  /// are none of them.
  groups(const tuning& thresholds, column_view inverse, std::size_t size)
      : ctx_{thresholds}, size_(size), inverse_(inverse) {}
  groups(const tuning& thresholds, column inverse, std::size_t size)
      : ctx_{thresholds}, size_(size), own_inverse_(std::move(inverse)), inverse_(own_inverse_) {}

  [[nodiscard]] const context& ctx() const { return ctx_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t rows() const { return inverse_.size(); }
  [[nodiscard]] column_view inverse() const { return inverse_; }
  /// If it was handed over.
  [[nodiscard]] const column& own_inverse() const { return own_inverse_; }
  [[nodiscard]] const column& counts() const;
  [[nodiscard]] const column& first_rows() const;
  [[nodiscard]] const column& last_rows() const;
  [[nodiscard]] const column& offsets() const;
  [[nodiscard]] const column& order() const;

  /// Nothing may be asked afterwards that is not kept already.
  [[nodiscard]] column release_inverse() { return std::move(own_inverse_); }
  [[nodiscard]] column release_order() {
    (void)order();
    return *std::exchange(order_, std::nullopt);
  }

  /// Calls `work(first group, end group)` on each thread, for shares of the first `size` groups
  /// with about as many rows. Groups without rows may be left out.
  template <class Work>
  void split(std::size_t size, std::size_t width, Work work) const {
    const std::span starts(offsets().as<std::int64_t>(), size);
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
  column own_inverse_;
  column_view inverse_;
  mutable std::recursive_mutex guard_;
  mutable std::optional<column> counts_;
  mutable std::optional<column> first_rows_;
  mutable std::optional<column> last_rows_;
  mutable std::optional<column> offsets_;
  mutable std::optional<column> order_;
};

/// Each group's members by their element of `by`, and then by row.
column order_by(const groups& rows, column_view by, bool descending);

/// Does `task` for the first `size` groups, and reports those whose result does not fit.
void fold_groups(const groups& rows, std::size_t size, const fold_task& task, lowest_row& overflow);
/// The same for a fold of floats of at most 32 bits, which is faster for wide rows.
void sum_rows(const groups& rows, std::size_t size, std::size_t width, const fold_floats& fold);

}  // namespace kvtool::detail::cpu
