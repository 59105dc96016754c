#include "io/npy/record_layout.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "columns/build_strings.hpp"
#include "columns/elements.hpp"
#include "io/file/ordered_output.hpp"

namespace kvtool::io {

static_assert(std::endian::native == std::endian::little);

namespace {

/// A stored string without the NULs that pad it.
std::string_view unpadded(const std::byte* stored, std::size_t bytes, std::size_t unit) {
  const std::string_view padded(reinterpret_cast<const char*>(stored), bytes);
  return padded.substr(0, detail::divide_up(padded.find_last_not_of('\0') + 1, unit) * unit);
}

column unpack_strings(const record_field& field, std::size_t record_bytes, const std::byte* records,
                      std::size_t rows) {
  const auto stored = [&](std::size_t row) {
    return unpadded(records + row * record_bytes + field.offset, field.bytes,
                    field.unicode ? sizeof(char32_t) : 1);
  };
  if (!field.unicode) return detail::collect_strings(rows, stored);
  const auto utf8 = [&](std::size_t row) {
    const std::string_view wide = stored(row);
    std::string text;
    for (std::size_t at = 0; at < wide.size(); at += sizeof(char32_t)) {
      std::uint32_t point = 0;
      std::memcpy(&point, &wide[at], sizeof(point));
      if (field.big_endian) point = __builtin_bswap32(point);
      if (point > 0x10FFFF)
        throw std::range_error("a string holds a number that is no Unicode character");
      detail::append_utf8(text, point);
    }
    return text;
  };
  return detail::build_strings(
      rows, [&](std::size_t row) { return utf8(row).size(); },
      [&](std::size_t row, char* out) { return std::ranges::copy(utf8(row), out).out; });
}

void pack_string(std::string_view text, const record_field& field, char* out) {
  std::memset(out, 0, field.bytes);
  if (!field.unicode) return (void)text.copy(out, field.bytes);
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(length), out += sizeof(char32_t)) {
    length = detail::utf8_length(text);
    const char32_t point = detail::code_point(text.substr(0, length));
    std::memcpy(out, &point, sizeof(point));
  }
}

void pack(const record_field& field, std::size_t stride, column_view elements, char* records) {
  char* out = records + field.offset;
  const std::size_t rows = elements.size();
  if (detail::is_text(elements.type())) {
    for (std::size_t row = 0; row < rows; ++row)
      pack_string(elements.string_at(row), field, out + row * stride);
    return;
  }
  detail::with_bits(elements.type(), [=]<class Bits>(Bits) {
    const Bits* source = detail::typed<Bits>(elements.bytes());
    for (std::size_t row = 0; row < rows; ++row)
      std::memcpy(out + row * stride, source + row, sizeof(Bits));
  });
}

}  // namespace

record_layout packed_layout(const schema& fields) {
  record_layout layout;
  for (const field& each : fields) {
    layout.add({.name = each.name,
                .type = each.type,
                .type_name = std::string(name_of(each.type)),
                .bytes = each.type == dtype::str ? 1 : size_of(each.type),
                .time_type = each.time_type});
  }
  return layout;
}

column unpack(const record_field& field, std::size_t record_bytes, const std::byte* records,
              std::size_t rows) {
  if (field.type == dtype::str) return unpack_strings(field, record_bytes, records, rows);
  column result(field.type.value(), rows);
  detail::with_bits(result.type(), [&]<class Bits>(Bits) {
    detail::parallel_rows(rows, [=, out = result.bytes(), offset = field.offset,
                                 swap = field.big_endian](std::size_t row) {
      std::byte* element = out + row * sizeof(Bits);
      std::memcpy(element, records + offset + row * record_bytes, sizeof(Bits));
      if (swap) std::reverse(element, element + sizeof(Bits));
    });
  });
  return result;
}

void write_records(const output_file& file, const record_layout& layout,
                   const batch_view& columns) {
  const column_view& first_column = columns.front();
  if (file.is_seekable()) file.file().reserve(first_column.size() * layout.record_bytes);
  if (columns.size() == 1 && !detail::is_text(first_column.type()))
    return file.write(detail::chars_of(first_column));
  write_in_order(file, first_column.size(), output_piece_bytes / layout.record_bytes + 1,
                 [&](std::size_t first, std::size_t rows, detail::host_memory& bytes) {
                   bytes.reserve(rows * layout.record_bytes);
                   char* records = detail::typed<char>(bytes.data());
                   for (std::size_t i = 0; i < columns.size(); ++i)
                     pack(layout.fields[i], layout.record_bytes, columns[i].slice(first, rows),
                          records);
                   return std::string_view(records, rows * layout.record_bytes);
                 });
}

}  // namespace kvtool::io
