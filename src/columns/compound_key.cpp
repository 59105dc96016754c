#include "columns/compound_key.hpp"

#include "columns/build_strings.hpp"
#include "columns/elements.hpp"

namespace kvtool::detail {
namespace {

constexpr std::string_view string_end{"\0\0", 2};
constexpr char after_nul = '\xFF';

std::size_t packed_size(const column_view& part, std::size_t row, bool is_last) {
  if (!is_text(part.type())) return size_of(part.type());
  const std::string_view text = part.string_at(row);
  return text.size() + (is_last ? 0 : std::ranges::count(text, '\0') + string_end.size());
}

char* pack_part(const column_view& part, std::size_t row, bool is_last, char* out) {
  if (!is_text(part.type())) {
    const std::uint64_t code = key_reader(part)[row];
    for (std::size_t byte = size_of(part.type()); byte-- != 0;)
      *out++ = static_cast<char>(code >> (8 * byte));
    return out;
  }
  if (is_last) return std::ranges::copy(part.string_at(row), out).out;
  for (const char c : part.string_at(row)) {
    *out++ = c;
    if (c == '\0') *out++ = after_nul;
  }
  return std::ranges::copy(string_end, out).out;
}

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
  return build_strings(
      parts.front().size(),
      [&](std::size_t row) {
        std::size_t size = 0;
        for (const column_view& part : parts)
          size += packed_size(part, row, &part == &parts.back());
        return size;
      },
      [&](std::size_t row, char* out) {
        for (const column_view& part : parts)
          out = pack_part(part, row, &part == &parts.back(), out);
        return out;
      });
}

batch unpack_keys(column_view packed, std::span<const dtype> types) {
  std::vector<std::string_view> rests(packed.size());
  for (std::size_t row = 0; row < rests.size(); ++row) rests[row] = packed.string_at(row);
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
