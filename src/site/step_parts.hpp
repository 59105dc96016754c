// What the steps read and write with.
#pragma once

#include <kvtool/detail/rules/bisect.hpp>

#include "columns/elements.hpp"
#include "site/site.hpp"

namespace kvtool::detail::steps {

/// Elements of any one width, as bits. Without memory, nothing is written.
template <class Byte>
struct cells_of {
  cells_of() = default;
  cells_of(Byte* first, dtype type)
      : bytes(first), width(static_cast<std::uint32_t>(size_of(type))) {}

  KVTOOL_HOST_DEVICE std::uint64_t operator[](std::size_t cell) const {
    return load_bits(bytes, width, cell);
  }
  KVTOOL_HOST_DEVICE void put(std::size_t cell, std::uint64_t bits) const {
    if (bytes != nullptr) store_bits(bytes, width, cell, bits);
  }

  Byte* bytes = nullptr;
  std::uint32_t width = sizeof(std::uint64_t);
};

using cells = cells_of<std::byte>;
struct read_cells : cells_of<const std::byte> {
  read_cells(column_view all = {}) : cells_of(all.bytes(), all.type()) {}
};

KVTOOL_HOST_DEVICE inline std::size_t rows_in(const extent& rows) {
  if (rows.used == nullptr) return rows.most;
  const auto used = static_cast<std::size_t>(*rows.used < 0 ? 0 : *rows.used);
  return used < rows.most ? used : rows.most;
}

/// What `site::arrange` gives.
struct arranged_rows {
  [[nodiscard]] KVTOOL_HOST_DEVICE std::size_t group_among(std::size_t first, std::size_t end,
                                                           std::size_t place) const {
    return partition_point(first, end, [&](std::size_t at) { return offsets[at + 1] <= place; });
  }
  /// The group that has this place among the members.
  [[nodiscard]] KVTOOL_HOST_DEVICE std::size_t group_at(std::size_t place) const {
    if (index == nullptr) return group_among(0, size, place);
    return group_among(index[place >> mark_bits], index[(place >> mark_bits) + 1], place);
  }

  const std::uint64_t* offsets;
  read_cells members;
  std::size_t size;
  /// If not null, the group at each multiple of 2^`mark_bits`, up to the first past the end.
  std::size_t* index = nullptr;
  int mark_bits = 0;
};

}  // namespace kvtool::detail::steps
