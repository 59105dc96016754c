#include "stream/fold_rule.hpp"

#include "base/key_overflow.hpp"
#include "columns/folds.hpp"
#include "columns/select_rows.hpp"
#include "cpu/codes.hpp"
#include "cpu/runs.hpp"
#include "cpu/strings.hpp"
#include "ops/backends.hpp"

namespace kvtool::detail::stream {
namespace {

struct extreme {
  friend extreme operator+(extreme a, extreme b) {
    return {fold_extremes::combine(a.rank, b.rank)};
  }

  fold_extremes::state rank;
};

template <class Total>
struct tallied {
  friend tallied operator+(const tallied& a, const tallied& b) {
    return {a.total + b.total, a.rows + b.rows};
  }

  Total total;
  /// As wide as leaves no padding.
  std::conditional_t<std::is_same_v<Total, wide_int>, wide_int, count_type> rows;
};

constexpr std::size_t word_bytes = sizeof(count_type);
template <class State>
constexpr std::size_t words_of = sizeof(State) / word_bytes;

template <class StateAt>
column tabulate(std::size_t rows, StateAt state_at) {
  using state = decltype(state_at(0));
  column states(fold_rule::state_type, rows * words_of<state>);
  parallel_rows(rows,
                [&, out = states.bytes()](std::size_t row) { store(out, row, state_at(row)); });
  return states;
}

/// Pairs of a row and a code, in key order. Equal keys have equal codes, and neighbouring ones that
/// differ have different codes.
cpu::buffer<cpu::coded_pair> ordered(const cpu::context& ctx, column_view keys) {
  if (!is_text(keys.type())) {
    return cpu::with_codes(keys, [&](auto code_at) {
      return cpu::sorted_items(ctx, keys.size(),
                               [=](std::size_t row) { return cpu::coded_pair{row, code_at(row)}; });
    });
  }
  auto items = cpu::sorted_rows(ctx, keys);
  for (std::size_t i = 1; i < items.size(); ++i) items[i].code += items[i - 1].code;
  return items;
}

template <class Fold, class State>
bool emit(const Fold& fold, std::size_t row, const State& state) {
  if constexpr (std::is_same_v<State, typename Fold::state>) {
    return fold.emit(row, state, 1);
  } else if constexpr (std::is_same_v<State, tallied<typename Fold::state>>) {
    return fold.emit(row, state.total, static_cast<std::size_t>(state.rows));
  } else if constexpr (std::is_same_v<State, extreme> && std::is_same_v<Fold, fold_extremes>) {
    return fold.emit(row, state.rank, 1);
  } else {
    __builtin_unreachable();  // The rule picks the fold and the state alike.
  }
}

}  // namespace

template <class Work>
decltype(auto) fold_rule::with_state(Work work) const {
  const bool floats = is_float(values_);
  switch (op_) {
    case reduce_op::count: return work(count_type{});
    case reduce_op::sum: return floats ? work(float_sum{}) : work(wide_int{});
    case reduce_op::mean: return floats ? work(tallied<float_sum>{}) : work(tallied<wide_int>{});
    default: return work(extreme{});
  }
}

std::size_t fold_rule::width() const {
  return with_state([]<class State>(State) { return words_of<State>; });
}

dtype fold_rule::result_type() const { return reduced_type(op_, values_); }

column_table fold_rule::collapse(table_view rows, input_order order, execution how) const {
  if (op_ == reduce_op::count) return host::histogram(rows.keys, order, how);
  if (is_text(rows.keys.type())) {
    dictionary_encoding coded = host::encode(rows.keys, {}, how);
    return {std::move(coded.dictionary), collapse({coded.a, rows.values}, order, how).values};
  }
  if (op_ == reduce_op::min || op_ == reduce_op::max) {
    column_table extremes = host::reduce(rows, op_, order, how);
    const fold_extremes fold{extremes.values.view(), nullptr, op_ == reduce_op::max};
    return {std::move(extremes.keys), tabulate(extremes.values.size(), [&](std::size_t row) {
              return extreme{fold.rank(row)};
            })};
  }
  column_table sums = choose_engine(how, table_work(rows))->exact_sums(rows);
  if (op_ == reduce_op::sum) return sums;
  const column counts = host::histogram(rows.keys, order, how).values;
  const auto tally = [&]<class Total>(Total) {
    return tabulate(counts.size(), [totals = sums.values.bytes(),
                                    sizes = counts.as<count_type>()](std::size_t row) {
      return tallied<Total>{load<Total>(totals, row), sizes[row]};
    });
  };
  return {std::move(sums.keys), is_float(values_) ? tally(float_sum{}) : tally(wide_int{})};
}

column_table fold_rule::combine(table_view parts) const {
  const cpu::context ctx;
  const auto sorted = ordered(ctx, parts.keys);
  const cpu::run_finder runs(ctx, sorted.size(),
                             [items = sorted.data()](std::size_t i) { return items[i].code; });
  column states(state_type, runs.size() * width());
  const cpu::buffer<std::int64_t> first_rows(runs.size());
  with_state([&]<class State>(State) {
    runs.for_each([&, in = parts.values.bytes(), out = states.bytes()](
                      std::size_t run, std::size_t first, std::size_t last) {
      auto state = load<State>(in, sorted[first].payload);
      for (std::size_t i = first + 1; i < last; ++i)
        state = state + load<State>(in, sorted[i].payload);
      store(out, run, state);
      first_rows[run] = static_cast<std::int64_t>(sorted[first].payload);
    });
  });
  return {gather(parts.keys, {first_rows.data(), runs.size()}), std::move(states)};
}

column_table fold_rule::finish(column_table partial) const {
  if (op_ == reduce_op::count) return partial;
  column results(result_type(), partial.keys.size());
  with_fold(op_, {values_, nullptr, 0}, results.bytes(), [&](auto fold) {
    with_state([&]<class State>(State) {
      parallel_rows(results.size(), [&, states = partial.values.bytes()](std::size_t row) {
        if (!emit(fold, row, load<State>(states, row)))
          fail_overflow_at(partial.keys, row, results.type());
      });
    });
  });
  return {std::move(partial.keys), std::move(results)};
}

}  // namespace kvtool::detail::stream
