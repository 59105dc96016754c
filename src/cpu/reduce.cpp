// The reduction: rows with frequent keys are folded where they lie, and the others once sorted.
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

/// The routes of one reduction. Each gets a fold that reads the values, and tells it where to
/// write.
struct key_folder {
  /// For values in the order of `code_at`.
  template <class Fold, class CodeAt>
  [[nodiscard]] column_table fold_runs(std::size_t size, CodeAt code_at, Fold fold,
                                       std::size_t stride) const {
    const run_finder runs(ctx, size, changes_of(code_at));
    const dtype type = rows.keys.type();
    column_table result{column(type, runs.size()), column(shape.type, runs.size() * shape.width)};
    fold.out = result.values.bytes();
    runs.for_each([=, this, keys = result.keys.bytes()](std::size_t run, std::size_t first,
                                                        std::size_t last) {
      store_key(keys, type, run, code_at(first));
      if (!fold_run(fold, run, first, last, stride)) overflow.report(run);
    });
    return result;
  }

  template <class Fold>
  [[nodiscard]] column_table fold_pairs(const buffer<coded_pair>& sorted, Fold fold) const {
    // A value is the first bytes of its pair.
    fold.values.bytes = reinterpret_cast<const std::byte*>(sorted.data());
    return fold_runs(
        sorted.size(), [items = sorted.data()](std::size_t row) { return items[row].code; }, fold,
        sizeof(coded_pair) / size_of(rows.values.type()));
  }

  template <class Fold>
  [[nodiscard]] column_table fold_frequent(const frequent_keys& frequent, Fold fold) const {
    const team workers = team_for_tables(ctx, rows.keys.size(), frequent.size());
    fold_tables<Fold> tables(workers, frequent.size() + 1);
    const auto add = [&](const slotted_rows& block) {
      tables.add(block.worker, fold, block.first, block.slots.size(),
                 [slots = block.slots](std::size_t i) { return slots[i]; });
    };
    const auto is_taken = [&](std::size_t slot) { return tables.is_taken(slot); };
    const auto sorted =
        sorted_pairs(ctx, frequent.sieve(workers, rows.keys, rows.values, add, is_taken));
    column_table result = fold_pairs(sorted, fold);
    fold.out = result.values.bytes();
    frequent.find_in(result.keys, [&](std::size_t slot, std::size_t row) {
      if (!tables.emit(fold, slot, row)) overflow.report(row);
    });
    return result;
  }

  template <class Fold>
  [[nodiscard]] column_table run(input_order order, Fold fold) const {
    const std::size_t size = rows.keys.size();
    if (ascends(ctx, rows.keys, order)) {
      ctx.note("fold-runs");
      return with_bits(rows.keys.type(), [&]<class Bits>(Bits) {
        return fold_runs(
            size, [keys = key_span<Bits>(rows.keys)](std::size_t row) { return keys[row]; }, fold,
            1);
      });
    }
    auto frequent = frequent_keys::ranged(ctx, rows.keys, std::min(most_fold_slots(ctx), size / 4));
    if (!frequent) frequent = frequent_keys::sampled(ctx, rows.keys);
    if (frequent) return fold_frequent(*frequent, fold);
    const buffer<coded_pair> sorted = sorted_pairs(ctx, rows.keys, rows.values);
    ctx.note("fold-runs");
    return fold_pairs(sorted, fold);
  }

  const context& ctx;
  table_view rows;
  result_shape shape;
  lowest_row& overflow;
};

}  // namespace

column_table reduce(const context& ctx, table_view rows, const fold_spec& what, input_order order,
                    lowest_row& overflow) {
  const dtype type = rows.values.type();
  const result_shape shape = what.unrounded ? result_shape{dtype::i64, exact_sum_words(type)}
                                            : result_shape{reduced_type(what.op, type)};
  column_table folded;
  const auto run = [&](auto fold) {
    folded = key_folder{ctx, rows, shape, overflow}.run(order, fold);
  };
  what.unrounded ? with_exact_fold(rows.values, nullptr, run)
                 : with_fold(what.op, rows.values, nullptr, run);
  return folded;
}

}  // namespace kvtool::detail::cpu
