#include "io/record_layout.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/elements.hpp"
#include "core/parallel.hpp"

namespace kvtool::io {

static_assert(std::endian::native == std::endian::little);

record_layout packed_layout(const schema& fields) {
  record_layout layout;
  for (const field& each : fields) {
    layout.add({each.name, each.type, std::string(name_of(each.type)), 0, size_of(each.type)});
  }
  return layout;
}

column unpack(const record_field& field, std::size_t record_bytes, const std::byte* records,
              std::size_t rows) {
  column result(field.type.value(), rows);
  detail::with_bits(result.type(), [&]<class Bits>(Bits) {
    detail::parallel_rows(rows, [&, out = result.bytes()](std::size_t row) {
      std::byte* element = out + row * sizeof(Bits);
      std::memcpy(element, records + row * record_bytes + field.offset, sizeof(Bits));
      if (field.big_endian) std::reverse(element, element + sizeof(Bits));
    });
  });
  return result;
}

void pack(const record_layout& layout, const batch_view& columns, std::size_t first,
          std::size_t rows, std::byte* records) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    detail::with_bits(columns[i].type(), [&, stride = layout.record_bytes]<class Bits>(Bits) {
      const Bits* source = detail::typed<Bits>(columns[i].bytes()) + first;
      std::byte* out = records + layout.fields[i].offset;
      for (std::size_t row = 0; row < rows; ++row)
        std::memcpy(out + row * stride, source + row, sizeof(Bits));
    });
  }
}

}  // namespace kvtool::io
