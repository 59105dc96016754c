// The steps of running sums within groups. The members are cut into equal stretches whatever the
// groups, so that one long group is shared out too. Totals go up a tree of stretches, and what each
// one carries in comes down it. The sums are exact, so the tree's shape leaves no trace in them.
//
// Each step is for one column of one stretch, and neighbours take neighbouring columns.
#pragma once

#include "columns/aggregates.hpp"
#include "columns/key_maps.hpp"
#include "site/step_parts.hpp"

namespace kvtool::detail::steps {

template <class Sum>
struct stretch_total {
  /// At first, of the last group's part of the stretch. Later, of what comes before it.
  Sum sum;
  /// Whether a group starts in the stretch.
  bool restarts;
};

/// How `items` of `width` columns are cut.
struct stretches {
  static constexpr std::size_t length = 16;

  struct one {
    std::size_t first;
    std::size_t end;
    std::size_t column;
  };

  [[nodiscard]] std::size_t size() const { return divide_up(items, length); }
  KVTOOL_HOST_DEVICE one operator[](std::size_t task) const {
    const std::size_t first = task / width * length;
    return {first, first + length < items ? first + length : items, task % width};
  }

  std::size_t items;
  std::size_t width;
};

template <class Fold>
struct total_values {
  KVTOOL_HOST_DEVICE void operator()(std::size_t task) const {
    const auto [first, end, column] = cut[task];
    const std::size_t start = groups.offsets[groups.group_at(end - 1)];
    typename Fold::state sum{};
    for (std::size_t place = start > first ? start : first; place < end; ++place)
      fold.add(sum, groups.members[place] * cut.width + column);
    totals[task] = {sum, start >= first};
  }

  stretches cut;
  arranged_rows groups;
  Fold fold;
  stretch_total<typename Fold::state>* totals;
};

template <class Sum>
struct total_stretches {
  KVTOOL_HOST_DEVICE void operator()(std::size_t task) const {
    const auto [first, end, column] = cut[task];
    stretch_total<Sum> all{};
    for (std::size_t item = end; item != first && !all.restarts; --item) {
      const stretch_total<Sum> part = parts[(item - 1) * cut.width + column];
      all = {all.sum + part.sum, part.restarts};
    }
    totals[task] = all;
  }

  stretches cut;
  const stretch_total<Sum>* parts;
  stretch_total<Sum>* totals;
};

template <class Sum>
struct carry_into_stretches {
  KVTOOL_HOST_DEVICE void operator()(std::size_t task) const {
    const auto [first, end, column] = cut[task];
    Sum carry = carried != nullptr ? carried[task].sum : Sum{};
    for (std::size_t item = first; item < end; ++item) {
      stretch_total<Sum>& part = parts[item * cut.width + column];
      const Sum through = part.restarts ? part.sum : carry + part.sum;
      part.sum = carry;
      carry = through;
    }
  }

  stretches cut;
  /// Null at the top of the tree.
  const stretch_total<Sum>* carried;
  stretch_total<Sum>* parts;
};

template <class Fold>
struct write_running_sums {
  template <class Faults>
  KVTOOL_HOST_DEVICE void operator()(std::size_t task, Faults& faults) const {
    const auto [first, end, column] = cut[task];
    std::size_t group = groups.group_at(first);
    typename Fold::state sum = carried[task].sum;
    for (std::size_t place = first; place < end; ++place) {
      if (place == groups.offsets[group + 1]) ++group;
      if (place == groups.offsets[group]) sum = {};
      const std::size_t element = groups.members[place] * cut.width + column;
      fold.add(sum, element);
      if (!fold.emit(element, sum, 1)) faults.report(async::fault::overflow, group);
    }
  }

  stretches cut;
  arranged_rows groups;
  Fold fold;
  const stretch_total<typename Fold::state>* carried;
};

}  // namespace kvtool::detail::steps
