// Strings are sorted as integers, in rounds. In each, the strings that still tie are compared with
// one of their number, the pivot, and get a code that says where they part from it, on which side,
// and with what bytes. No byte before that place is read again, so shared prefixes cost their
// length once. A pivot picked at random makes the rounds logarithmic in number, as in quicksort.
#pragma once

#include <kvtool/detail/config.hpp>

#include <cstdint>

namespace kvtool::detail {

struct string_span {
  [[nodiscard]] KVTOOL_HOST_DEVICE string_span after(std::uint64_t depth) const {
    return {start + depth, size - depth};
  }

  std::uint64_t start;
  std::uint64_t size;
};

/// The bytes that spans point into. On the GPU they are 8-byte aligned and followed by `padding`.
struct char_buffer {
  static constexpr std::uint64_t padding = 128;

  /// Eight bytes, the first of them lowest. Those past the end are unspecified.
  [[nodiscard]] KVTOOL_HOST_DEVICE std::uint64_t word_at(std::uint64_t offset) const {
#if defined(__CUDA_ARCH__)
    const std::uint64_t* words = reinterpret_cast<const std::uint64_t*>(chars) + offset / 8;
    const std::uint32_t shift = offset % 8 * 8;
    return shift == 0 ? words[0] : words[0] >> shift | words[1] << (64 - shift);
#else
    std::uint64_t word = 0;
    if (offset + 8 <= size) {
      __builtin_memcpy(&word, chars + offset, 8);
    } else if (offset < size) {
      __builtin_memcpy(&word, chars + offset, size - offset);
    }
    return word;
#endif
  }

  const char* chars;
  std::uint64_t size;
};

KVTOOL_HOST_DEVICE inline int trailing_zeros(std::uint64_t word) {
#if defined(__CUDA_ARCH__)
  return __ffsll(static_cast<long long>(word)) - 1;
#else
  return __builtin_ctzll(word);
#endif
}

KVTOOL_HOST_DEVICE inline std::uint64_t reversed_bytes(std::uint64_t word) {
#if defined(__CUDA_ARCH__)
  return std::uint64_t{__byte_perm(word, 0, 0x0123)} << 32 | __byte_perm(word >> 32, 0, 0x0123);
#else
  return __builtin_bswap64(word);
#endif
}

/// A code is an 8-bit zone and a tail. With s bytes shared with the pivot:
///
///     zone       string           tail
///     s          below, s < 126   its next bytes, and 3 bits for how many it has left
///     126        below            s
///     127        the pivot
///     128        above            s, complemented
///     254 - s    above, s < 126   as in the first line
class string_coder {
 public:
  /// Codes take at most `most_bits`, which is 32 or more.
  KVTOOL_HOST_DEVICE constexpr explicit string_coder(std::uint32_t most_bits = 64)
      : tail_bytes_((most_bits - zone_bits - length_bits) / 8) {}

  [[nodiscard]] KVTOOL_HOST_DEVICE std::uint32_t bits() const { return zone_bits + tail_bits(); }

  [[nodiscard]] KVTOOL_HOST_DEVICE std::uint64_t code(char_buffer text, string_span key,
                                                      string_span pivot) const {
    const std::uint64_t shared = shared_bytes(text, key, pivot);
    const std::uint64_t left = key.size - shared;
    if (left == 0 && shared == pivot.size) return pivot_zone << tail_bits();
    const std::uint64_t next = text.word_at(key.start + shared);
    const bool below = left == 0 || (shared != pivot.size &&
                                     (next & 0xFFU) < (text.word_at(pivot.start + shared) & 0xFFU));
    if (shared >= far_zone) {
      const std::uint64_t distance = shared < tail_mask() ? shared : tail_mask();
      return below ? far_zone << tail_bits() | distance
                   : (pivot_zone + 1) << tail_bits() | (tail_mask() - distance);
    }
    const std::uint64_t length = left <= tail_bytes_ ? left : tail_bytes_ + 1;
    const std::uint64_t own = next & ((std::uint64_t{1} << (8 * length)) - 1);
    const std::uint64_t bytes = reversed_bytes(own) >> (64 - 8 * tail_bytes_);
    return (below ? shared : 2 * pivot_zone - shared) << tail_bits() | bytes << length_bits |
           length;
  }

  /// How many more bytes the strings with this code are known to share, or 0 if they are equal.
  /// Bits above the code are ignored.
  [[nodiscard]] KVTOOL_HOST_DEVICE std::uint64_t progress(std::uint64_t code) const {
    const std::uint64_t zone = code >> tail_bits() & 0xFFU;
    const std::uint64_t tail = code & tail_mask();
    if (zone == pivot_zone) return 0;
    if (zone == far_zone) return tail;
    if (zone == pivot_zone + 1) return tail_mask() - tail;
    if (tail % (1U << length_bits) <= tail_bytes_) return 0;
    return (zone < pivot_zone ? zone : 2 * pivot_zone - zone) + tail_bytes_;
  }

 private:
  static constexpr std::uint32_t zone_bits = 8;
  static constexpr std::uint32_t length_bits = 3;
  static constexpr std::uint64_t far_zone = 126;
  static constexpr std::uint64_t pivot_zone = 127;

  KVTOOL_HOST_DEVICE static std::uint64_t shared_bytes(char_buffer text, string_span a,
                                                       string_span b) {
    const std::uint64_t most = a.size < b.size ? a.size : b.size;
    if (a.start == b.start) return most;
    for (std::uint64_t at = 0; at < most; at += 8) {
      const std::uint64_t differing = text.word_at(a.start + at) ^ text.word_at(b.start + at);
      if (differing == 0) continue;
      at += trailing_zeros(differing) / 8;
      return at < most ? at : most;
    }
    return most;
  }

  [[nodiscard]] KVTOOL_HOST_DEVICE std::uint32_t tail_bits() const {
    return 8 * tail_bytes_ + length_bits;
  }
  [[nodiscard]] KVTOOL_HOST_DEVICE std::uint64_t tail_mask() const {
    return (std::uint64_t{1} << tail_bits()) - 1;
  }

  std::uint32_t tail_bytes_;
};

}  // namespace kvtool::detail
