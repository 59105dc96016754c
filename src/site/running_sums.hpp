// The steps of running sums within groups. The members are cut into equal stretches whatever the
// groups, so that one long group is shared out too. Totals go up a tree of stretches, and each
// stretch collects what it carries in from there. The sums are exact, so the tree's shape leaves no
// trace in them.
//
// Each step is for one column of one stretch, and neighbours take neighbouring columns.
#pragma once

#include "columns/folds.hpp"
#include "columns/key_maps.hpp"
#include "site/step_parts.hpp"

namespace kvtool::detail::steps {

template <class Sum>
struct stretch_total {
  /// Of the last group's part of the stretch.
  Sum sum;
  /// Whether a group starts in the stretch.
  bool restarts;
};

/// One level of the tree. The next lies behind it, with a total for each `branches` of these.
template <class Sum>
struct stretch_level {
  static constexpr std::size_t branches = 16;

  [[nodiscard]] KVTOOL_HOST_DEVICE stretch_level above() const {
    return {totals + size * width, size / branches, width};
  }
  /// Adds the stretches [first, end), from the last, until one restarts.
  KVTOOL_HOST_DEVICE void add_to(stretch_total<Sum>& all, std::size_t first, std::size_t end,
                                 std::size_t column) const {
    for (; end != first && !all.restarts; --end) {
      const stretch_total<Sum> part = totals[(end - 1) * width + column];
      all = {all.sum + part.sum, part.restarts};
    }
  }
  /// For each total of the level above.
  KVTOOL_HOST_DEVICE void operator()(std::size_t task) const {
    stretch_total<Sum> all{};
    add_to(all, task / width * branches, (task / width + 1) * branches, task % width);
    above().totals[task] = all;
  }

  stretch_total<Sum>* totals;
  std::size_t size;
  std::size_t width;
};

/// It runs once for the lowest level's totals and, when the tree is built, for the results.
template <class Fold>
struct sum_stretch {
  using sum_type = typename Fold::state;
  static constexpr std::size_t length = 8;

  template <class Faults>
  KVTOOL_HOST_DEVICE void operator()(std::size_t task, Faults& faults) const {
    const std::size_t stretch = task / lowest.width;
    const std::size_t column = task % lowest.width;
    const std::size_t first = stretch * length;
    // The reads come first, so that they are in flight together.
    std::size_t elements[length];
    decltype(fold.read(0)) values[length];
    for (std::size_t i = 0; i < length; ++i)
      elements[i] = groups.members[first + i < rows ? first + i : first] * lowest.width + column;
    for (std::size_t i = 0; i < length; ++i) values[i] = fold.read(elements[i]);

    std::size_t group = groups.group_at(first);
    stretch_total<sum_type> total{{}, groups.offsets[group] == first};
    stretch_level<sum_type> level = lowest;
    for (std::size_t end = stretch; writes && !total.restarts; end /= level.branches) {
      level.add_to(total, end - end % level.branches, end, column);
      level = level.above();
    }
    for (std::size_t i = 0; i < length && first + i < rows; ++i) {
      if (first + i == groups.offsets[group + 1]) {
        ++group;
        total = {{}, true};
      }
      fold.add(total.sum, values[i], 0);
      if (writes && !fold.emit(elements[i], total.sum, 1))
        faults.report(async::fault::overflow, group);
    }
    if (!writes) lowest.totals[task] = total;
  }

  arranged_rows groups;
  std::size_t rows;
  Fold fold;
  stretch_level<sum_type> lowest;
  bool writes;
};

}  // namespace kvtool::detail::steps
