// Expansion by key: a binary search of the sorted table for each row.
#include <cstring>

#include "cuda/block/block.cuh"
#include "cuda/ops/operations.cuh"
#include "cuda/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

template <class Code, class Value>
struct find_row {
  __device__ void operator()(u64 row) const {
    const auto code = static_cast<Code>(rows[row]);
    const u64 match = partition_point(u64{0}, size, [&](u64 i) { return codes[i] < code; });
    store_bits(out, width, row, match < size && codes[match] == code ? values[match] : fill);
  }

  const Code* codes;
  const Value* values;
  u64 size;
  key_reader rows;
  u64 fill;
  std::byte* out;
  u32 width;
};

}  // namespace

std::size_t expand_by_key(context& ctx, table_view source, column_view rows, column_view fill,
                          column_sink& out) {
  ctx.note("binary-search");
  const widened keys = widened::keys(ctx, source.keys);
  const widened values = widened::values(ctx, source.values);
  u64 fill_bits = 0;
  std::memcpy(&fill_bits, fill.bytes(), fill.size_bytes());
  with_word(rows.type(), [&]<class Code>(Code) {
    const auto sorted = radix_sort_pairs(ctx, key_span<Code>(keys.view()), values.view());
    with_word(fill.type(), [&]<class Value>(Value) {
      each_row(ctx, rows.size(),
               find_row<Code, Value>{sorted.codes.data(), typed<Value>(sorted.values().bytes()),
                                     source.keys.size(), rows, fill_bits, out.reserve(rows.size()),
                                     static_cast<u32>(size_of(fill.type()))});
    });
    ctx.wait();
  });
  return rows.size();
}

}  // namespace kvtool::detail::gpu
