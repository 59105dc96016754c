// Fixed-size binary records, which is what both raw and .npy files hold.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/file/output_file.hpp"

namespace kvtool::io {

struct record_field {
  std::string name;
  /// Unset for a type that kvtool cannot read. That is an error only if the field is asked for.
  std::optional<dtype> type;
  /// As the file spells it.
  std::string type_name;
  std::size_t offset = 0;
  std::size_t bytes = 0;
  bool big_endian = false;
  /// For strings: four bytes a character, and not one.
  bool unicode = false;
  /// As in `field`.
  std::string time_type = {};
};

struct record_layout {
  void add(record_field field) {
    field.offset = record_bytes;
    record_bytes += field.bytes;
    fields.push_back(std::move(field));
  }

  std::vector<record_field> fields;
  std::size_t record_bytes = 0;
};

/// Little-endian fields with nothing between them.
record_layout packed_layout(const schema& fields);

/// One field of `rows` records. Throws std::range_error for a character that does not exist.
column unpack(const record_field& field, std::size_t record_bytes, const std::byte* records,
              std::size_t rows);

void write_records(const output_file& file, const record_layout& layout, const batch_view& columns);

}  // namespace kvtool::io
