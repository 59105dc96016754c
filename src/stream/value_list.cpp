#include "stream/value_list.hpp"

#include <kvtool/detail/rules/statistics.hpp>

#include "columns/compound_key.hpp"
#include "columns/folds.hpp"
#include "columns/select_rows.hpp"
#include "stream/row_sorter.hpp"

namespace kvtool::detail::stream {
namespace {

column repeated_byte(std::size_t rows, std::uint8_t byte) {
  column bytes(dtype::u8, rows);
  std::fill_n(bytes.as<std::uint8_t>(), rows, byte);
  return bytes;
}

fold_rule rule_for_pairs(bool with_positions) {
  if (!with_positions) return {reduce_op::count, dtype::i64};
  return {{{reduce_op::count}, {reduce_op::min}, {reduce_op::max}}, {dtype::i64}};
}

/// One value, kept while the batch that it came from is replaced.
struct kept_value {
  void keep(column_view values, std::size_t row) {
    if (is_text(values.type())) {
      bytes = values.string_at(row);
    } else {
      const std::size_t width = size_of(values.type());
      bytes.assign(reinterpret_cast<const char*>(values.bytes()) + row * width, width);
    }
  }
  void append_to(column& values) const {
    if (is_text(values.type())) return values.push_back(bytes);
    values.append({values.type(), reinterpret_cast<const std::byte*>(bytes.data()), 1});
  }

  std::string bytes;
};

/// What one key's pairs have shown so far.
struct key_summary {
  count_type rows = 0;
  count_type distinct = 0;
  std::int64_t first_position = std::numeric_limits<std::int64_t>::max();
  std::int64_t last_position = -1;
  deviation_sums spread;
  /// The middle two and the greatest, in whichever form suits their type.
  std::array<double, 3> reals{};
  std::array<wide_int, 2> integers{};
};

template <class T>
void append_number(column& results, T number) {
  results.append({&number, 1});
}

}  // namespace

value_list::value_list(dtype keys, dtype values, bool as_bits, std::vector<reduce_op> ops,
                       const budget& room, placement where)
    : value_type_(values),
      types_{keys, dtype::u8, as_bits ? bits_of(values) : values},
      ops_(std::move(ops)),
      needs_positions_(std::ranges::find(ops_, reduction_kind::position, kind_of_reduction) !=
                       ops_.end()),
      pairs_(rule_for_pairs(needs_positions_), dtype::str, room, std::move(where)) {}

void value_list::add(table_view rows, std::uint64_t position) {
  const auto step_from = [&](std::size_t first) {
    return rows_within(
        rows.keys.size() - first, pairs_.runs.room().batch_bytes(),
        [&](std::size_t size) { return working_bytes(slice(rows, first, size), 0) / 2; });
  };
  for (std::size_t first = 0, size = 0; first < rows.keys.size(); first += size) {
    size = step_from(first);
    const table_view part = slice(rows, first, size);
    const column packed = pack_keys(
        batch_view{part.keys, repeated_byte(size, 0), as_type(types_.back(), part.values)});
    pairs_.add(needs_positions_ ? batch_view{packed, row_numbers(size, position + first)}
                                : batch_view{packed});
  }
}

column value_list::bounds_for(column_view keys) {
  return pack_keys(batch_view{keys, repeated_byte(keys.size(), 1)});
}

void value_list::advance() {
  if (!current_.empty() && ++at_ < current_.front().size()) return;
  const column_table partial = sorted_->next();
  if (partial.keys.empty()) throw error("a key has fewer values than rows");
  current_ = batch_of(std::move(unpack_keys(partial.keys, types_).back()));
  for (std::size_t i = 0; i < (needs_positions_ ? 3U : 1U); ++i)
    current_.push_back(sorted_->rule().result(view_of(partial), i));
  at_ = 0;
}

batch value_list::results(column_view counts, column_view means) {
  const dtype type = value_type_;
  const auto wants = [&](reduce_op op) { return std::ranges::find(ops_, op) != ops_.end(); };
  const bool wants_median = wants(reduce_op::median);
  const bool wants_spread = wants(reduce_op::stddev);
  batch all;
  for (const reduce_op op : ops_) all.emplace_back(reduced_type(op, type), 0);
  kept_value earliest;
  kept_value latest;
  for (std::size_t key = 0; key < counts.size(); ++key) {
    const count_type rows = load<count_type>(counts.bytes(), key);
    key_summary seen;
    for (; seen.rows < rows; ++seen.distinct) {
      advance();
      const auto number_in = [&](std::size_t i) {
        return load<std::int64_t>(current_[i].bytes(), at_);
      };
      const count_type before = std::exchange(seen.rows, seen.rows + number_in(1));
      if (needs_positions_ && number_in(2) < seen.first_position) {
        seen.first_position = number_in(2);
        earliest.keep(current_[0], at_);
      }
      if (needs_positions_ && number_in(3) > seen.last_position) {
        seen.last_position = number_in(3);
        latest.keep(current_[0], at_);
      }
      if (!wants_median && !wants_spread) continue;
      const value_reader values(current_[0].view());
      seen.reals[2] = values.number(at_);
      for (count_type row = before; wants_spread && row < seen.rows; ++row)
        seen.spread.add(seen.reals[2], load<double>(means.bytes(), key));
      for (const std::size_t side : {0, 1}) {
        if (std::cmp_greater(before, (side == 0 ? lower_middle : upper_middle)(rows))) continue;
        seen.reals[side] = seen.reals[2];
        if (!is_float(type)) seen.integers[side] = values.integer(at_);
      }
    }
    for (std::size_t i = 0; i < ops_.size(); ++i) {
      switch (ops_[i]) {
        case reduce_op::first: earliest.append_to(all[i]); break;
        case reduce_op::last: latest.append_to(all[i]); break;
        case reduce_op::distinct: append_number(all[i], seen.distinct); break;
        case reduce_op::stddev: append_number(all[i], seen.spread.stddev(rows)); break;
        case reduce_op::median:
          append_number(all[i], is_float(type)
                                    ? median_of(seen.reals[0], seen.reals[1], seen.reals[2])
                                    : mean_of(seen.integers[0] + seen.integers[1], 2));
          break;
        case reduce_op::sum:
        case reduce_op::min:
        case reduce_op::max:
        case reduce_op::mean:
        case reduce_op::count: throw invalid_argument("a list of values is not for folds");
      }
    }
  }
  return all;
}

}  // namespace kvtool::detail::stream
