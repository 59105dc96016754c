#include "cuda/keys/key_fields.cuh"

#include <bit>

namespace kvtool::detail::gpu {
namespace {

constexpr u32 bounds_threads = 512;

__host__ __device__ u64 low_bits(u32 bits) { return bits == 0 ? 0 : ~u64{0} >> (64 - bits); }

/// All zero bytes are its neutral value.
struct code_bounds {
  __host__ __device__ friend code_bounds operator+(code_bounds a, code_bounds b) {
    return {larger(a.not_low, b.not_low), larger(a.high, b.high), a.differing | b.differing};
  }

  u64 not_low;
  u64 high;
  u64 differing;
};

/// Consecutive blocks take the columns of the same rows, which may share cache lines. Each writes
/// its own bounds.
__global__ __launch_bounds__(bounds_threads) void bounds_kernel(
    const __grid_constant__ key_fields keys, code_bounds* bounds) {
  follow_previous_kernel();
  __shared__ code_bounds of_warps[bounds_threads / warp_lanes];
  const key_field field = keys.fields[blockIdx.x % keys.count];
  const u64 example = field.code(0, keys.first_rows);
  code_bounds mine{};
#pragma unroll 4
  for (u64 row = u64{blockIdx.x / keys.count} * bounds_threads + threadIdx.x; row < keys.rows;
       row += u64{gridDim.x / keys.count} * bounds_threads) {
    const u64 code = field.code(row, keys.first_rows);
    mine = mine + code_bounds{~code, code, code ^ example};
  }
  const auto add = [](code_bounds a, code_bounds b) { return a + b; };
  mine = warp_combine(mine, add);
  if (lane() == 0) of_warps[warp()] = mine;
  __syncthreads();
  if (warp() != 0) return;
  mine = warp_combine(of_warps[lane() % (bounds_threads / warp_lanes)], add);
  if (lane() == 0) bounds[blockIdx.x] = mine;
}

/// A thread takes several rows, so that it has several reads of each column in flight.
constexpr u32 field_items = 4;
constexpr u32 field_threads = 256;

__device__ u64 row_of_item(u32 item) {
  return (u64{blockIdx.x} * field_items + item) * field_threads + threadIdx.x;
}

launch_shape shape_for(u64 rows) {
  return {divide_up(rows, field_items * field_threads), field_threads};
}

/// No field of `keys` is without bits.
__global__ __launch_bounds__(field_threads) void pack_kernel(
    const __grid_constant__ key_fields keys, index_column prefix, index_column out) {
  follow_previous_kernel();
  const auto row = [&](u32 item) { return smaller(row_of_item(item), keys.rows - 1); };
  u64 codes[field_items];
#pragma unroll
  for (u32 i = 0; i < field_items; ++i) codes[i] = prefix.wanted() ? prefix[row(i)] : 0;
  for (u32 column = 0; column < keys.count; ++column) {
    const key_field field = keys.fields[column];
    u64 stored[field_items];
    const auto read_all = [&](u32 width) {
#pragma unroll
      for (u32 i = 0; i < field_items; ++i)
        stored[i] = load_bits(field.at(row(i), keys.first_rows), width, 0);
    };
    if (field.width == sizeof(u32)) {
      read_all(sizeof(u32));
    } else {
      read_all(field.width);
    }
#pragma unroll
    for (u32 i = 0; i < field_items; ++i) {
      const u64 number = (field.encode(stored[i]) - field.low) >> field.shift;
      codes[i] = codes[i] << 1 << (field.bits - 1) | (number & low_bits(field.bits));
    }
  }
#pragma unroll
  for (u32 i = 0; i < field_items; ++i) {
    if (row_of_item(i) < keys.rows) out.put(row_of_item(i), codes[i]);
  }
}

/// The place of each field.
struct place_list {
  place_list(const key_fields& keys, const key_places& all) {
    for (u32 i = 0; i < keys.count; ++i) {
      const strided<std::byte> part = all.at(keys.fields[i].part);
      if (part.bytes != nullptr) places[i] = {part.bytes + keys.fields[i].offset, part.stride};
    }
  }
  __device__ void put(u32 column, const key_field& field, u64 row, u64 code) const {
    store_bits(places[column].bytes + row * places[column].stride, field.width, 0,
               field.decode(code));
  }

  strided<std::byte> places[key_fields::most];
};

__global__ __launch_bounds__(field_threads) void unpack_kernel(
    const __grid_constant__ key_fields keys, index_column packed, row_count size,
    const __grid_constant__ place_list out) {
  follow_previous_kernel();
  const u64 rows = size();
  if (row_of_item(0) >= rows) return;
  u64 codes[field_items];
#pragma unroll
  for (u32 i = 0; i < field_items; ++i) codes[i] = packed[smaller(row_of_item(i), rows - 1)];
  for (u32 column = keys.count; column-- != 0;) {
    const key_field field = keys.fields[column];
#pragma unroll
    for (u32 i = 0; i < field_items; ++i) {
      if (row_of_item(i) < rows)
        out.put(column, field, row_of_item(i),
                field.low + ((codes[i] & low_bits(field.bits)) << field.shift));
      codes[i] = field.bits == 64 ? 0 : codes[i] >> field.bits;
    }
  }
}

struct gather_row {
  __device__ void operator()(u64 row) const {
    const u64 example = examples[ranks.wanted() ? ranks[row] : row];
    for (u32 i = 0; i < keys.count; ++i)
      out.put(i, keys.fields[i], row, keys.fields[i].code(example, keys.first_rows));
  }

  key_fields keys;
  index_column ranks;
  index_column examples;
  place_list out;
};

struct compare_with_example {
  __device__ void operator()(u64 row) const {
    if (groups() == keys.rows || tie.is_set()) return;
    const u64 example = examples[ranks[row]];
    bool same = true;
    for (u32 i = 0; i < keys.count && example != row; ++i) {
      const key_field& field = keys.fields[i];
      same &= field.code(row, keys.first_rows) == field.code(example, keys.first_rows);
    }
    const u32 lanes = __ballot_sync(__activemask(), !same);
    if (!same && (lanes & lanes_below()) == 0) tie.set();
  }

  key_fields keys;
  index_column ranks;
  index_column examples;
  row_count groups;
  shared_flag tie;
};

}  // namespace

std::vector<key_fields> key_fields::of(const key_columns& first, const key_columns& second) {
  std::vector<key_fields> all;
  for (u32 part = 0; part < first.parts.size(); ++part) {
    const dtype type = first.parts[part].elements.type();
    const auto width = static_cast<u32>(size_of(type));
    for (u32 offset = 0; offset < first.parts[part].width * width; offset += width) {
      const auto column_in = [&](const key_columns& keys) -> strided<const std::byte> {
        if (keys.rows() == 0) return {};
        return {keys.parts[part].elements.bytes() + offset, keys.parts[part].stride};
      };
      if (all.empty() || all.back().count == most)
        all.push_back({.first_rows = first.rows(), .rows = first.rows() + second.rows()});
      all.back().fields[all.back().count++] = {
          column_in(first), column_in(second), type, width, 0, 0, 8 * width, part, offset};
    }
  }
  return all;
}

u32 key_fields::bits() const {
  u32 all = 0;
  for (const key_field& field : fields) all += field.bits;
  return all;
}

void key_fields::keep_varying_bits(context& ctx) {
  constexpr std::size_t most_blocks = pinned_block::small_bytes / sizeof(code_bounds) - most;
  const u64 shares =
      smaller<u64>(divide_up(rows, u64{4} * bounds_threads),
                   smaller(ctx.resident_blocks(bounds_threads, 0), most_blocks) / count + 1);
  const pinned_block found(ctx.kept(), pinned_size::small);
  auto* bounds = typed<code_bounds>(found.bytes());
  ctx.launch(bounds_kernel, {shares * count, bounds_threads}, *this, bounds);
  ctx.wait();
  for (u32 i = 0; i < count; ++i) {
    code_bounds seen{};
    for (u64 share = 0; share < shares; ++share) seen = seen + bounds[share * count + i];
    fields[i].low = ~seen.not_low;
    fields[i].shift = seen.differing == 0 ? 0 : std::countr_zero(seen.differing);
    fields[i].bits = bit_width((seen.high - fields[i].low) >> fields[i].shift);
  }
}

void key_fields::pack(context& ctx, u32 from, u32 size, index_column prefix,
                      index_column codes) const {
  key_fields part = *this;
  part.count = 0;
  u32 start = 0;
  for (const key_field& field : fields) {
    const u32 end = start + field.bits;
    const u32 kept_start = larger(start, from);
    const u32 kept_end = smaller(end, from + size);
    start = end;
    if (kept_start >= kept_end) continue;
    key_field& kept = part.fields[part.count++] = field;
    kept.shift += end - kept_end;
    kept.bits = kept_end - kept_start;
  }
  ctx.launch(pack_kernel, shape_for(rows), part, prefix, codes);
}

void key_fields::unpack(context& ctx, index_column codes, row_count size,
                        const key_places& out) const {
  ctx.launch(unpack_kernel, shape_for(size.most), *this, codes, size, place_list(*this, out));
}

void key_fields::gather(context& ctx, index_column ranks, index_column examples, row_count size,
                        const key_places& out) const {
  each_row(ctx, size, gather_row{*this, ranks, examples, place_list(*this, out)});
}

void key_fields::find_tie(context& ctx, index_column ranks, index_column examples, row_count groups,
                          shared_flag tie) const {
  each_row(ctx, rows, compare_with_example{*this, ranks, examples, groups, tie});
}

}  // namespace kvtool::detail::gpu
