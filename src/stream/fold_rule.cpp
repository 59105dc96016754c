#include "stream/fold_rule.hpp"

#include <array>
#include <cstring>
#include <map>

#include "base/key_overflow.hpp"
#include "columns/convert.hpp"
#include "columns/folds.hpp"
#include "columns/missing.hpp"
#include "columns/select_rows.hpp"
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
void with_state(const fold_spec& what, column_view values, std::byte* out, Work work) {
  what.op == reduce_op::count ? work(row_counter{out}) : with_fold(what, values, out, work);
}

bool engines_take(dtype type) { return !is_text(type) && arithmetic_type(type) == type; }

/// Whether an engine's result of `op` is a state, or gives one without loss.
bool has_engine_state(reduce_op op) {
  return op == reduce_op::sum || result_kind_of(op) == result_kind::value;
}

column_table engine_states(reduce_op op, table_view rows, input_order order, execution how) {
  if (op == reduce_op::sum) return exact_sums(rows, how);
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

fold_rule::fold_rule(std::vector<aggregate> results, std::vector<dtype> values,
                     disagreement disagree)
    : results_(std::move(results)), values_(std::move(values)), disagree_(std::move(disagree)) {
  std::map<std::pair<reduce_op, std::size_t>, std::size_t> known;
  const auto part_for = [&](reduce_op op, std::size_t column) {
    const auto [found, is_new] = known.try_emplace({op, column}, parts_.size());
    if (!is_new) return found->second;
    const dtype type = op == reduce_op::count ? dtype::i64 : values_.at(column);
    with_state(op, {type, nullptr, 0}, nullptr, [&]<class Fold>(Fold) {
      using state = typename Fold::state;
      parts_.push_back(
          {op, column, std::exchange(width_, width_ + sizeof(state) / word_bytes),
           [](std::byte* to, const std::byte* from) {
             update<state>(to, [&](state& own) { own = Fold::combine(own, part_at<state>(from)); });
           }});
    });
    return found->second;
  };
  std::map<std::size_t, std::size_t> gaps;
  for (const auto& [how, column, type] : results_) {
    if (std::holds_alternative<pick_rule>(how)) {
      origins_.push_back({picks_.size()});
      picks_.emplace_back(std::get<pick_rule>(how), column.value());
      continue;
    }
    // A mean has the state of a sum, and then the count.
    const reduce_op op = std::get<reduce_op>(how);
    origins_.push_back({part_for(op == reduce_op::mean ? reduce_op::sum : op,
                                 op == reduce_op::count ? 0 : column.value())});
    if (op == reduce_op::mean || op == reduce_op::count)
      counting_part_ = part_for(reduce_op::count, 0);
    if (!column) continue;
    origins_.back().gap = gaps.try_emplace(*column, gaps.size()).first->second;
    if (gaps.size() > gap_sources_.size()) gap_sources_.push_back(*column);
  }
}

dtype fold_rule::result_type(std::size_t index) const {
  const auto& [how, column, type] = results_.at(index);
  const dtype values = column ? values_[*column] : dtype::i64;
  return std::holds_alternative<pick_rule>(how)
             ? values
             : type.value_or(reduced_type(std::get<reduce_op>(how), values));
}

batch fold_rule::empty(dtype keys) const {
  batch none = partial_of({column(keys, 0), column(state_type, 0)});
  for (const auto& [rule, source] : picks_) {
    none.emplace_back(values_[source], 0);
    none.emplace_back(dtype::i64, 0);
  }
  return none;
}

bool fold_rule::finds_gaps(const batch_view& rows) const {
  return rows.size() > 1 && std::ranges::any_of(gap_sources_, [&](std::size_t source) {
           return rows[1 + source].validity() != nullptr;
         });
}

[[gnu::flatten]] void fold_rule::fold(std::byte* states, gap_count* gaps,
                                      std::span<const std::uint32_t> places, const batch_view& rows,
                                      const std::uint32_t* picked) const {
  constexpr std::size_t rows_ahead = 24;
  const std::size_t stride = width_ * word_bytes;
  const auto row_at = [picked](std::size_t i) { return picked != nullptr ? picked[i] : i; };
  for (const part& one : parts_) {
    const column_view terms = one.op == reduce_op::count ? column_view() : rows[1 + one.column];
    with_state(one.op, terms, nullptr,
               [=, first = states + one.first_word * word_bytes,
                fetches = one.first_word == 0]<class Fold>(Fold rule) {
                 for (std::size_t i = 0; i < places.size(); ++i) {
                   // The first part fetches each state for all the others.
                   if (fetches && i + rows_ahead < places.size()) {
                     __builtin_prefetch(first + places[i + rows_ahead] * stride);
                     __builtin_prefetch(first + places[i + rows_ahead] * stride + stride - 1);
                   }
                   if (terms.is_missing(row_at(i))) continue;
                   update<typename Fold::state>(first + places[i] * stride,
                                                [&](auto& state) { rule.add(state, row_at(i)); });
                 }
               });
  }
  for (std::size_t gap = 0, width = gap_width(); gaps != nullptr && gap < width; ++gap) {
    const column_view terms = rows[1 + gap_sources_[gap]];
    for (std::size_t i = 0; i < places.size(); ++i)
      gaps[places[i] * width + gap].add(terms.is_missing(row_at(i)));
  }
}

void fold_rule::add_state(std::byte* to, const std::byte* from) const {
  for (const part& one : parts_)
    one.combine(to + one.first_word * word_bytes, from + one.first_word * word_bytes);
}

void fold_rule::add_picks(batch& partial, std::span<const std::int64_t> group_of,
                          std::span<const column_view> sources) const {
  const column_view keys = partial[key_column];
  for (std::size_t i = 0; i < picks_.size(); ++i) {
    const auto disagree = [&](std::size_t group) {
      disagree_(keys.slice(group, 1), picks_[i].second);
    };
    pick(picks_[i].first, sources[2 * i], sources[2 * i + 1], group_of, keys.size(), disagree,
         partial);
  }
}

batch fold_rule::collapse(const batch_view& rows, std::uint64_t position, input_order order,
                          execution how) const {
  if (parts_.empty() || picks() || finds_gaps(rows))
    return collapse_by_inverse(rows, position, how);
  const column_view keys = rows.front();
  if (parts_.size() == 1 && counting_part_) return partial_of(host::histogram(keys, order, how));
  const part& own = parts_.front();
  if (results_.size() > 1 || !has_engine_state(own.op) || !engines_take(keys.type()) ||
      !engines_take(values_[own.column]))
    return collapse_by_inverse(rows, position, how);
  column_table own_states = engine_states(own.op, {keys, rows[1 + own.column]}, order, how);
  if (parts_.size() == 1) return partial_of(std::move(own_states));
  const column counts = host::histogram(keys, order, how).values;
  column states(state_type, counts.size() * width_);
  parallel_rows(counts.size(), [width = width_, words = own_states.values.as<count_type>(),
                                sizes = counts.as<count_type>(),
                                out = states.as<count_type>()](std::size_t row) {
    *std::copy_n(words + row * (width - 1), width - 1, out + row * width) = sizes[row];
  });
  return partial_of({std::move(own_states.keys), std::move(states)});
}

/// The backend numbers the rows. Each thread then picks out those of its own range of keys.
batch fold_rule::collapse_by_inverse(const batch_view& rows, std::uint64_t position,
                                     execution how) const {
  constexpr std::size_t picked_rows = 4096;
  const std::size_t all_rows = keys_in(rows);
  column_table numbered = host::inverse_index(rows.front(), how);
  const std::span inverse = as_rows(numbered.values);
  const std::size_t groups = numbered.keys.size();
  const std::size_t gaps_per_key = finds_gaps(rows) ? gap_width() : 0;
  batch partial = batch_of(std::move(numbered.keys), column(state_type, groups * width_),
                           column(dtype::i64, groups * gaps_per_key));
  const std::size_t ranges = std::max(
      std::clamp<std::size_t>(all_rows / picked_rows, 1, most_threads()), (groups >> 32) + 1);
  const std::size_t range_size = divide_up(groups, ranges);
  parallel_for(width_ == 0 ? 0 : ranges, [&](std::size_t range) {
    const std::size_t first = std::min(groups, range * range_size);
    const std::size_t size = std::min(groups - first, range_size);
    if (size == 0) return;
    std::byte* states = partial[state_column].bytes() + first * width_ * word_bytes;
    auto* gaps = typed<gap_count>(partial[gap_column].bytes()) + first * gaps_per_key;
    std::fill_n(states, size * width_ * word_bytes, std::byte{});
    std::fill_n(gaps, size * gaps_per_key, gap_count{});
    std::array<std::uint32_t, picked_rows> picked{};
    std::array<std::uint32_t, picked_rows> places{};
    for (std::size_t start = 0; start < all_rows; start += picked_rows) {
      const std::size_t step = std::min(picked_rows, all_rows - start);
      std::size_t found = 0;
      for (std::uint32_t row = 0; row < step; ++row) {
        const std::size_t place = static_cast<std::size_t>(inverse[start + row]) - first;
        picked[found] = row;
        places[found] = static_cast<std::uint32_t>(place);
        found += place < size ? 1 : 0;
      }
      fold(states, gaps, {places.data(), found}, slice(rows, start, step), picked.data());
    }
  });
  column positions;
  batch_view sources;
  for (const auto& [rule, source] : picks_) {
    if (needs_positions(rule) && positions.empty()) positions = row_numbers(all_rows, position);
    sources.insert(sources.end(), {rows[1 + source], positions});
  }
  add_picks(partial, inverse, sources);
  return partial;
}

batch fold_rule::combine(const batch_view& parts) const {
  const cpu::context ctx;
  const column_view keys = parts[key_column];
  const bool strings = is_text(keys.type());
  const auto sorted =
      strings ? cpu::sorted_rows(ctx, keys) : cpu::sorted_pairs(ctx, computable(keys));
  const cpu::run_finder runs(ctx, sorted.size(), [strings, items = sorted.data()](std::size_t i) {
    return items[i].code != (strings ? 0 : items[i - 1].code);
  });
  const std::size_t gaps_per_key = parts[gap_column].empty() ? 0 : gap_width();
  batch partial = batch_of(column(), column(state_type, runs.size() * width_),
                           column(dtype::i64, runs.size() * gaps_per_key));
  const cpu::buffer<std::int64_t> first_rows(runs.size());
  const cpu::buffer<std::int64_t> inverse(picks() ? sorted.size() : 0);
  runs.for_each([&, width = width_, in = parts[state_column].as<count_type>(),
                 out = partial[state_column].as<count_type>(),
                 gaps_in = typed<gap_count>(parts[gap_column].bytes()),
                 gaps_out = typed<gap_count>(partial[gap_column].bytes())](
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
    for (std::size_t gap = 0; gap < gaps_per_key; ++gap) {
      gap_count& all = gaps_out[run * gaps_per_key + gap] = {};
      for (std::size_t i = first; i < last; ++i)
        all.add(gaps_in[sorted[i].payload * gaps_per_key + gap]);
    }
    for (std::size_t i = first; inverse.size() != 0 && i < last; ++i)
      inverse[sorted[i].payload] = static_cast<std::int64_t>(run);
    first_rows[run] = static_cast<std::int64_t>(sorted[first].payload);
  });
  partial[key_column] = gather(keys, {first_rows.data(), runs.size()});
  add_picks(partial, {inverse.data(), inverse.size()}, std::span(parts).subspan(first_pick_column));
  return partial;
}

column fold_rule::folded(const batch& partial, std::size_t index, sums form) const {
  const reduce_op op = std::get<reduce_op>(results_[index].how);
  const part& own = parts_[origins_[index].index];
  const column_view keys = partial[key_column];
  const auto state_at = [stride = width_ * word_bytes,
                         states = partial[state_column].view().bytes()](std::size_t first_word,
                                                                        std::size_t row) {
    return states + first_word * word_bytes + row * stride;
  };
  const gap_count* gaps =
      partial[gap_column].empty() || !origins_[index].gap
          ? nullptr
          : typed<gap_count>(partial[gap_column].view().bytes()) + *origins_[index].gap;
  const auto gap_at = [gaps, width = gap_width()](std::size_t row) {
    return gaps != nullptr ? gaps[row * width] : no_gaps;
  };
  const auto values_at = [=, is_counted = counting_part_.has_value(),
                          word = parts_[counting_part_.value_or(0)].first_word](std::size_t row) {
    return is_counted ? part_at<count_type>(state_at(word, row)) - gap_at(row).missing() : 1;
  };
  const dtype type = result_type(index);
  const std::size_t words = form == sums::as_totals && !is_float(type) ? 2 : 1;
  column results(words == 2 ? state_type : type, keys.size() * words);
  if (words == 2) {
    parallel_rows(keys.size(), [=, word = own.first_word, out = results.bytes()](std::size_t row) {
      store<wide_int>(
          out, row,
          op == reduce_op::count ? values_at(row) : part_at<wide_int>(state_at(word, row)));
    });
  } else {
    const dtype terms = op == reduce_op::count ? dtype::i64 : values_[own.column];
    with_state({op, type}, {terms, nullptr, 0}, results.bytes(), [&]<class Fold>(Fold rule) {
      parallel_rows(keys.size(), [=, word = own.first_word](std::size_t row) {
        if (!rule.emit(row, part_at<typename Fold::state>(state_at(word, row)), values_at(row)))
          fail_overflow_at(keys, row, type);
      });
    });
  }
  if (gaps != nullptr && op != reduce_op::count)
    mark_missing(results, [&](std::size_t i) { return !gap_at(i / words).has_value(); });
  return results;
}

batch fold_rule::finish(batch partial, sums form) const {
  batch rows(1);
  const bool is_plain_count = results_.size() == 1 && width_ == 1 && counting_part_ &&
                              partial[gap_column].empty() && form == sums::finished;
  for (std::size_t i = 0; i < results_.size(); ++i) {
    rows.push_back(std::holds_alternative<pick_rule>(results_[i].how)
                       ? std::move(partial[first_pick_column + 2 * origins_[i].index])
                   : is_plain_count ? std::move(partial[state_column])
                                    : folded(partial, i, form));
  }
  rows.front() = std::move(partial[key_column]);
  return rows;
}

}  // namespace kvtool::detail::stream
