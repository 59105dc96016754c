#include "stream/fold_rule.hpp"

#include <array>
#include <cstring>
#include <map>

#include "base/key_overflow.hpp"
#include "columns/convert.hpp"
#include "columns/folds.hpp"
#include "columns/select_rows.hpp"
#include "cpu/codes.hpp"
#include "cpu/runs.hpp"
#include "cpu/strings.hpp"
#include "ops/backends.hpp"

namespace kvtool::detail::stream {
namespace {

constexpr std::size_t word_bytes = sizeof(count_type);

// A state is aligned only as a word is, which is too little for a wide_int.

template <class T>
T part_at(const std::byte* place) {
  T value;
  std::memcpy(&value, place, sizeof(T));
  return value;
}

/// Calls `change` with the state at `place`.
template <class State, class Change>
void update(std::byte* place, Change change) {
  if constexpr (alignof(State) <= word_bytes) {
    change(*typed<State>(place));
  } else {
    auto state = part_at<State>(place);
    change(state);
    std::memcpy(place, &state, sizeof(State));
  }
}

/// The engines count rows as they group them, and so have no fold for it.
struct row_counter {
  using state = count_type;
  static void add(state& rows, std::size_t /*row*/) { ++rows; }
  static state combine(state a, state b) { return a + b; }
  [[nodiscard]] bool emit(std::size_t row, state /*all*/, std::size_t rows) const {
    store(out, row, static_cast<state>(rows));
    return true;
  }

  std::byte* out;
};

/// As `with_fold`, which throws for any operation that it does not define.
template <class Work>
void with_state(reduce_op op, column_view values, std::byte* out, Work work) {
  op == reduce_op::count ? work(row_counter{out}) : with_fold(op, values, out, work);
}

/// Pairs of a row and a code, in key order. Equal keys have equal codes, and neighbouring ones that
/// differ have different codes.
cpu::buffer<cpu::coded_pair> ordered(const cpu::context& ctx, column_view keys) {
  if (!is_text(keys.type())) return cpu::sorted_pairs(ctx, computable(keys));
  auto items = cpu::sorted_rows(ctx, keys);
  for (std::size_t i = 1; i < items.size(); ++i) items[i].code += items[i - 1].code;
  return items;
}

bool engines_take(dtype type) { return !is_text(type) && arithmetic_type(type) == type; }

/// Whether an engine's result of `op` is a state, or gives one without loss.
bool has_engine_state(reduce_op op) {
  return op == reduce_op::sum || result_kind_of(op) == result_kind::value;
}

column_table engine_states(reduce_op op, table_view rows, input_order order, execution how) {
  if (op == reduce_op::sum) return choose_engine(how, table_work(rows))->exact_sums(rows);
  column_table folded = host::reduce(rows, op, order, how);
  const column values = std::move(folded.values);
  with_fold(op, values, nullptr, [&]<class Fold>(Fold rule) {
    using state = typename Fold::state;
    folded.values = column(fold_rule::state_type, values.size() * sizeof(state) / word_bytes);
    parallel_rows(values.size(), [rule, out = folded.values.bytes()](std::size_t row) {
      rule.add(typed<state>(out)[row] = {}, row);
    });
  });
  return folded;
}

}  // namespace

bool is_foldable(reduce_op op) {
  return op == reduce_op::count || kind_of_reduction(op) == reduction_kind::fold;
}

fold_rule::fold_rule(std::vector<aggregate> results, std::vector<dtype> values)
    : results_(std::move(results)), values_(std::move(values)) {
  std::map<std::pair<reduce_op, std::size_t>, std::size_t> known;
  const auto part_for = [&](reduce_op op, std::size_t column) {
    const auto [found, is_new] = known.try_emplace({op, column}, parts_.size());
    if (!is_new) return found->second;
    const dtype type = op == reduce_op::count ? dtype::i64 : values_.at(column);
    with_state(op, {type, nullptr, 0}, nullptr, [&]<class Fold>(Fold) {
      using state = typename Fold::state;
      parts_.push_back(
          {op, column, width_, sizeof(state) / word_bytes,
           [](std::byte* to, const std::byte* from) {
             update<state>(to, [&](state& own) { own = Fold::combine(own, part_at<state>(from)); });
           }});
    });
    width_ += parts_.back().words;
    return found->second;
  };
  for (const auto [op, column] : results_) {
    if (!is_foldable(op))
      throw invalid_argument("rows in batches take only count, sum, min, max and mean");
    // A mean has the state of a sum, and then the count.
    part_of_.push_back(
        part_for(op == reduce_op::mean ? reduce_op::sum : op, op == reduce_op::count ? 0 : column));
    if (op == reduce_op::mean || op == reduce_op::count)
      counting_part_ = part_for(reduce_op::count, 0);
  }
}

dtype fold_rule::result_type(std::size_t index) const {
  const aggregate& result = results_.at(index);
  return result.op == reduce_op::count ? dtype::i64
                                       : reduced_type(result.op, values_[result.column]);
}

[[gnu::flatten]] void fold_rule::fold(std::byte* states, std::span<const std::uint32_t> places,
                                      const batch_view& values, const std::uint32_t* rows) const {
  constexpr std::size_t rows_ahead = 24;
  const std::size_t stride = width_ * word_bytes;
  for (const part& one : parts_) {
    const column_view terms = one.op == reduce_op::count ? column_view() : values[one.column];
    with_state(one.op, terms, nullptr,
               [=, first = states + one.first_word * word_bytes,
                fetches = one.first_word == 0]<class Fold>(Fold rule) {
                 for (std::size_t i = 0; i < places.size(); ++i) {
                   // The first part fetches each state for all the others.
                   if (fetches && i + rows_ahead < places.size()) {
                     __builtin_prefetch(first + places[i + rows_ahead] * stride);
                     __builtin_prefetch(first + places[i + rows_ahead] * stride + stride - 1);
                   }
                   update<typename Fold::state>(first + places[i] * stride, [&](auto& state) {
                     rule.add(state, rows != nullptr ? rows[i] : i);
                   });
                 }
               });
  }
}

void fold_rule::add_state(std::byte* to, const std::byte* from) const {
  for (const part& one : parts_)
    one.combine(to + one.first_word * word_bytes, from + one.first_word * word_bytes);
}

column_table fold_rule::collapse(column_view keys, const batch_view& values, input_order order,
                                 execution how) const {
  const part& own = parts_.front();
  if (parts_.size() == 1 && own.op == reduce_op::count) return host::histogram(keys, order, how);
  if (results_.size() > 1 || !has_engine_state(own.op) || !engines_take(keys.type()) ||
      !engines_take(values_[own.column]))
    return collapse_by_inverse(keys, values, how);
  column_table folded = engine_states(own.op, {keys, values[own.column]}, order, how);
  if (parts_.size() == 1) return folded;
  const column counts = host::histogram(keys, order, how).values;
  column states(state_type, counts.size() * width_);
  parallel_rows(counts.size(),
                [width = width_, sums = folded.values.as<count_type>(),
                 sizes = counts.as<count_type>(), out = states.as<count_type>()](std::size_t row) {
                  *std::copy_n(sums + row * (width - 1), width - 1, out + row * width) = sizes[row];
                });
  return {std::move(folded.keys), std::move(states)};
}

/// The backend numbers the rows. Each thread then picks out those of its own range of keys.
column_table fold_rule::collapse_by_inverse(column_view keys, const batch_view& values,
                                            execution how) const {
  constexpr std::size_t picked_rows = 4096;
  column_table numbered = host::inverse_index(keys, how);
  const std::size_t groups = numbered.keys.size();
  column states(state_type, groups * width_);
  const std::size_t ranges = std::max(
      std::clamp<std::size_t>(keys.size() / picked_rows, 1, most_threads()), (groups >> 32) + 1);
  const std::size_t range_size = divide_up(groups, ranges);
  parallel_for(ranges, [&, inverse = numbered.values.as<std::int64_t>()](std::size_t range) {
    const std::size_t first = std::min(groups, range * range_size);
    const std::size_t size = std::min(groups - first, range_size);
    if (size == 0) return;
    std::byte* own = states.bytes() + first * width_ * word_bytes;
    std::fill_n(own, size * width_ * word_bytes, std::byte{});
    std::array<std::uint32_t, picked_rows> rows{};
    std::array<std::uint32_t, picked_rows> places{};
    for (std::size_t start = 0; start < keys.size(); start += picked_rows) {
      const std::size_t step = std::min(picked_rows, keys.size() - start);
      std::size_t found = 0;
      for (std::uint32_t row = 0; row < step; ++row) {
        const std::size_t place = static_cast<std::size_t>(inverse[start + row]) - first;
        rows[found] = row;
        places[found] = static_cast<std::uint32_t>(place);
        found += place < size ? 1 : 0;
      }
      fold(own, {places.data(), found}, detail::slice(values, start, step), rows.data());
    }
  });
  return {std::move(numbered.keys), std::move(states)};
}

column_table fold_rule::combine(table_view parts) const {
  const cpu::context ctx;
  const auto sorted = ordered(ctx, parts.keys);
  const cpu::run_finder runs(ctx, sorted.size(),
                             [items = sorted.data()](std::size_t i) { return items[i].code; });
  column states(state_type, runs.size() * width_);
  const cpu::buffer<std::int64_t> first_rows(runs.size());
  runs.for_each(
      [&, width = width_, in = parts.values.as<count_type>(), out = states.as<count_type>()](
          std::size_t run, std::size_t first, std::size_t last) {
        const auto state_of = [&](std::size_t i) { return in + sorted[i].payload * width; };
        count_type* state = out + run * width;
        if (width == 1) {
          *state = *state_of(first);
        } else {
          std::copy_n(state_of(first), width, state);
        }
        for (std::size_t i = first + 1; i < last; ++i)
          add_state(reinterpret_cast<std::byte*>(state),
                    reinterpret_cast<const std::byte*>(state_of(i)));
        first_rows[run] = static_cast<std::int64_t>(sorted[first].payload);
      });
  return {gather(parts.keys, {first_rows.data(), runs.size()}), std::move(states)};
}

column fold_rule::result(table_view partial, std::size_t index) const {
  const aggregate& wanted = results_.at(index);
  column results(result_type(index), partial.keys.size());
  const std::size_t stride = width_ * word_bytes;
  const std::byte* states =
      partial.values.bytes() + parts_[part_of_[index]].first_word * word_bytes;
  const std::byte* counts = partial.values.bytes() + parts_[counting_part_].first_word * word_bytes;
  const bool is_counted = parts_[counting_part_].op == reduce_op::count;
  const dtype type = wanted.op == reduce_op::count ? dtype::i64 : values_[wanted.column];
  with_state(wanted.op, {type, nullptr, 0}, results.bytes(), [&]<class Fold>(Fold rule) {
    parallel_rows(results.size(), [=, result = results.type()](std::size_t row) {
      if (!rule.emit(row, part_at<typename Fold::state>(states + row * stride),
                     is_counted ? part_at<count_type>(counts + row * stride) : 1))
        fail_overflow_at(partial.keys, row, result);
    });
  });
  return results;
}

column_table fold_rule::finish(column_table partial) const {
  if (width_ != 1 || results_.front().op != reduce_op::count)
    partial.values = result(view_of(partial), 0);
  return partial;
}

column fold_rule::totals(table_view partial, std::size_t index) const {
  const part& sum = parts_[part_of_.at(index)];
  if (is_float(values_[sum.column])) return result(partial, index);
  column words(state_type, partial.keys.size() * sum.words);
  parallel_rows(partial.keys.size(), [stride = width_ * word_bytes, out = words.bytes(),
                                      offset = sum.first_word * word_bytes,
                                      states = partial.values.bytes()](std::size_t row) {
    store(out, row, part_at<wide_int>(states + offset + row * stride));
  });
  return words;
}

}  // namespace kvtool::detail::stream
