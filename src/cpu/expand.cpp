// Each thread fills an equal share of the output, whatever the counts.
#include <kvtool/detail/fail.hpp>

#include <utility>

#include "columns/key_maps.hpp"
#include "cpu/codes.hpp"
#include "cpu/operations.hpp"

namespace kvtool::detail::cpu {
namespace {

constexpr std::size_t tile_rows = 4096;

/// Where each tile's output starts, then the total. Throws on a negative count or an overflow.
template <class Count>
std::vector<std::uint64_t> tile_offsets(const context& ctx, const Count* counts, std::size_t rows) {
  std::vector<std::uint64_t> offsets(divide_up(rows, tile_rows) + 1);
  team(ctx, rows).split(offsets.size() - 1, [&](share part) {
    for (std::size_t tile = part.first; tile < part.last; ++tile) {
      wide_uint total = 0;  // A negative count reads as more than max_rows.
      for (std::size_t row = tile * tile_rows; row < std::min(rows, (tile + 1) * tile_rows);
           ++row) {
        total += static_cast<std::uint64_t>(+counts[row]);
      }
      offsets[tile] = static_cast<std::uint64_t>(std::min<wide_uint>(total, max_rows + 1));
    }
  });
  std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), std::uint64_t{0},
                      add_rows());
  if (offsets.back() <= max_rows) return offsets;
  wide_int total = 0;
  for (std::size_t row = 0;; ++row) {
    if (std::cmp_less(+counts[row], 0)) fail_negative_count(row);
    total += +counts[row];
    if (total > max_rows) fail_too_many_rows(row);
  }
}

template <std::size_t StrokeBytes, class Value, class Count>
void fill_share(const Value* values, const Count* counts, const std::vector<std::uint64_t>& offsets,
                share part, Value* out) {
  // A short run is written at this fixed length, without a branch, and the next one overwrites it.
  constexpr std::size_t stroke = StrokeBytes / sizeof(Value);
  const auto tile =
      static_cast<std::size_t>(std::ranges::upper_bound(offsets, part.first) - offsets.begin() - 1);
  std::size_t start = offsets[tile];
  for (std::size_t row = tile * tile_rows; start < part.last; ++row) {
    const auto count = static_cast<std::size_t>(+counts[row]);
    const Value value = values[row];
    if (count <= stroke && start >= part.first && start + stroke <= part.last) {
      std::fill_n(out + start, stroke, value);
    } else if (start + count > part.first) {
      std::fill(out + std::max(start, part.first), out + std::min(start + count, part.last), value);
    }
    start += count;
  }
}

}  // namespace

column expand(const context& ctx, column_view values, column_view counts) {
  ctx.note("tiled-expansion");
  column result;
  with_type(counts.type(), [&]<class Count>(Count) {
    if constexpr (std::is_integral_v<Count>) {
      const auto offsets = tile_offsets(ctx, typed<Count>(counts.bytes()), counts.size());
      result = column(values.type(), offsets.back());
      with_bits(values.type(), [&]<class Value>(Value) {
        team(ctx, result.size()).split(result.size(), [&](share part) {
          const bool tiny_runs = result.size_bytes() < 16 * counts.size();
          (tiny_runs ? fill_share<32, Value, Count>
                     : fill_share<128, Value, Count>)(typed<Value>(values.bytes()),
                                                      typed<Count>(counts.bytes()), offsets, part,
                                                      typed<Value>(result.bytes()));
        });
      });
    }
  });
  return result;
}

}  // namespace kvtool::detail::cpu
