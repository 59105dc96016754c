#include "io/foreign_format.hpp"

#include <array>

#include "io/schema.hpp"

namespace kvtool::io {
namespace {

using namespace std::string_view_literals;

struct signature {
  std::string_view what;
  std::string_view bytes;
  std::size_t offset = 0;
};

/// Each has a byte that no text has there, or is too long to be met by chance.
constexpr std::array signatures{
    signature{"a zip archive, as .npz and .xlsx files are", "PK\3\4"},
    signature{"an empty zip archive", "PK\5\6"},
    signature{"an Avro file", "Obj\1"},
    signature{"an HDF5 file", "\x89HDF\r\n"},
    signature{"an SQLite database", "SQLite format 3\0"sv},
    signature{"an Excel 97 or other Office file", "\xD0\xCF\x11\xE0\xA1\xB1"},
    signature{"a bzip2 stream", "1AY&SY", 4},
    signature{"an xz stream", "\xFD\x37zXZ\0"sv},
    signature{"an LZ4 stream", "\x04\x22\x4D\x18"},
    signature{"a 7-Zip archive", "7z\xBC\xAF\x27\x1C"},
    signature{"a RAR archive", "Rar!\x1A\x07"},
    signature{"a tar archive", "ustar\0"sv, 257},
    signature{"a tar archive", "ustar  \0"sv, 257},
};

}  // namespace

std::optional<std::string_view> foreign_format_of_start(std::string_view start) {
  for (const signature& each : signatures) {
    if (start.size() > each.offset && start.substr(each.offset).starts_with(each.bytes))
      return each.what;
  }
  return std::nullopt;
}

bool has_foreign_extension(const std::string& path) {
  constexpr std::string_view extensions =
      ".orc .avro .npz .pkl .pickle .pt .safetensors .mat .rds "
      ".h5 .hdf5 .nc .sqlite .sqlite3 .db .duckdb .xlsx .xlsm .xls .ods .docx .zip .7z .rar .tar "
      ".tgz .bz2 .xz .lz4 .br .html .htm .xml .yaml .yml .toml .md .sql .pdf .png .jpg .svg ";
  const std::string extension = extension_of(path);
  return !extension.empty() && extensions.find(extension + ' ') != std::string_view::npos;
}

}  // namespace kvtool::io
