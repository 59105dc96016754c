// The columns of a key as fields of bits, whose concatenation orders the rows.
#pragma once

#include <vector>

#include "cuda/partition/grouping.cuh"

namespace kvtool::detail::gpu {

/// One column, of the first input and of the second if there is one.
struct key_field {
  /// The column's order-preserving code. Rows of the second input follow those of the first.
  [[nodiscard]] __device__ u64 code(u64 row, u64 first_rows) const {
    return encode(load_bits(at(row, first_rows), width, 0));
  }
  [[nodiscard]] __device__ const std::byte* at(u64 row, u64 first_rows) const {
    return row < first_rows ? first.bytes + row * first.stride
                            : second.bytes + (row - first_rows) * second.stride;
  }

  [[nodiscard]] __device__ u64 encode(u64 stored) const {
    if (!is_float(type)) return stored ^ flip();
    if (is_half(type)) return format_of(type).encode(static_cast<u16>(stored));
    return width == sizeof(u32) ? key_codec<u32>::encode_float(static_cast<u32>(stored))
                                : key_codec<u64>::encode_float(stored);
  }

  [[nodiscard]] __device__ u64 decode(u64 code) const {
    if (!is_float(type)) return code ^ flip();
    const u64 sign = u64{1} << (8 * width - 1);
    return code >= sign ? code - sign : (sign - code) | sign;
  }

  [[nodiscard]] __host__ __device__ u64 flip() const {
    return is_signed_integer(type) ? u64{1} << (8 * width - 1) : 0;
  }

  strided<const std::byte> first;
  strided<const std::byte> second;
  dtype type;
  u32 width;
  /// Every code is `low` plus a number of `bits` bits times 2^`shift`.
  u64 low;
  u32 shift;
  u32 bits;
  /// Its part of the keys, and its bytes from the start of that part's row.
  u32 part;
  u32 offset;
};

/// As many columns as a kernel's parameters hold.
struct key_fields {
  static constexpr std::size_t most = 16;

  /// All the columns of two inputs with the same types. Every bit is taken to vary.
  static std::vector<key_fields> of(const key_columns& first, const key_columns& second);

  [[nodiscard]] u32 bits() const;
  /// Drops the bits that are the same in every row. Waits for the stream.
  void keep_varying_bits(context& ctx);

  /// For each row, bits [from, from + size) of the fields, counted from the most significant, below
  /// its element of `prefix` if that is wanted.
  void pack(context& ctx, u32 from, u32 size, index_column prefix, index_column codes) const;
  /// The keys of codes that hold all the fields.
  void unpack(context& ctx, index_column codes, row_count size, const key_places& out) const;
  /// For each of `ranks`, the key of the row that `examples` has at that rank.
  void gather(context& ctx, index_column ranks, index_column examples, row_count size,
              const key_places& out) const;
  /// Sets `tie` if some row does not have the key of its rank's example.
  void find_tie(context& ctx, index_column ranks, index_column examples, row_count groups,
                shared_flag tie) const;

  key_field fields[most] = {};
  u32 count = 0;
  u64 first_rows;
  u64 rows;
};

}  // namespace kvtool::detail::gpu
