// The bytes and offsets behind a column of strings.
#pragma once

#include <kvtool/column.hpp>

namespace kvtool::detail {

/// A column of strings whose offsets and bytes are still to be written.
class string_layout {
 public:
  string_layout(std::size_t rows, std::size_t bytes) : strings_(dtype::str, 0) {
    strings_.reserve_strings(rows, bytes);
    strings_.size_ = rows;
    offsets()[rows] = static_cast<std::int64_t>(bytes);
  }

  /// The first and the last are set.
  std::int64_t* offsets() { return strings_.offsets(); }
  char* chars() { return reinterpret_cast<char*>(strings_.bytes()); }
  column finish() && { return std::move(strings_); }

 private:
  column strings_;
};

/// The bytes of all the strings of a column, or of a column of u8.
inline std::string_view chars_of(column_view rows) {
  const std::size_t first = rows.type() == dtype::str && !rows.empty() ? rows.offsets()[0] : 0;
  return {reinterpret_cast<const char*>(rows.bytes()) + first, rows.size_bytes()};
}

/// The memory that the rows take, with their offsets.
inline std::size_t footprint(column_view rows) {
  return rows.size_bytes() + (rows.type() == dtype::str ? rows.size() * sizeof(std::int64_t) : 0);
}

inline std::size_t footprint(table_view rows) {
  return footprint(rows.keys) + footprint(rows.values);
}

}  // namespace kvtool::detail
