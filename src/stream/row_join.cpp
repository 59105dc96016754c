#include "stream/row_join.hpp"

#include "columns/missing.hpp"
#include "columns/select_rows.hpp"
#include "stream/key_search.hpp"

namespace kvtool::detail::stream {
namespace {

/// Three sorters are at work together.
constexpr std::size_t sorters = 3;
/// What a partner_index takes for each key.
constexpr std::size_t index_bytes = 64;
/// More pairs at a time would only leave the cache.
constexpr std::size_t most_pair_bytes = std::size_t{16} << 20;

batch no_rows_of(dtype keys, const std::vector<dtype>& values) {
  batch none = batch_of(column(keys, 0));
  for (const dtype type : values) none.emplace_back(type, 0);
  return none;
}

std::vector<dtype> types_of(const batch_view& rows) {
  std::vector<dtype> types(rows.size());
  std::ranges::transform(rows, types.begin(), &column_view::type);
  return types;
}

batch_view with_numbers(batch_view rows, column_view numbers) {
  rows.insert(rows.begin() + 1, numbers);
  return rows;
}

/// No row's values take more.
std::size_t longest_row(const batch_view& rows) {
  std::size_t bytes = 0;
  for (const column_view& each : std::span(rows).subspan(1)) {
    std::size_t longest = 0;
    for (std::size_t row = 0; is_text(each.type()) && row < each.size(); ++row)
      longest = std::max(longest, each.string_at(row).size());
    bytes += sizeof(std::int64_t) + longest;
  }
  return bytes;
}

void gather_values(const batch_view& rows, std::span<const std::int64_t> picked, batch& out) {
  for (const column_view& each : std::span(rows).subspan(1))
    out.push_back(gather_or_missing(each, picked));
}

}  // namespace

row_join::row_join(pairing kind, dtype keys, const std::vector<dtype>& left,
                   const std::vector<dtype>& right, budget room, execution how, consumer consume)
    : kind_(kind),
      room_(std::move(room)),
      how_(how),
      consume_(std::move(consume)),
      left_(no_rows_of(keys, left)),
      right_(no_rows_of(keys, right)) {}

void row_join::add_right(const batch_view& rows) {
  const auto add_sorted = [&](const batch_view& some) {
    sorted_right_->add(with_numbers(some, row_numbers(keys_in(some), rows_)));
    rows_ += keys_in(some);
  };
  if (!sorted_right_) {
    if (working_bytes(view_of(right_), index_bytes) + working_bytes(rows, index_bytes) <=
            room_.work_bytes() &&
        keys_in(right_) + keys_in(rows) < UINT32_MAX) {
      for (std::size_t i = 0; i < rows.size(); ++i) right_[i].append(rows[i]);
      return;
    }
    const column numbers(dtype::i64, 0);
    sorted_left_.emplace(types_of(with_numbers(view_of(left_), numbers)), 2, room_.divided(sorters),
                         how_);
    sorted_right_.emplace(types_of(with_numbers(rows, numbers)), 2, room_.divided(sorters), how_);
    add_sorted(view_of(std::exchange(right_, copy_of(slice(rows, 0, 0)))));
  }
  add_sorted(rows);
}

void row_join::add_left(const batch_view& rows) {
  if (sorted_left_) {
    sorted_left_->add(with_numbers(rows, row_numbers(keys_in(rows), rows_)));
    rows_ += keys_in(rows);
    return;
  }
  if (!index_) {
    index_.emplace(right_.front(), how_);
    longest_right_ = longest_row(view_of(right_));
  }
  meet(*index_, rows, view_of(right_), [&](batch& values) { consume_(view_of(values), false); });
}

void row_join::meet(partner_index& index, const batch_view& left, const batch_view& right,
                    const pair_sink& put) const {
  const std::size_t bytes = std::min(room_.step_bytes(), most_pair_bytes);
  in_pieces({left.front()}, 0, bytes, [&](const batch_view& keys, std::size_t first) {
    const batch_view piece = slice(left, first, keys_in(keys));
    index.pair(
        keys.front(), kind_, bytes / (longest_row(piece) + longest_right_ + 16),
        [&](std::span<const std::int64_t> left_rows, std::span<const std::int64_t> right_rows) {
          batch values;
          gather_values(piece, left_rows, values);
          gather_values(right, right_rows, values);
          put(values);
        });
  });
}

void row_join::add_unmatched(const partner_index& index, const batch_view& right,
                             const pair_sink& put) const {
  if (kind_ != pairing::outer) return;
  const std::vector<std::int64_t> rows = index.unmatched();
  const column numbers(dtype::i64, 0);
  const batch_view left = sorted_left_ ? with_numbers(view_of(left_), numbers) : view_of(left_);
  const std::size_t step = room_.step_bytes() / (longest_row(left) + longest_right_ + 16) + 1;
  for (std::size_t first = 0; first < rows.size(); first += step) {
    const std::span piece = std::span(rows).subspan(first, std::min(step, rows.size() - first));
    batch values;
    gather_values(left, std::vector<std::int64_t>(piece.size(), -1), values);
    gather_values(right, piece, values);
    put(values);
  }
}

void row_join::merge_sorted(const pair_sink& put) {
  const auto new_spool = [&] {
    return batch_spool(std::make_shared<byte_spool>(room_.temp_directory, room_.step_bytes()));
  };
  batch left = sorted_left_->next();
  std::size_t at = 0;
  // The left rows with the last key of a right batch, which may go on in the next.
  batch_spool carried = new_spool();
  for (bool has_right = true; has_right;) {
    const batch right = sorted_right_->next();
    has_right = keys_in(right) != 0;
    partner_index index(right.front(), how_);
    longest_right_ = longest_row(view_of(right));
    batch_spool earlier = std::exchange(carried, new_spool());
    const auto pass = [&](const batch_view& rows) {
      meet(index, rows, view_of(right), put);
      if (!has_right || !takes_all_partners(kind_)) return;
      const std::size_t first = rows_below(rows.front(), last_of(right.front()));
      if (first != keys_in(rows)) carried.push(slice(rows, first, keys_in(rows) - first));
    };
    while (!earlier.empty()) {
      const batch rows = earlier.pop();
      if (has_right && !is_below(first_of(rows.front()), first_of(right.front())))
        pass(view_of(rows));
    }
    while (keys_in(left) != 0) {
      const std::size_t end =
          has_right ? rows_up_to(left.front(), last_of(right.front())) : keys_in(left);
      if (end > at) pass(slice(view_of(left), at, end - at));
      at = std::max(at, end);
      if (at != keys_in(left)) break;
      left = sorted_left_->next();
      at = 0;
    }
    add_unmatched(index, view_of(right), put);
  }
}

void row_join::finish() {
  if (!sorted_left_) {
    add_left(view_of(left_));
    return add_unmatched(*index_, view_of(right_),
                         [&](batch& values) { consume_(view_of(values), true); });
  }
  // The two row numbers lead each pair. A right row without a partner has the last left one.
  constexpr std::int64_t no_row = std::numeric_limits<std::int64_t>::max();
  const std::size_t right_number = left_.size();
  std::vector<dtype> types{dtype::i64, dtype::i64};
  for (const batch* side : {&left_, &right_}) {
    for (const column& each : std::span(*side).subspan(1)) types.push_back(each.type());
  }
  row_sorter pairs(types, 2, room_.divided(sorters), how_);
  merge_sorted([&](batch& values) {
    std::rotate(values.begin() + 1, values.begin() + right_number,
                values.begin() + right_number + 1);
    for (column& numbers : std::span(values).first(2)) numbers = filled(numbers, {&no_row, 1});
    pairs.add(view_of(values));
  });
  for (batch rows; keys_in(rows = pairs.next()) != 0;) {
    const batch_view values(rows.begin() + 2, rows.end());
    const std::size_t matched = rows_below(rows.front(), {&no_row, 1});
    if (matched != 0) consume_(slice(values, 0, matched), false);
    if (matched != keys_in(rows)) consume_(slice(values, matched, keys_in(rows) - matched), true);
  }
}

}  // namespace kvtool::detail::stream
