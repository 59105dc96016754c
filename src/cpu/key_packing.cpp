#include "cpu/key_packing.hpp"

#include <bit>

#include "columns/dense_rows.hpp"
#include "cpu/codes.hpp"

namespace kvtool::detail::cpu {

key_field::key_field(const context& ctx, column_view source) : keys(source) {
  struct extent {
    std::uint64_t low;
    std::uint64_t high;
    std::uint64_t varying;
  };
  const auto extents = with_codes(keys, [&](auto code_at) {
    return team(ctx, keys.size()).collect(keys.size(), [&](share part) {
      const auto any = code_at(0);
      auto least = any;
      auto greatest = any;
      decltype(least) varying = 0;
      for (std::size_t row = part.first; row < part.last; ++row) {
        least = std::min(least, code_at(row));
        greatest = std::max(greatest, code_at(row));
        varying |= code_at(row) ^ any;
      }
      return extent{least, greatest, varying};
    });
  });
  extent all = extents.front();
  for (const extent& each : extents)
    all = {std::min(all.low, each.low), std::max(all.high, each.high), all.varying | each.varying};
  low = all.low;
  shift = all.varying == 0 ? 0 : std::countr_zero(all.varying);
  bits = bit_width((all.high - low) >> shift);
}

packed_keys::packed_keys(column ranks, std::size_t distinct)
    : codes_(std::move(ranks)), bits_(bit_width(distinct - 1)) {}

void packed_keys::take(key_field& field) {
  const int count = std::min(field.bits, most_bits - bits_);
  if (count == 0) return;
  field.bits -= count;
  with_codes(field.keys, [&](auto code_at) {
    parallel_rows(codes_.size(), [code_at, count, low = field.low, shift = field.shift + field.bits,
                                  is_first = bits_ == 0,
                                  out = typed<std::uint64_t>(codes_.bytes())](std::size_t row) {
      const std::uint64_t part = (code_at(row) - low) >> shift & ((std::uint64_t{1} << count) - 1);
      out[row] = (is_first ? 0 : out[row] << count) | part;
    });
  });
  bits_ += count;
}

column_view packed_keys::codes() {
  if (bits_ == 0) clear_totals(codes_);
  return codes_;
}

}  // namespace kvtool::detail::cpu
