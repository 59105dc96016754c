// The grouping stage, which every operation on keys in any order consumes. It only enqueues work,
// takes keys of any distribution, and cannot give up.
#pragma once

#include <kvtool/error.hpp>

#include <optional>

#include "cuda/partition/layout.cuh"
#include "cuda/runtime/results.cuh"

namespace kvtool::detail::gpu {

/// A column of which only some leading rows may count.
struct counted_column {
  counted_column(column_view all = {}, const std::int64_t* used = nullptr)
      : view(all), rows(all.size(), used) {}

  column_view view;
  row_count rows;
};

/// The bytes of a number that counts up to `most`.
inline u32 index_width(u64 most) { return most >> 32 == 0 ? sizeof(u32) : sizeof(u64); }
inline dtype index_dtype(u32 width) { return width == sizeof(u32) ? dtype::u32 : dtype::u64; }

/// For numbers that are packed into one code. Rows that need more bits would not fit a GPU.
inline void require_packable(int bits) {
  if (bits > 64) throw out_of_memory("these are too many rows to order on a GPU in one call");
}

/// What a difference that drops keys notes of each. An outer one has no notes.
struct join_notes {
  join_kind join;
  u64* kept;
  u8* overflows;
};

/// A reduction of the kind `fold`, of values of 4 or 8 bytes.
struct carried_fold {
  fold_spec what = reduce_op::sum;
  dtype values = dtype::f64;
  /// A result for each group. One that does not fit is reported with its group.
  std::byte* out = nullptr;
  /// With it, the second list's sum is taken from the first's, and `what` has the result's type.
  std::optional<join_notes> difference = {};
};

/// Outputs that are left null are not computed.
struct grouping {
  /// Of 4 or 8 bytes each.
  counted_column keys;
  /// A second list of the same type, whose rows are numbered from `keys.view.size()` on. With it
  /// there can be no `inverse`.
  counted_column more_keys = {};
  /// What each row carries to `sorted` or `fold`: its element of this, or else its number.
  const std::byte* values = nullptr;
  const std::byte* more_values = nullptr;

  std::byte* distinct = nullptr;
  index_column counts = {};
  /// The rows of `distinct`, `counts` and `fold`. The other outputs have room for any result.
  std::size_t capacity = unlimited;
  index_column inverse = {};
  /// Where each group starts in `sorted`, and then the number of rows.
  u64* offsets = nullptr;
  /// What the rows carry, group by group and in no particular order within one.
  index_column sorted = {};
  /// In place of `sorted`.
  carried_fold fold = {};
  /// In place of all those: for each row of the second list, the complement of the first row of
  /// the first that has its key, or zero. Both together have fewer than 2^32 rows.
  u32* matches = nullptr;
};

/// Clears the outcome, and sets its rows to the number of groups.
void group(context& ctx, const grouping& job, outcome_ref outcome);

}  // namespace kvtool::detail::gpu
