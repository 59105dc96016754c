#pragma once

#include <kvtool/detail/config.hpp>

#include <cstdint>

namespace kvtool::detail {

/// Output `index` of the SplitMix64 generator. It is given positions and seeds, never keys.
KVTOOL_HOST_DEVICE constexpr std::uint64_t random_word(std::uint64_t index) {
  std::uint64_t word = (index + 1) * 0x9E3779B97F4A7C15U;
  word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9U;
  word = (word ^ (word >> 27)) * 0x94D049BB133111EBU;
  return word ^ (word >> 31);
}

/// Row `index` of a sample of `size` rows: one from each stretch of the input, at an irregular
/// place in it so that no period in the data lines up with the sample.
KVTOOL_HOST_DEVICE constexpr std::uint64_t sample_row(std::uint64_t index, std::uint64_t size,
                                                      std::uint64_t rows) {
  const std::uint64_t first = index * (rows / size) + index * (rows % size) / size;
  return first + static_cast<std::uint64_t>(
                     static_cast<wide_uint>(random_word(index)) * (rows / size) >> 64);
}

}  // namespace kvtool::detail
