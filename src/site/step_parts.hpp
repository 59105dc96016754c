// What the steps read and write with.
#pragma once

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

/// The first index in [0, size) where `before` is false, or `size`.
KVTOOL_ANY_SPACE
template <class Predicate>
KVTOOL_HOST_DEVICE std::size_t first_not(std::size_t size, Predicate before) {
  std::size_t low = 0;
  while (low < size) {
    const std::size_t middle = low + (size - low) / 2;
    if (before(middle)) {
      low = middle + 1;
    } else {
      size = middle;
    }
  }
  return low;
}

/// What `site::arrange` gives.
struct arranged_rows {
  explicit arranged_rows(const grouped& groups)
      : offsets(typed<std::uint64_t>(groups.offsets.bytes())),
        members(groups.members),
        size(groups.size) {}

  /// The group that has this place among the members.
  [[nodiscard]] KVTOOL_HOST_DEVICE std::size_t group_at(std::size_t place) const {
    return first_not(size, [&](std::size_t group) { return offsets[group + 1] <= place; });
  }

  const std::uint64_t* offsets;
  read_cells members;
  std::size_t size;
};

}  // namespace kvtool::detail::steps
