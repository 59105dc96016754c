#include <kvtool/accumulator.hpp>
#include <kvtool/detail/trace.hpp>

#include <kvtool/detail/fail.hpp>

#include "columns/convert.hpp"
#include "stream/accumulator_access.hpp"
#include "stream/aggregator.hpp"

namespace kvtool::host {

namespace stream = detail::stream;

class accumulator::state {
 public:
  state(reduce_op operation, stream::budget room, execution how)
      : op(operation), room_(std::move(room)), how_(how) {}

  /// One with the same settings and no rows.
  [[nodiscard]] std::unique_ptr<state> twin() const {
    return std::make_unique<state>(op, room_, how_);
  }

  /// The first batch fixes the types.
  stream::aggregator& for_rule(dtype keys, const stream::fold_rule& rule) {
    if (!rows) rows.emplace(rule, keys, room_, stream::placement(how_, room_));
    detail::require_type(rows->runs.key_type(), keys);
    if (rows->runs.rule() != rule)
      throw invalid_argument("all batches must have one value type and one operation");
    return *rows;
  }

  stream::aggregator& for_counting(dtype keys) {
    if (op != reduce_op::count) throw invalid_argument("this operation needs a value for each key");
    return for_rule(keys, {op, dtype::i64});
  }

  reduce_op op;
  std::optional<stream::aggregator> rows;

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
    if (state_->op == reduce_op::count) return add(rows.keys);
    detail::require_numbers(rows.values, "values");
    state_->for_rule(rows.keys.type(), {state_->op, rows.values.type()})
        .add({rows.keys, rows.values});
  });
}

void accumulator::add(column_view keys) {
  return detail::traced_call("accumulator::add",
                             [&] { state_->for_counting(keys.type()).add({keys}); });
}

void accumulator::add_text(std::string_view text, const token_options& options) {
  return detail::traced_call("accumulator::add_text", [&] {
    (void)state_->for_counting(dtype::str).add_text(text, options);
  });
}

void accumulator::merge(accumulator& other) {
  return detail::traced_call("accumulator::merge", [&] {
    if (&other == this || other.state_->op != state_->op)
      throw invalid_argument("an accumulator merges only with another one of the same operation");
    if (!other.state_->rows) return;
    stream::run_set& theirs = other.state_->rows->runs;
    stream::run_set& ours = state_->for_rule(theirs.key_type(), theirs.rule()).runs;
    ours.absorb(theirs);
    ours.make_room();
  });
}

void accumulator::finish(const std::function<void(table_view)>& consume) {
  return detail::traced_call("accumulator::finish", [&] {
    if (!state_->rows) return;
    state_->rows->runs.finish([&](const column_table& rows) { consume(view_of(rows)); });
  });
}

column_table accumulator::finish() {
  return detail::traced_call("accumulator::finish", [&]() -> column_table {
    if (!state_->rows) return {column(), column(dtype::i64, 0)};
    stream::run_set& runs = state_->rows->runs;
    column_table all{column(runs.key_type(), 0), column(runs.rule().result_type(), 0)};
    runs.finish([&](column_table rows) {
      if (all.keys.empty()) {
        all = std::move(rows);
      } else {
        stream::append(all, view_of(rows));
      }
    });
    return all;
  });
}

}  // namespace kvtool::host

namespace kvtool::detail {

column_table accumulator_access::save(host::accumulator& rows) {
  return rows.state_->rows ? rows.state_->rows->runs.snapshot() : column_table{};
}

void accumulator_access::restore(host::accumulator& rows, table_view saved, dtype value_type) {
  const stream::fold_rule rule(rows.state_->op, value_type);
  require_type(stream::fold_rule::state_type, saved.values.type());
  require_same_size(saved.keys.size() * rule.width(), saved.values.size());
  stream::run_set& runs = rows.state_->for_rule(saved.keys.type(), rule).runs;
  runs.add({column(saved.keys), column(saved.values)});
  runs.make_room();
}

host::accumulator accumulator_access::take(host::accumulator& rows) {
  host::accumulator all;
  all.state_ = std::exchange(rows.state_, rows.state_->twin());
  return all;
}

}  // namespace kvtool::detail
