// An index of a sorted table that finds most keys in two reads. The keys' range is cut into as many
// equal cells as there are rows, and each cell notes its rows. A crowded cell is cut once more in
// the same way. What is left is bisected, in a copy that has each value beside its code.
#pragma once

#include "cuda/block/block.cuh"

namespace kvtool::detail::gpu {

/// Like `equal_parts`, but cheap enough to set up for a single query.
template <class Code>
class equal_cells {
 public:
  __device__ equal_cells(Code low, Code high, u32 cells)
      : low_(low), high_(high), shift_(code_bits - bit_width(static_cast<Code>(high - low) | 1U)) {
    // A little under 2^32, so that no rounding takes the highest code past the last cell.
    constexpr float most = 0x1.ffffp31F;
    scale_ = static_cast<u32>(fminf(
        __fdividef(static_cast<float>(cells) * most, static_cast<float>(step(high)) + 1), most));
  }

  [[nodiscard]] __device__ bool covers(Code code) const { return code >= low_ && code <= high_; }
  /// The cell of a code that they cover.
  __device__ u32 operator()(Code code) const { return __umulhi(step(code), scale_); }

 private:
  static constexpr u32 code_bits = 8 * sizeof(Code);

  [[nodiscard]] __device__ u32 step(Code code) const {
    return static_cast<u32>(static_cast<Code>(code - low_) << shift_ >> (code_bits - 32));
  }

  Code low_;
  Code high_;
  u32 shift_;
  u32 scale_;
};

struct alignas(8) cell_rows {
  [[nodiscard]] __device__ u32 size() const { return end - first; }

  u32 first;
  u32 end;
};

struct alignas(16) table_entry {
  u64 code;
  u64 value;
};

/// Two kernels build it, with `enter` and then `refine` for every row. The table has 1 to
/// `most_rows` rows.
template <class Code>
struct cell_index {
  static constexpr u64 most_rows = u64{1} << 31;
  /// A cell with more rows is crowded.
  static constexpr u32 crowd = 16;

  [[nodiscard]] __device__ static equal_cells<Code> cells_of(key_span<Code> keys, cell_rows rows) {
    return {keys[rows.first], keys[rows.end - 1], rows.size()};
  }

  /// Some row of each crowded cell returns true. If the keys are not in order, it still writes
  /// only within the index.
  __device__ bool enter(key_span<Code> keys, u32 row, u64 value) const {
    const cell_rows all{0, static_cast<u32>(keys.size)};
    const equal_cells<Code> cell_of = cells_of(keys, all);
    const Code code = keys[row];
    entries[row] = {code, value};
    if (!cell_of.covers(code)) return false;
    note_row(keys, row, all, cell_of, coarse);
    const auto shares_cell = [&](u32 other) {
      return other < all.end && cell_of(keys[other]) == cell_of(code);
    };
    if (!shares_cell(row - crowd / 2) && !shares_cell(row + crowd / 2)) return false;
    fine[row] = {};
    return shares_cell(row + crowd);
  }

  __device__ void refine(key_span<Code> keys, const equal_cells<Code>& cell_of, u32 row) const {
    const cell_rows rows = coarse[cell_of(keys[row])];
    if (rows.size() > crowd) note_row(keys, row, rows, cells_of(keys, rows), fine + rows.first);
  }

  /// Sets `value` to that of the first row with this code, if there is one.
  __device__ bool find(key_span<Code> keys, const equal_cells<Code>& cell_of, Code code,
                       bool keys_repeat, u64& value) const {
    cell_rows rows = cell_of.covers(code) ? coarse[cell_of(code)] : cell_rows{};
    if (rows.size() > crowd) {
      const equal_cells<Code> part_of = cells_of(keys, rows);
      rows = part_of.covers(code) ? fine[rows.first + part_of(code)] : cell_rows{};
    }
    bool found = false;
    while (rows.first < rows.end) {
      const u32 middle = rows.first + (rows.size() - 1) / 2;
      const auto entry = bit_cast<table_entry>(*reinterpret_cast<const uint4*>(entries + middle));
      if (entry.code < code) {
        rows.first = middle + 1;
      } else {
        rows.end = middle;
        found = entry.code == code;
        value = entry.value;
        if (found && !keys_repeat) break;
      }
    }
    return found;
  }

  // Each has an element for each row. Only `coarse` must start as zeros.
  cell_rows* coarse;
  /// The parts of a crowded cell stand at its rows.
  cell_rows* fine;
  table_entry* entries;

 private:
  __device__ static void note_row(key_span<Code> keys, u32 row, cell_rows rows,
                                  const equal_cells<Code>& cell_of, cell_rows* cells) {
    const u32 cell = cell_of(keys[row]);
    if (row == rows.first || cell_of(keys[row - 1]) != cell) cells[cell].first = row;
    if (row + 1 == rows.end || cell_of(keys[row + 1]) != cell) cells[cell].end = row + 1;
  }
};

}  // namespace kvtool::detail::gpu
