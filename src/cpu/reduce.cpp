// The reduction: rows with frequent keys are folded where they lie, and the others once sorted.
#include <kvtool/detail/fail.hpp>

#include "columns/folds.hpp"
#include "cpu/fold_tables.hpp"
#include "cpu/frequent_keys.hpp"
#include "cpu/operations.hpp"
#include "cpu/runs.hpp"

namespace kvtool::detail::cpu {
namespace {

/// The values of a run are elements `stride` apart.
template <class Fold>
bool fold_run(const Fold& fold, std::size_t run, std::size_t first, std::size_t last,
              std::size_t stride) {
  if constexpr (std::is_same_v<Fold, fold_floats>) {
    // Most runs of a sorted input have one row, which is its own sum and mean.
    if (last - first == 1) {
      store(fold.out, run, canonical_float(fold.values.real(first * stride)));
      return true;
    }
  }
  typename Fold::state state{};
  for (std::size_t row = first; row < last; ++row) fold.add(state, fold.read(row * stride), run);
  return fold.emit(run, state, last - first);
}

/// `fold` reads the values of the rows that `code_at` orders, and is told here where to write.
template <class Fold, class CodeAt>
column_table fold_runs(const context& ctx, dtype key_type, std::size_t rows, CodeAt code_at,
                       Fold fold, std::size_t stride, result_shape shape, lowest_row& overflow) {
  const run_finder runs(ctx, rows, code_at);
  column_table result{column(key_type, runs.size()), column(shape.type, runs.size() * shape.width)};
  fold.out = result.values.bytes();
  runs.for_each([=, &overflow, keys = result.keys.bytes()](std::size_t run, std::size_t first,
                                                           std::size_t last) {
    store_key(keys, key_type, run, code_at(first));
    if (!fold_run(fold, run, first, last, stride)) overflow.report(run);
  });
  return result;
}

template <class Fold>
column_table fold_pairs(const context& ctx, table_view rows, const buffer<coded_pair>& sorted,
                        Fold fold, result_shape shape, lowest_row& overflow) {
  // A value is the first bytes of its pair.
  fold.values.bytes = reinterpret_cast<const std::byte*>(sorted.data());
  return fold_runs(
      ctx, rows.keys.type(), sorted.size(),
      [items = sorted.data()](std::size_t row) { return items[row].code; }, fold,
      sizeof(coded_pair) / size_of(rows.values.type()), shape, overflow);
}

template <class Fold>
column_table fold_frequent(const context& ctx, table_view rows, const frequent_keys& frequent,
                           Fold fold, result_shape shape, lowest_row& overflow) {
  const team workers = team_for_tables(ctx, rows.keys.size(), frequent.size());
  fold_tables<Fold> tables(workers, frequent.size() + 1);
  const buffer<coded_pair> sorted =
      sorted_pairs(ctx, frequent.sieve(
                            workers, rows.keys, rows.values,
                            [&](const slotted_rows& block) {
                              tables.add(block.worker, fold, block.first, block.slots);
                            },
                            [&](std::size_t slot) { return tables.is_taken(slot); }));
  column_table result = fold_pairs(ctx, rows, sorted, fold, shape, overflow);
  fold.out = result.values.bytes();
  frequent.find_in(result.keys, [&](std::size_t slot, std::size_t row) {
    if (!tables.emit(fold, slot, row)) overflow.report(row);
  });
  return result;
}

/// Chooses the route, and sorts the rows if it needs that. None of this depends on the fold.
struct reduction_route {
  reduction_route(const context& ctx, table_view rows, input_order order) {
    const auto descent = first_descent(ctx, rows.keys);
    is_sorted = !descent;
    if (is_sorted) return;
    if (order == input_order::sorted) fail_unsorted(*descent);
    const std::size_t size = rows.keys.size();
    frequent = frequent_keys::ranged(ctx, rows.keys, std::min(most_fold_slots(ctx), size / 4));
    if (!frequent) frequent = frequent_keys::sampled(ctx, rows.keys);
    if (!frequent) sorted = sorted_pairs(ctx, rows.keys, rows.values);
  }

  bool is_sorted;
  std::optional<frequent_keys> frequent;
  buffer<coded_pair> sorted;
};

template <class Fold>
column_table fold_by_key(const context& ctx, table_view rows, input_order order, Fold fold,
                         result_shape shape, lowest_row& overflow) {
  const reduction_route route(ctx, rows, order);
  if (route.frequent) return fold_frequent(ctx, rows, *route.frequent, fold, shape, overflow);
  ctx.note("fold-runs");
  if (!route.is_sorted) return fold_pairs(ctx, rows, route.sorted, fold, shape, overflow);
  return with_bits(rows.keys.type(), [&]<class Bits>(Bits) {
    return fold_runs(
        ctx, rows.keys.type(), rows.keys.size(),
        [keys = key_span<Bits>(rows.keys)](std::size_t row) { return keys[row]; }, fold, 1, shape,
        overflow);
  });
}

}  // namespace

column_table reduce(const context& ctx, table_view rows, const fold_spec& what, input_order order,
                    lowest_row& overflow) {
  const dtype type = rows.values.type();
  const result_shape shape = what.unrounded ? result_shape{dtype::i64, exact_sum_words(type)}
                                            : result_shape{reduced_type(what.op, type)};
  column_table folded;
  const auto run = [&](auto fold) {
    folded = fold_by_key(ctx, rows, order, fold, shape, overflow);
  };
  if (what.unrounded) {
    with_exact_fold(rows.values, nullptr, run);
  } else {
    with_fold(what.op, rows.values, nullptr, run);
  }
  return folded;
}

}  // namespace kvtool::detail::cpu
