// Where words and lines start and end, found 64 bytes at a time, the same on host and device.
#pragma once

#include <kvtool/options.hpp>

#if defined(__SSE2__) && !defined(__CUDACC__)
#include <emmintrin.h>
#endif

#include "columns/string_codes.hpp"

namespace kvtool::detail {

/// The top bit of each byte of `word` that is from `low` to `high`, both of them ASCII.
KVTOOL_HOST_DEVICE constexpr std::uint64_t bytes_between(std::uint64_t word, char low, char high) {
  constexpr std::uint64_t ones = 0x0101010101010101U;
  const std::uint64_t ascii = word & 0x7F * ones;
  return (ascii + (0x80 - low) * ones) & ~(ascii + (0x7F - high) * ones) & ~word & 0x80 * ones;
}

KVTOOL_HOST_DEVICE constexpr std::uint64_t folded_case(std::uint64_t word) {
  return word | bytes_between(word, 'A', 'Z') >> 2;
}

KVTOOL_HOST_DEVICE constexpr bool ends_token(char c, token_kind kind) {
  return kind == token_kind::lines ? c == '\n' : c == ' ' || (c >= '\t' && c <= '\r');
}

/// One bit for each byte of a block. A token's end is the byte after it.
struct token_edges {
  std::uint64_t starts;
  std::uint64_t ends;
  /// Whether a token of an earlier block has yet to end.
  bool continues;
};

struct token_scanner {
  static constexpr std::uint64_t block_bytes = 64;

  /// The last holds the position after the text, where a token may end.
  [[nodiscard]] KVTOOL_HOST_DEVICE std::uint64_t blocks() const {
    return text.size / block_bytes + 1;
  }

  [[nodiscard]] KVTOOL_HOST_DEVICE token_edges edges(std::uint64_t block) const {
    const std::uint64_t first = block * block_bytes;
    const bool lines = options.kind == token_kind::lines;
    std::uint64_t gaps = gaps_from(first);
    const std::uint64_t outside =
        text.size - first < block_bytes ? ~std::uint64_t{0} << (text.size - first) : 0;
    gaps |= outside;
    const bool continues = first != 0 && !ends_token(text.chars[first - 1], options.kind);
    const std::uint64_t after_gap = gaps << 1 | (continues ? 0 : 1);
    const std::uint64_t empty_lines = lines ? gaps & after_gap & ~outside : 0;
    return {(~gaps & after_gap) | empty_lines, (gaps & ~after_gap) | empty_lines, continues};
  }

  /// A bit for each byte of the block that would end a token.
  [[nodiscard]] KVTOOL_HOST_DEVICE std::uint64_t gaps_from(std::uint64_t first) const {
    const bool lines = options.kind == token_kind::lines;
    std::uint64_t gaps = 0;
#if defined(__SSE2__) && !defined(__CUDACC__)
    if (first + block_bytes <= text.size) {
      for (std::uint32_t offset = 0; offset < block_bytes; offset += sizeof(__v16qi)) {
        __v16qi bytes;
        __builtin_memcpy(&bytes, text.chars + first + offset, sizeof(bytes));
        const auto hits =
            lines ? bytes == '\n' : (bytes == ' ') | ((bytes >= '\t') & (bytes <= '\r'));
        gaps |= static_cast<std::uint64_t>(_mm_movemask_epi8(bit_cast<__m128i>(hits))) << offset;
      }
      return gaps;
    }
#endif
    for (std::uint32_t offset = 0; offset < block_bytes; offset += 8) {
      const std::uint64_t word = text.word_at(first + offset);
      const std::uint64_t tops =
          lines ? bytes_between(word, '\n', '\n')
                : bytes_between(word, '\t', '\r') | bytes_between(word, ' ', ' ');
      gaps |= (tops >> 7) * 0x0102040810204080U >> 56 << offset;  // Gathers the 8 top bits.
    }
    return gaps;
  }

  /// The token between two edges.
  [[nodiscard]] KVTOOL_HOST_DEVICE string_span token(std::uint64_t start, std::uint64_t end) const {
    if (options.kind == token_kind::lines && start != end && end != text.size &&
        text.chars[end - 1] == '\r')
      --end;
    if (options.strip_punctuation) {
      while (start != end && is_punctuation(text.chars[start])) ++start;
      while (start != end && is_punctuation(text.chars[end - 1])) --end;
    }
    return {start, end - start};
  }

  KVTOOL_HOST_DEVICE static constexpr bool is_punctuation(char c) {
    return (c >= '!' && c <= '/') || (c >= ':' && c <= '@') || (c >= '[' && c <= '`') ||
           (c >= '{' && c <= '~');
  }

  char_buffer text;
  token_options options;
};

}  // namespace kvtool::detail
