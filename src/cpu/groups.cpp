#include "cpu/groups.hpp"

#include <atomic>

#include "columns/elements.hpp"
#include "cpu/operations.hpp"
#include "cpu/sort.hpp"

namespace kvtool::detail::cpu {
namespace {

/// Each group's first row, or its last. Rows are read from that end, so most change nothing.
template <bool FromBack>
column outermost_rows(column_view inverse, std::size_t size) {
  const auto rows = static_cast<std::int64_t>(inverse.size());
  column result(dtype::i64, size);
  std::int64_t* const out = result.as<std::int64_t>();
  parallel_rows(size, [=](std::size_t group) { out[group] = FromBack ? -1 : rows; });
  parallel_rows(inverse.size(), [=, group_of = inverse.as<std::int64_t>()](std::size_t step) {
    constexpr std::int64_t rows_ahead = 24;
    const auto row_at = [rows](std::int64_t i) { return FromBack ? rows - 1 - i : i; };
    const std::int64_t row = row_at(static_cast<std::int64_t>(step));
    __builtin_prefetch(&out[group_of[row_at(std::min<std::int64_t>(step + rows_ahead, rows - 1))]]);
    const std::atomic_ref best(out[group_of[row]]);
    std::int64_t seen = best.load(std::memory_order_relaxed);
    while ((FromBack ? row > seen : row < seen) &&
           !best.compare_exchange_weak(seen, row, std::memory_order_relaxed)) {
    }
  });
  return result;
}

}  // namespace

const column& groups::counts() const {
  return kept(counts_, [&] { return dense_histogram(ctx_, inverse_, {0, size_, true}); });
}

const column& groups::first_rows() const {
  return kept(first_rows_, [&] { return outermost_rows<false>(inverse_, size_); });
}

const column& groups::last_rows() const {
  return kept(last_rows_, [&] { return outermost_rows<true>(inverse_, size_); });
}

const column& groups::offsets() const {
  return kept(offsets_, [&] {
    const auto* sizes = counts().as<count_type>();
    column starts(dtype::i64, size_ + 1);
    starts.as<std::int64_t>()[0] = 0;
    std::inclusive_scan(sizes, sizes + size_, starts.as<std::int64_t>() + 1);
    return starts;
  });
}

const column& groups::order() const {
  return kept(order_, [&] {
    const buffer<coded_pair> sorted = sorted_pairs(ctx_, inverse_);
    column members(dtype::i64, rows());
    parallel_rows(rows(), [items = sorted.data(), out = members.as<std::int64_t>()](std::size_t i) {
      out[i] = static_cast<std::int64_t>(items[i].payload);
    });
    return members;
  });
}

column order_by(const groups& rows, column_view by, bool descending) {
  column sorted(rows.order().view());
  auto* members = sorted.as<std::int64_t>();
  const auto* starts = rows.offsets().as<std::int64_t>();
  rows.split(rows.size(), 1, [&, code_of = key_reader(by)](std::size_t first, std::size_t last) {
    std::vector<coded_pair> items;
    for (std::size_t group = first; group < last; ++group) {
      const std::span own(members + starts[group], members + starts[group + 1]);
      items.clear();
      for (const auto row : own)
        items.push_back(
            {static_cast<std::uint64_t>(row), descending ? ~code_of[row] : code_of[row]});
      sort_bucket(items.data(), items.size());
      for (std::size_t i = 0; i < own.size(); ++i)
        own[i] = static_cast<std::int64_t>(items[i].payload);
    }
  });
  return sorted;
}

}  // namespace kvtool::detail::cpu
