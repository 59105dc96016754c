#include "stream/fold_rule.hpp"

#include <array>
#include <cstring>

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

template <class T>
void add_to(std::byte* place, T term) {
  const T total = part_at<T>(place) + term;
  std::memcpy(place, &total, sizeof(T));
}

void raise_rank(std::byte* place, fold_extremes::state rank) {
  store(place, 0, fold_extremes::combine(load<fold_extremes::state>(place, 0), rank));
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

}  // namespace

bool is_foldable(reduce_op op) {
  return op == reduce_op::count || kind_of_reduction(op) == reduction_kind::fold;
}

fold_rule::fold_rule(std::vector<aggregate> results, std::vector<dtype> values)
    : results_(std::move(results)), values_(std::move(values)) {
  const auto need = [&](aggregate result) {
    const part needed = part_for(result);
    if (needed.first_word != width_) return;
    parts_.push_back(needed);
    width_ += words_in(needed.kind);
  };
  for (const aggregate& result : results_) {
    if (!is_foldable(result.op))
      throw invalid_argument("rows in batches take only count, sum, min, max and mean");
    need(result);
    if (result.op == reduce_op::mean) need({reduce_op::count});
  }
}

std::size_t fold_rule::words_in(part_kind kind) {
  return kind == part_kind::real_sum      ? sizeof(float_sum) / word_bytes
         : kind == part_kind::integer_sum ? sizeof(wide_int) / word_bytes
                                          : 1;
}

fold_rule::part fold_rule::part_for(aggregate result) const {
  const part wanted = result.op == reduce_op::count
                          ? part{part_kind::count, 0, width_}
                          : part{result.op == reduce_op::min           ? part_kind::least
                                 : result.op == reduce_op::max         ? part_kind::greatest
                                 : is_float(values_.at(result.column)) ? part_kind::real_sum
                                                                       : part_kind::integer_sum,
                                 result.column, width_};
  const auto found = std::ranges::find_if(parts_, [&](const part& each) {
    return each.kind == wanted.kind && each.column == wanted.column;
  });
  return found != parts_.end() ? *found : wanted;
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
    const auto each_row = [=, fetches = one.first_word == 0,
                           first = states + one.first_word * word_bytes](auto add) {
      for (std::size_t i = 0; i < places.size(); ++i) {
        // The first part fetches each state for all the others.
        if (fetches && i + rows_ahead < places.size()) {
          __builtin_prefetch(first + places[i + rows_ahead] * stride);
          __builtin_prefetch(first + places[i + rows_ahead] * stride + stride - 1);
        }
        add(first + places[i] * stride, rows != nullptr ? rows[i] : i);
      }
    };
    switch (one.kind) {
      case part_kind::count:
        each_row([](std::byte* place, std::size_t /*row*/) { add_to<count_type>(place, 1); });
        break;
      case part_kind::integer_sum:
        each_row([terms = value_reader(values[one.column])](std::byte* place, std::size_t row) {
          add_to(place, terms.integer(row));
        });
        break;
      case part_kind::real_sum:
        each_row([terms = value_reader(values[one.column])](std::byte* place, std::size_t row) {
          typed<float_sum>(place)->add(terms.real(row));
        });
        break;
      case part_kind::least:
      case part_kind::greatest:
        each_row(
            [ranks = fold_extremes{values[one.column], nullptr, one.kind == part_kind::greatest}](
                std::byte* place, std::size_t row) { raise_rank(place, ranks.rank(row)); });
    }
  }
}

void fold_rule::add_state(std::byte* to, const std::byte* from) const {
  for (const part& one : parts_) {
    std::byte* place = to + one.first_word * word_bytes;
    const std::byte* term = from + one.first_word * word_bytes;
    switch (one.kind) {
      case part_kind::count: add_to(place, part_at<count_type>(term)); break;
      case part_kind::integer_sum: add_to(place, part_at<wide_int>(term)); break;
      case part_kind::real_sum: add_to(place, part_at<float_sum>(term)); break;
      case part_kind::least:
      case part_kind::greatest: raise_rank(place, part_at<fold_extremes::state>(term));
    }
  }
}

column_table fold_rule::collapse_part(const part& one, table_view rows, input_order order,
                                      execution how) const {
  if (one.kind == part_kind::count) return host::histogram(rows.keys, order, how);
  if (words_in(one.kind) > 1) return choose_engine(how, table_work(rows))->exact_sums(rows);
  const bool largest = one.kind == part_kind::greatest;
  auto [keys, extremes] = host::reduce(rows, largest ? reduce_op::max : reduce_op::min, order, how);
  column ranks(state_type, keys.size());
  parallel_rows(keys.size(),
                [out = ranks.bytes(), rule = fold_extremes{extremes.view(), nullptr, largest}](
                    std::size_t row) { store(out, row, rule.rank(row)); });
  return {std::move(keys), std::move(ranks)};
}

column_table fold_rule::collapse(column_view keys, const batch_view& values, input_order order,
                                 execution how) const {
  if (parts_.size() == 1 && parts_.front().kind == part_kind::count)
    return collapse_part(parts_.front(), {keys, {}}, order, how);
  const column_view first_values = values.at(results_.front().column);
  if (results_.size() > 1 || !engines_take(keys.type()) || !engines_take(first_values.type()))
    return collapse_by_inverse(keys, values, how);
  column_table folded = collapse_part(parts_.front(), {keys, first_values}, order, how);
  if (parts_.size() == 1) return folded;
  // A mean has its count after its sum.
  const column counts = collapse_part(parts_.back(), {keys, {}}, order, how).values;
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
  const auto place_of = [stride = width_ * word_bytes,
                         states = partial.values.bytes()](const part& one) {
    return [=, offset = one.first_word * word_bytes](std::size_t row) {
      return states + offset + row * stride;
    };
  };
  const auto state_at = place_of(part_for(wanted));
  const auto count_at = place_of(part_for({reduce_op::count}));
  if (wanted.op == reduce_op::count) {
    parallel_rows(results.size(), [=, out = results.bytes()](std::size_t row) {
      store(out, row, part_at<count_type>(count_at(row)));
    });
    return results;
  }
  with_fold(wanted.op, {values_[wanted.column], nullptr, 0}, results.bytes(),
            [&]<class Fold>(Fold rule) {
              parallel_rows(results.size(), [&](std::size_t row) {
                const std::size_t rows =
                    wanted.op == reduce_op::mean ? part_at<count_type>(count_at(row)) : 1;
                if (!rule.emit(row, part_at<typename Fold::state>(state_at(row)), rows))
                  fail_overflow_at(partial.keys, row, results.type());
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
  const part sum = part_for(results_.at(index));
  if (sum.kind == part_kind::real_sum) return result(partial, index);
  column words(state_type, partial.keys.size() * words_in(sum.kind));
  parallel_rows(partial.keys.size(), [stride = width_ * word_bytes, out = words.bytes(),
                                      offset = sum.first_word * word_bytes,
                                      states = partial.values.bytes()](std::size_t row) {
    store(out, row, part_at<wide_int>(states + offset + row * stride));
  });
  return words;
}

}  // namespace kvtool::detail::stream
