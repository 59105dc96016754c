#include <kvtool/accumulator.hpp>
#include <kvtool/detail/fail.hpp>
#include <kvtool/detail/trace.hpp>

#include <array>

#include "columns/convert.hpp"
#include "columns/missing.hpp"
#include "columns/select_rows.hpp"
#include "stream/accumulator_access.hpp"
#include "stream/aggregator.hpp"

namespace kvtool::host {

namespace stream = detail::stream;
using detail::batch;

class accumulator::state {
 public:
  state(reduce_op operation, stream::budget room, execution how)
      : op(operation), room_(std::move(room)), how_(how) {}

  /// One with the same settings and no rows.
  [[nodiscard]] std::unique_ptr<state> twin() const {
    auto other = std::make_unique<state>(op, room_, how_);
    other->result_type = result_type;
    return other;
  }

  /// The first batch fixes the types.
  void require(dtype keys, dtype values) {
    const stream::fold_rule rule(op, values, result_type);
    if (!rows) {
      keyless.emplace(rule, dtype::u8, room_, backend::cpu);
      rows.emplace(rule, keys, room_, how_);
      value_type = values;
    }
    detail::require_type(rows->runs.key_type(), keys);
    if (rows->runs.rule() != rule)
      throw invalid_argument("all batches must have one value type and one operation");
  }

  void require_count(dtype keys) {
    if (op != reduce_op::count) throw invalid_argument("this operation needs a value for each key");
    require(keys, dtype::i64);
  }

  /// The keys, and any values.
  void add(detail::batch_view columns) {
    const column_view keys = std::exchange(columns.front(), columns.front().with_validity(nullptr));
    if (!detail::has_missing(keys)) return rows->add(columns);
    for (const bool is_missing : {false, true}) {
      const auto some = detail::rows_where(
          keys.size(), [&](std::size_t row) { return keys.is_missing(row) == is_missing; });
      if (is_missing) columns.front() = {};
      batch part = detail::batch_of(detail::gather(
          columns.front(), is_missing ? std::vector<std::int64_t>(some.size(), -1) : some));
      if (columns.size() > 1) part.push_back(detail::gather(columns[1], some));
      (is_missing ? keyless : rows)->add(detail::view_of(part));
    }
  }

  void finish(const std::function<void(column_table)>& consume) {
    if (!rows) return;
    // Taken first, so that it cannot stay behind if the others are lost.
    stream::merger last = keyless->runs.finish();
    rows->runs.finish([&](batch some) { consume({std::move(some[0]), std::move(some[1])}); });
    if (last.empty()) return;
    const std::array<std::int64_t, 1> no_row{-1};
    consume({detail::gather_or_missing(column(rows->runs.key_type(), 0), no_row),
             std::move(last.next_finished()[1])});
  }

  reduce_op op;
  dtype value_type = dtype::i64;
  std::optional<dtype> result_type;
  std::optional<stream::aggregator> rows;
  /// The rows whose key is missing, under the key 0.
  std::optional<stream::aggregator> keyless;

 private:
  stream::budget room_;
  execution how_;
};

accumulator::accumulator(reduce_op op, const resources& limits, execution how)
    : state_(detail::traced_call("accumulator", [&] {
        return std::make_unique<state>(op, stream::budget(limits), how);
      })) {}
accumulator::accumulator(accumulator&& other) noexcept = default;
accumulator& accumulator::operator=(accumulator&& other) noexcept = default;
accumulator::~accumulator() = default;

void accumulator::add(table_view rows) {
  return detail::traced_call("accumulator::add", [&] {
    detail::require_same_size(rows.keys.size(), rows.values.size());
    if (state_->op != reduce_op::count) detail::require_numbers(rows.values, "values");
    state_->require(rows.keys.type(), rows.values.type());
    state_->add({rows.keys, rows.values});
  });
}

void accumulator::add(column_view keys) {
  return detail::traced_call("accumulator::add", [&] {
    state_->require_count(keys.type());
    state_->add({keys});
  });
}

void accumulator::add_text(std::string_view text, const token_options& options) {
  return detail::traced_call("accumulator::add_text", [&] {
    state_->require_count(dtype::str);
    (void)state_->rows->add_text(text, options);
  });
}

void accumulator::merge(accumulator& other) {
  return detail::traced_call("accumulator::merge", [&] {
    if (&other == this || other.state_->op != state_->op)
      throw invalid_argument("an accumulator merges only with another one of the same operation");
    state& theirs = *other.state_;
    if (!theirs.rows) return;
    state_->require(theirs.rows->runs.key_type(), theirs.value_type);
    for (const auto part : {&state::rows, &state::keyless}) {
      stream::run_set& ours = ((*state_).*part)->runs;
      ours.absorb((theirs.*part)->runs);
      ours.make_room();
    }
  });
}

void accumulator::finish(const std::function<void(table_view)>& consume) {
  return detail::traced_call("accumulator::finish", [&] {
    state_->finish([&](const column_table& rows) { consume(view_of(rows)); });
  });
}

column_table accumulator::finish() {
  return detail::traced_call("accumulator::finish", [&]() -> column_table {
    if (!state_->rows) return {column(), column(dtype::i64, 0)};
    const stream::run_set& runs = state_->rows->runs;
    column_table all{column(runs.key_type(), 0), column(runs.rule().result_type(), 0)};
    state_->finish([&](column_table rows) {
      if (all.keys.empty()) {
        all = std::move(rows);
      } else {
        all.keys.append(rows.keys);
        all.values.append(rows.values);
      }
    });
    return all;
  });
}

}  // namespace kvtool::host

namespace kvtool::detail {

column_table accumulator_access::save(host::accumulator& rows) {
  if (!rows.state_->rows) return {};
  batch all = rows.state_->rows->runs.snapshot();
  const batch last = rows.state_->keyless->runs.snapshot();
  column& words = all[stream::state_column];
  if (!all[stream::gap_column].empty() || stream::keys_in(last) != 0) {
    const std::size_t width = rows.state_->rows->runs.rule().width();
    const auto gaps_of = [&](const batch& partial) {
      std::vector<count_type> gaps = partial[stream::gap_column].to_vector<count_type>();
      gaps.resize(stream::keys_in(partial), stream::no_gaps.word);
      return gaps;
    };
    words.append(gaps_of(all));
    words.append(last[stream::state_column]);
    words.append(stream::keys_in(last) != 0 ? gaps_of(last) : std::vector<count_type>(width + 1));
  }
  return {std::move(all[stream::key_column]), std::move(words)};
}

void accumulator_access::restore(host::accumulator& rows, table_view saved, dtype value_type) {
  const std::size_t width = stream::fold_rule(rows.state_->op, value_type).width();
  const std::size_t keys = saved.keys.size();
  const bool has_gaps = saved.values.size() == (keys + 1) * (width + 1);
  require_type(stream::fold_rule::state_type, saved.values.type());
  if (!has_gaps) require_same_size(keys * width, saved.values.size());
  rows.state_->require(saved.keys.type(), value_type);
  std::size_t taken = 0;
  const auto take = [&](std::size_t words) {
    return saved.values.slice(std::exchange(taken, taken + words), words);
  };
  stream::run_set& runs = rows.state_->rows->runs;
  runs.add(stream::copy_of({saved.keys, take(keys * width), take(has_gaps ? keys : 0)}));
  runs.make_room();
  if (has_gaps && saved.values.as<count_type>()[saved.values.size() - 1] != 0)
    rows.state_->keyless->runs.add(
        stream::copy_of({std::array<std::uint8_t, 1>{}, take(width), take(1)}));
}

void accumulator_access::round_to(host::accumulator& rows, dtype type) {
  rows.state_->result_type = type;
}

host::accumulator accumulator_access::take(host::accumulator& rows) {
  host::accumulator all;
  all.state_ = std::exchange(rows.state_, rows.state_->twin());
  return all;
}

}  // namespace kvtool::detail
