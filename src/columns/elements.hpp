// Reading and writing single elements whose type is known only at run time, on host or device.
// Stages that are bound by memory use these, and so need no copy per type.
#pragma once

#include <kvtool/column.hpp>
#include <kvtool/detail/rules/arithmetic.hpp>

#include <cstddef>
#include <cstdint>

#include "columns/dtypes.hpp"

namespace kvtool::detail {

template <class T>
const T* typed(const std::byte* bytes) {
  return reinterpret_cast<const T*>(bytes);
}

template <class T>
T* typed(std::byte* bytes) {
  return reinterpret_cast<T*>(bytes);
}

template <class T>
KVTOOL_HOST_DEVICE T load(const std::byte* bytes, std::size_t row) {
  return reinterpret_cast<const T*>(bytes)[row];
}

template <class T>
KVTOOL_HOST_DEVICE void store(std::byte* bytes, std::size_t row, T value) {
  reinterpret_cast<T*>(bytes)[row] = value;
}

/// Element `row` of `width` bytes, zero-extended.
KVTOOL_HOST_DEVICE inline std::uint64_t load_bits(const std::byte* bytes, std::uint32_t width,
                                                  std::size_t row) {
  if (width == 4) return load<std::uint32_t>(bytes, row);
  if (width == 8) return load<std::uint64_t>(bytes, row);
  return width == 2 ? load<std::uint16_t>(bytes, row) : load<std::uint8_t>(bytes, row);
}

/// Stores the low `width` bytes of `bits` as element `row`.
KVTOOL_HOST_DEVICE inline void store_bits(std::byte* bytes, std::uint32_t width, std::size_t row,
                                          std::uint64_t bits) {
  if (width == 4) {
    store(bytes, row, static_cast<std::uint32_t>(bits));
  } else if (width == 8) {
    store(bytes, row, bits);
  } else if (width == 2) {
    store(bytes, row, static_cast<std::uint16_t>(bits));
  } else {
    store(bytes, row, static_cast<std::uint8_t>(bits));
  }
}

/// Reads values as doubles or as wide integers.
struct value_reader {
  value_reader() = default;
  value_reader(column_view values)
      : bytes(values.bytes()),
        type(values.type()),
        width(static_cast<std::uint32_t>(size_of(values.type()))) {}
  /// Integer totals, which may not fit 64 bits.
  explicit value_reader(const wide_int* totals)
      : bytes(reinterpret_cast<const std::byte*>(totals)), width(sizeof(wide_int)) {}

  [[nodiscard]] KVTOOL_HOST_DEVICE double real(std::size_t row) const {
    if (width == 8) return load<double>(bytes, row);
    if (width == 4) return load<float>(bytes, row);
    return format_of(type).widen(load<std::uint16_t>(bytes, row));
  }

  [[nodiscard]] KVTOOL_HOST_DEVICE wide_int integer(std::size_t row) const {
    if (width == sizeof(wide_int)) return load<wide_int>(bytes, row);
    switch (type) {
      case dtype::i8: return +load<std::int8_t>(bytes, row);
      case dtype::i16: return load<std::int16_t>(bytes, row);
      case dtype::i32: return load<std::int32_t>(bytes, row);
      case dtype::boolean:
      case dtype::u8: return load<std::uint8_t>(bytes, row);
      case dtype::u16: return load<std::uint16_t>(bytes, row);
      case dtype::u32: return load<std::uint32_t>(bytes, row);
      case dtype::u64: return load<std::uint64_t>(bytes, row);
      default: return load<std::int64_t>(bytes, row);
    }
  }

  // The same two from what `load_bits` gave.
  [[nodiscard]] KVTOOL_HOST_DEVICE double real_of(std::uint64_t stored) const {
    if (width == 8) return bit_cast<double>(stored);
    if (width == 4) return bit_cast<float>(static_cast<std::uint32_t>(stored));
    return format_of(type).widen(static_cast<std::uint16_t>(stored));
  }
  [[nodiscard]] KVTOOL_HOST_DEVICE wide_int integer_of(std::uint64_t stored) const {
    const std::uint32_t spare = 64 - 8 * width;
    if (is_signed_integer(type)) return static_cast<std::int64_t>(stored << spare) >> spare;
    return stored;
  }

  /// Any value as the nearest double.
  [[nodiscard]] KVTOOL_HOST_DEVICE double number(std::size_t row) const {
    if (is_float(type)) return real(row);
    return type == dtype::u64 ? static_cast<double>(load<std::uint64_t>(bytes, row))
                              : static_cast<double>(static_cast<std::int64_t>(integer(row)));
  }

  const std::byte* bytes = nullptr;
  dtype type = dtype::i64;
  std::uint32_t width = 8;
};

/// Reads keys of any type as codes.
struct key_reader {
  key_reader(column_view keys) : bytes(keys.bytes()), type(keys.type()) {}

  KVTOOL_HOST_DEVICE std::uint64_t operator[](std::size_t row) const {
    if (is_half(type)) return format_of(type).encode(load<std::uint16_t>(bytes, row));
    return with_type(type, [&](auto zero) -> std::uint64_t {
      return encode_key(load<decltype(zero)>(bytes, row));
    });
  }

  const std::byte* bytes;
  dtype type;
};

/// Stores the key of `type` that has this code as element `row`.
KVTOOL_HOST_DEVICE inline void store_key(std::byte* bytes, dtype type, std::size_t row,
                                         std::uint64_t code) {
  if (is_half(type))
    return store(bytes, row, half_format::decode(static_cast<std::uint16_t>(code)));
  with_type(type, [&](auto zero) {
    using key = decltype(zero);
    store(bytes, row, decode_key<key>(static_cast<bits_t<sizeof(key)>>(code)));
  });
}

/// Stores `value` as element `row` of any float type, rounded once and with one zero and one NaN.
KVTOOL_HOST_DEVICE inline void store_real(std::byte* bytes, dtype type, std::size_t row,
                                          double value) {
  if (type == dtype::f64) return store(bytes, row, canonical_float(value));
  if (type == dtype::f32) return store(bytes, row, canonical_float(static_cast<float>(value)));
  const half_format format = format_of(type);
  store(bytes, row, half_format::decode(format.encode(format.round(value))));
}

/// Writes codes as keys of `type`, which may be narrower than `Code` but is not a 16-bit float.
template <class Code>
struct key_writer {
  key_writer(std::byte* out, dtype type)
      : bytes(out), width(static_cast<std::uint32_t>(size_of(type))), codec(kind_of(type)) {
    if (codec.flip != 0) codec.flip = static_cast<Code>(Code{1} << (8 * width - 1));
  }

  KVTOOL_HOST_DEVICE void put(std::size_t row, Code code) const {
    store_bits(bytes, width, row, codec.decode(code));
  }

  /// Calls `work` with a function like `put` that, for full-width integers, tests nothing per row.
  KVTOOL_ANY_SPACE
  template <class Work>
  KVTOOL_HOST_DEVICE void with_direct_form(Work work) const {
    if (width == sizeof(Code) && !codec.floating) {
      work([this](std::size_t row, Code code) { store<Code>(bytes, row, code ^ codec.flip); });
    } else {
      work([this](std::size_t row, Code code) { put(row, code); });
    }
  }

  std::byte* bytes;
  std::uint32_t width;
  key_codec<Code> codec;
};

/// Keys as they are stored, with the codec that orders them. Codes have the default codec.
template <class Bits>
struct key_span {
  KVTOOL_HOST_DEVICE key_span(const Bits* keys, std::size_t rows, key_codec<Bits> order = {})
      : data(keys), size(rows), codec(order) {}
  explicit key_span(column_view keys)
      : key_span(typed<Bits>(keys.bytes()), keys.size(), key_codec<Bits>(kind_of(keys.type()))) {}

  KVTOOL_HOST_DEVICE Bits operator[](std::size_t row) const { return codec.encode(data[row]); }

  /// The same keys for a stage that takes a run-time type.
  [[nodiscard]] column_view view() const {
    const dtype type = codec.floating    ? (sizeof(Bits) == 4 ? dtype::f32 : dtype::f64)
                       : codec.flip != 0 ? dtype_of<std::make_signed_t<Bits>>()
                                         : dtype_of<Bits>();
    return {type, reinterpret_cast<const std::byte*>(data), size};
  }

  const Bits* data;
  std::size_t size;
  key_codec<Bits> codec;
};

}  // namespace kvtool::detail
