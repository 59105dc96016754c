// Every reduction, and the difference, of rows that are grouped already.
#include <array>

#include "columns/folds.hpp"
#include "columns/select_rows.hpp"
#include "columns/subtraction.hpp"
#include "cpu/fold_tables.hpp"
#include "cpu/groups.hpp"
#include "cpu/sort.hpp"

namespace kvtool::detail::cpu {
namespace {

using host::matrix_view;

/// The second pass of a standard deviation, whose state starts from the mean in `out`.
struct fold_deviations {
  struct state {
    deviation_sums sums;
    double centre;
  };

  [[nodiscard]] state start(std::size_t result) const { return {{}, load<double>(out, result)}; }
  void add(state& total, std::size_t row) const {
    total.sums.add(values.number(row), total.centre);
  }
  static state combine(const state& a, const state& b) { return {a.sums + b.sums, a.centre}; }
  [[nodiscard]] bool emit(std::size_t result, const state& total, std::size_t rows) const {
    store(out, result, total.sums.stddev(rows));
    return true;
  }

  value_reader values;
  std::byte* out;
};

/// Reads the values in their own order, for results that fit the cache.
template <class Fold>
void fold_in_tables(const groups& grouped, std::size_t width, const Fold& fold,
                    lowest_row& overflow) {
  const std::size_t results = grouped.size() * width;
  const team workers = team_for_tables(grouped.ctx(), grouped.rows() * width, results);
  fold_tables<Fold> tables(workers, fold, results);
  const auto* group_of = grouped.inverse().as<std::int64_t>();
  workers.split(grouped.rows(), [&](share part) {
    if (width == 1)
      return tables.add(part.worker, fold, part.first,
                        std::span(group_of + part.first, group_of + part.last));
    for (std::size_t row = part.first; row < part.last; ++row)
      tables.add_row(part.worker, fold, row * width, group_of[row] * width, width);
  });
  parallel_rows(results, [&](std::size_t result) {
    if (!tables.emit(fold, result, result)) overflow.report(result);
  });
}

/// Reads the values group by group.
template <class Fold>
void fold_in_order(const groups& grouped, matrix_view values, const Fold& shared,
                   lowest_row& overflow) {
  constexpr std::size_t rows_ahead = 16;
  const std::size_t width = values.width();
  const std::size_t row_bytes = width * size_of(values.elements().type());
  const auto* members = grouped.order().as<std::int64_t>();
  const auto* starts = grouped.offsets().as<std::int64_t>();
  grouped.split(width, [&](std::size_t first, std::size_t last) {
    const Fold fold = shared;
    std::vector<typename Fold::state> states(width);
    for (std::size_t group = first; group < last; ++group) {
      for (std::size_t i = 0; i < width; ++i) states[i] = start_of(fold, group * width + i);
      for (std::int64_t at = starts[group]; at < starts[group + 1]; ++at) {
        __builtin_prefetch(values.elements().bytes() +
                           row_bytes * members[std::min(at + rows_ahead, grouped.rows() - 1)]);
        for (std::size_t i = 0; i < width; ++i) fold.add(states[i], members[at] * width + i);
      }
      for (std::size_t i = 0; i < width; ++i) {
        if (!fold.emit(group * width + i, states[i], starts[group + 1] - starts[group]))
          overflow.report(group * width + i);
      }
    }
  });
}

template <class Fold>
std::optional<std::size_t> fold_groups(const groups& grouped, matrix_view values,
                                       const Fold& fold) {
  lowest_row overflow;
  if (grouped.size() * values.width() <= most_fold_slots(grouped.ctx())) {
    fold_in_tables(grouped, values.width(), fold, overflow);
  } else {
    fold_in_order(grouped, values, fold, overflow);
  }
  return overflow.row();
}

double median_of_codes(std::span<std::uint64_t> codes, dtype type) {
  const auto upper = codes.begin() + static_cast<std::ptrdiff_t>(upper_middle(codes.size()));
  std::ranges::nth_element(codes, upper);
  const auto lower = codes.begin() + static_cast<std::ptrdiff_t>(lower_middle(codes.size()));
  alignas(wide_int) std::array<std::byte, 3 * sizeof(wide_int)> three{};
  store_key(three.data(), type, 0, *std::max_element(codes.begin(), lower + 1));
  store_key(three.data(), type, 1, *upper);
  store_key(three.data(), type, 2, *std::max_element(upper, codes.end()));
  const value_reader values(column_view(type, three.data(), 3));
  return is_float(type) ? median_of(values.real(0), values.real(1), values.real(2))
                        : median_of(values.integer(0), values.integer(1), values.integer(2));
}

count_type distinct_codes(std::span<std::uint64_t> codes) {
  sort_bucket(codes.data(), codes.size());
  return std::unique(codes.begin(), codes.end()) - codes.begin();
}

/// Stores `summary(codes)` for the values of each group and column. It may reorder the codes.
template <class Summary>
void rank_groups(const groups& grouped, matrix_view values, std::byte* out, Summary summary) {
  const std::size_t width = values.width();
  const auto* members = grouped.order().as<std::int64_t>();
  const auto* starts = grouped.offsets().as<std::int64_t>();
  grouped.split(width, [&](std::size_t first, std::size_t last) {
    const key_reader code_of(values.elements());
    std::vector<std::uint64_t> codes;
    for (std::size_t result = first * width; result < last * width; ++result) {
      const std::size_t group = result / width;
      codes.resize(starts[group + 1] - starts[group]);
      for (std::size_t i = 0; i < codes.size(); ++i)
        codes[i] = code_of[members[starts[group] + i] * width + result % width];
      store(out, result, summary(codes));
    }
  });
}

/// Copies one column of some rows, so that they lie side by side.
value_reader side_by_side(matrix_view values, std::span<const std::int64_t> rows,
                          std::size_t first_row, std::size_t part, host_memory& copy) {
  value_reader reader(values.elements());
  copy.reserve(rows.size() * reader.width);
  for (std::size_t i = 0; i < rows.size(); ++i)
    store_bits(
        copy.data(), reader.width, i,
        load_bits(reader.bytes, reader.width, (rows[i] - first_row) * values.width() + part));
  reader.bytes = copy.data();
  return reader;
}

}  // namespace

group_results reduce_groups(const groups& grouped, matrix_view values, reduce_op op) {
  const column_view elements = values.elements();
  const std::size_t width = values.width();
  const auto with_room = [&] {
    return group_results{column(reduced_type(op, elements.type()), grouped.size() * width)};
  };
  group_results result;
  switch (op) {
    case reduce_op::sum:
    case reduce_op::min:
    case reduce_op::max:
    case reduce_op::mean:
      result = with_room();
      result.overflow = with_fold(op, elements, result.values.bytes(),
                                  [&](auto fold) { return fold_groups(grouped, values, fold); });
      break;
    case reduce_op::count:
      result = with_room();
      parallel_rows(grouped.size(), [width, sizes = grouped.counts().as<count_type>(),
                                     out = result.values.as<count_type>()](std::size_t group) {
        std::fill_n(out + group * width, width, sizes[group]);
      });
      break;
    case reduce_op::first: return {gather_rows(elements, width, as_rows(grouped.first_rows()))};
    case reduce_op::last: return {gather_rows(elements, width, as_rows(grouped.last_rows()))};
    case reduce_op::stddev:
      result = reduce_groups(grouped, values, reduce_op::mean);
      result.overflow =
          fold_groups(grouped, values, fold_deviations{elements, result.values.bytes()});
      break;
    case reduce_op::median:
      result = with_room();
      rank_groups(grouped, values, result.values.bytes(), [&](std::span<std::uint64_t> codes) {
        return median_of_codes(codes, elements.type());
      });
      break;
    case reduce_op::distinct:
      result = with_room();
      rank_groups(grouped, values, result.values.bytes(), distinct_codes);
      break;
  }
  return result;
}

group_results subtract_groups(const groups& grouped, matrix_view a, matrix_view b, join_kind join,
                              std::vector<std::int64_t>& kept) {
  const auto a_rows = static_cast<std::int64_t>(a.rows());
  const auto* members = grouped.order().as<std::int64_t>();
  const auto* starts = grouped.offsets().as<std::int64_t>();
  for (std::size_t group = 0; group < grouped.size(); ++group) {
    if (join_keeps(join, members[starts[group]] < a_rows, members[starts[group + 1] - 1] >= a_rows))
      kept.push_back(static_cast<std::int64_t>(group));
  }
  const std::size_t width = a.width();
  column out(difference_type(a.elements().type(), b.elements().type()), kept.size() * width);
  lowest_row overflow;
  team(grouped.ctx(), grouped.rows() * width).split(kept.size(), [&](share part) {
    host_memory left;
    host_memory right;
    for (std::size_t row = part.first; row < part.last; ++row) {
      const std::span both(members + starts[kept[row]], members + starts[kept[row] + 1]);
      const auto in_a =
          static_cast<std::size_t>(std::ranges::lower_bound(both, a_rows) - both.begin());
      for (std::size_t i = 0; i < width; ++i) {
        const subtraction values{side_by_side(a, both.first(in_a), 0, i, left),
                                 side_by_side(b, both.subspan(in_a), a.rows(), i, right),
                                 out.type(), out.bytes()};
        if (!values.put(row * width + i, {0, in_a}, {0, both.size() - in_a}))
          overflow.report(row * width + i);
      }
    }
  });
  return {std::move(out), overflow.row()};
}

}  // namespace kvtool::detail::cpu
