#include "columns/compound_key.hpp"

#include <algorithm>
#include <cstring>

#include "columns/build_strings.hpp"
#include "columns/elements.hpp"

namespace kvtool::detail {
namespace {

constexpr std::string_view string_end{"\0\0", 2};
constexpr char after_nul = '\xFF';

/// One column of a key, with what packing it needs to know of all its rows.
struct packed_part {
  packed_part(column_view elements, bool is_last)
      : rows(elements),
        width(is_text(elements.type()) ? 0 : size_of(elements.type())),
        end_bytes(width != 0 || is_last ? 0 : string_end.size()),
        has_nul(end_bytes != 0 && chars_of(elements).find('\0') != std::string_view::npos) {}

  [[nodiscard]] std::size_t packed_size(std::size_t row) const {
    if (width != 0) return width;
    const std::string_view text = rows.string_at(row);
    return text.size() + end_bytes + (has_nul ? std::ranges::count(text, '\0') : 0);
  }

  char* pack(std::size_t row, char* out) const {
    if (width == sizeof(std::uint64_t)) {
      const std::uint64_t code = __builtin_bswap64(key_reader(rows)[row]);
      return static_cast<char*>(std::memcpy(out, &code, sizeof(code))) + sizeof(code);
    }
    if (width != 0) {
      const std::uint64_t code = key_reader(rows)[row];
      for (std::size_t byte = width; byte-- != 0;) *out++ = static_cast<char>(code >> (8 * byte));
      return out;
    }
    if (has_nul) {
      for (const char c : rows.string_at(row)) {
        *out++ = c;
        if (c == '\0') *out++ = after_nul;
      }
    } else {
      out = std::ranges::copy(rows.string_at(row), out).out;
    }
    return end_bytes != 0 ? std::ranges::copy(string_end, out).out : out;
  }

  column_view rows;
  /// 0 for strings.
  std::size_t width;
  std::size_t end_bytes;
  bool has_nul;
};

// These take their part off the front of each of `rests`.

column take_numbers(std::span<std::string_view> rests, dtype type) {
  column numbers(type, rests.size());
  parallel_rows(rests.size(), [&, out = numbers.bytes(), width = size_of(type)](std::size_t row) {
    std::uint64_t code = 0;
    for (const char c : rests[row].substr(0, width))
      code = code << 8 | static_cast<std::uint8_t>(c);
    store_key(out, type, row, code);
    rests[row].remove_prefix(width);
  });
  return numbers;
}

column take_strings(std::span<std::string_view> rests) {
  const auto escaped = [&](std::size_t row) {
    return rests[row].substr(0, rests[row].find(string_end));
  };
  return build_strings(
      rests.size(),
      [&](std::size_t row) { return escaped(row).size() - std::ranges::count(escaped(row), '\0'); },
      [&](std::size_t row, char* out) {
        const std::string_view text = escaped(row);
        for (std::size_t i = 0; i < text.size(); i += text[i] == '\0' ? 2 : 1) *out++ = text[i];
        rests[row].remove_prefix(text.size() + string_end.size());
        return out;
      });
}

}  // namespace

column pack_keys(std::span<const column_view> parts) {
  std::vector<packed_part> all;
  all.reserve(parts.size());
  for (const column_view& part : parts) all.emplace_back(part, &part == &parts.back());
  return build_strings(
      parts.front().size(),
      [&](std::size_t row) {
        std::size_t size = 0;
        for (const packed_part& part : all) size += part.packed_size(row);
        return size;
      },
      [&](std::size_t row, char* out) {
        for (const packed_part& part : all) out = part.pack(row, out);
        return out;
      });
}

batch unpack_keys(column_view packed, std::span<const dtype> types) {
  std::vector<std::string_view> rests(packed.size());
  parallel_rows(rests.size(), [&](std::size_t row) { rests[row] = packed.string_at(row); });
  batch parts;
  for (const dtype& type : types) {
    if (!is_text(type)) {
      parts.push_back(take_numbers(rests, type));
    } else if (&type != &types.back()) {
      parts.push_back(take_strings(rests));
    } else {
      parts.push_back(collect_strings(rests.size(), [&](std::size_t row) { return rests[row]; }));
    }
  }
  return parts;
}

}  // namespace kvtool::detail
