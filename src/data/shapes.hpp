// Seeded test data. A key depends only on its row, so any part can be made anywhere, on host or
// GPU.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "base/sampling.hpp"

namespace kvtool::data {

enum class shape : std::uint8_t {
  range,
  uniform,
  scattered,
  zipf,
  equal,
  normal,
  sparse_bits,
  sorted,
  descending,
  nearly_sorted,
  clustered,
  outliers,
  periodic,
  low_bits,
  halves,
  unique
};

struct shape_info {
  shape id;
  std::string_view name;
  std::string_view meaning;
};

inline constexpr std::array<shape_info, 16> shapes{{
    {shape::range, "range", "uniform in [0, distinct)"},
    {shape::uniform, "uniform", "all bits random"},
    {shape::scattered, "scattered", "equally likely keys spread over the type"},
    {shape::zipf, "zipf", "scattered keys, the k-th with weight 1/k"},
    {shape::equal, "equal", "one key"},
    {shape::normal, "normal", "standard normal, times distinct/8 for integers"},
    {shape::sparse_bits, "sparse-bits", "the AND of three random words"},
    {shape::sorted, "sorted", "scattered keys, ascending"},
    {shape::descending, "descending", "scattered keys, descending"},
    {shape::nearly_sorted, "nearly-sorted", "ascending, but 1 row in 1,000 is random"},
    {shape::clustered, "clustered", "64 far-apart ranges"},
    {shape::outliers, "outliers", "a range, but 1 row in 10,000 is random"},
    {shape::periodic, "periodic", "scattered keys in a repeating cycle"},
    {shape::low_bits, "low-bits", "a range above 8 constant low bits"},
    {shape::halves, "halves", "a range, then random from the middle on"},
    {shape::unique, "unique", "scattered keys, each once while the type lasts"},
}};

struct recipe {
  shape form = shape::uniform;
  std::uint64_t rows = 0;
  /// How many different keys there may be, where the shape has a choice.
  std::uint64_t distinct = 1024;
  std::uint64_t seed = 1;

  [[nodiscard]] KVTOOL_HOST_DEVICE std::uint64_t word(std::uint64_t row,
                                                      std::uint64_t lane = 0) const {
    return detail::random_word(detail::random_word(seed * 4 + lane) + row);
  }

  /// Uniform in [0, 1).
  [[nodiscard]] KVTOOL_HOST_DEVICE double unit(std::uint64_t row, std::uint64_t lane = 0) const {
    return static_cast<double>(word(row, lane) >> 11) * 0x1p-53;
  }

  /// A fixed shuffle of the numbers below 2^bits.
  KVTOOL_HOST_DEVICE static std::uint64_t spread(std::uint64_t rank, int bits) {
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - bits);
    for (std::uint64_t round = 0; round < 3; ++round) {
      rank = ((rank + round + 1) * (detail::random_word(round) | 1U)) & mask;
      rank ^= rank >> ((bits + 1) / 2);
    }
    return rank;
  }

  [[nodiscard]] KVTOOL_HOST_DEVICE std::uint64_t ascending(std::uint64_t row, int bits) const {
    const std::uint64_t largest = ~std::uint64_t{0} >> (64 - bits);
    const std::uint64_t keys = distinct < largest ? distinct : largest;
    const auto rank = static_cast<std::uint64_t>(static_cast<detail::wide_uint>(row) * keys / rows);
    return rank * (largest / keys) + word(rank, 1) % (largest / keys);
  }

  /// A number below 2^bits, or one whose low bits are the key.
  [[nodiscard]] KVTOOL_HOST_DEVICE std::uint64_t bits_at(std::uint64_t row, int bits) const {
    const std::uint64_t random = word(row);
    const std::uint64_t any = random >> (64 - bits);
    switch (form) {
      case shape::range: return random % distinct;
      case shape::scattered: return spread(random % distinct, bits);
      case shape::zipf:
        return spread(static_cast<std::uint64_t>(pow(static_cast<double>(distinct), unit(row))),
                      bits);
      case shape::equal: return spread(seed, bits);
      case shape::sparse_bits: return any & word(row, 1) & word(row, 2);
      case shape::sorted: return ascending(row, bits);
      case shape::descending: return ascending(rows - 1 - row, bits);
      case shape::nearly_sorted: return word(row, 2) % 1000 == 0 ? any : ascending(row, bits);
      case shape::clustered: return spread(word(row, 1) % 64, bits) + random % (distinct / 64 + 1);
      case shape::outliers: return word(row, 1) % 10000 == 0 ? any : random % distinct;
      case shape::periodic: return spread(row % distinct, bits);
      case shape::low_bits: return (random % distinct) << 8 | 0x5AU;
      case shape::halves: return row < rows / 2 ? random % distinct : any;
      case shape::unique: return spread(row, bits);
      default: return any;
    }
  }

  /// Float keys are whole numbers that the type holds exactly, except in the normal shape.
  template <class Key>
  [[nodiscard]] KVTOOL_HOST_DEVICE Key key_at(std::uint64_t row) const {
    if (form == shape::normal) {
      const double value = sqrt(-2 * log(1 - unit(row))) * cos(6.283185307179586 * unit(row, 1));
      if constexpr (std::is_floating_point_v<Key>) {
        return static_cast<Key>(value);
      } else {
        const double centre = std::is_signed_v<Key> ? 0 : 8;
        return static_cast<Key>(llround((value + centre) * static_cast<double>(distinct) / 8));
      }
    }
    if constexpr (std::is_floating_point_v<Key>) {
      return static_cast<Key>(bits_at(row, sizeof(Key) == 4 ? 24 : 53));
    } else {
      constexpr int bits = 8 * sizeof(Key);
      const bool in_order =
          form == shape::sorted || form == shape::descending || form == shape::nearly_sorted;
      const std::uint64_t sign =
          std::is_signed_v<Key> && in_order ? std::uint64_t{1} << (bits - 1) : 0;
      return static_cast<Key>(bits_at(row, bits) ^ sign);
    }
  }

  /// Integers are uniform in [0, largest]; floats in [0, largest).
  template <class Value>
  [[nodiscard]] KVTOOL_HOST_DEVICE Value value_at(std::uint64_t row, std::uint64_t largest) const {
    if constexpr (std::is_floating_point_v<Value>) {
      return static_cast<Value>(unit(row, 3) * static_cast<double>(largest));
    } else {
      return static_cast<Value>(largest + 1 == 0 ? word(row, 3) : word(row, 3) % (largest + 1));
    }
  }
};

}  // namespace kvtool::data
