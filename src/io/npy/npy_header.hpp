// The header of a NumPy .npy file, versions 1 to 3.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "io/file/input_file.hpp"
#include "io/npy/record_layout.hpp"

namespace kvtool::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

inline constexpr std::uint64_t most_npy_record_bytes = std::uint64_t{1} << 26;

struct npy_header {
  record_layout layout;
  std::vector<std::uint64_t> shape;
  bool fortran_order = false;
  std::uint64_t rows = 1;
};

/// Leaves `file` at the first record.
npy_header read_npy_header(input_file& file);

/// The bytes before the first record. Their number does not depend on `rows`, so a writer can fill
/// it in afterwards. One field gives a plain array, and several a structured one.
std::string make_npy_header(const record_layout& layout, std::uint64_t rows);

}  // namespace kvtool::io
