// Rows written to a file in batches, whatever its format.
#pragma once

#include <memory>
#include <optional>

#include "io/file/output_file.hpp"
#include "io/render/number_text.hpp"
#include "io/schema.hpp"

namespace kvtool::io {

class writer {
 public:
  virtual ~writer() = default;

  /// Raw and .npy files take no rows that are missing.
  virtual void write(const batch_view& columns) = 0;
  /// Writes whatever comes after the last row. It does not commit the file.
  virtual void finish() = 0;
};

struct output_options {
  file_format format = file_format::csv;
  precision digits;
  /// In an aligned table, draw this column as bars too.
  std::optional<std::size_t> bars;
  /// Every column is a key, so that a reader could take the header for one unless it is marked.
  bool has_only_keys = false;
  /// So many leading columns are keys. In CSV a missing one has quotes, as a total's empty key has
  /// not.
  std::size_t keys = 0;
  /// Keep strings as text in a spreadsheet, at the price of changing them.
  bool spreadsheet = false;
  /// Unset for rows that will follow those of another writer. Not for JSON or a table.
  bool has_header = true;
  /// The rows to come, if known. Without it, .npy for a pipe goes through a temporary file.
  std::optional<std::uint64_t> rows;
  std::string temp_directory = "/tmp";
  /// The limit of the whole run.
  std::size_t memory_bytes = std::size_t{1} << 30;
};

bool has_strings(const schema& fields);

std::unique_ptr<writer> make_writer(const output_file& file, const schema& fields,
                                    const output_options& options);

// One for each family of formats.
std::unique_ptr<writer> make_binary_writer(const output_file& file, const schema& fields,
                                           const output_options& options);
std::unique_ptr<writer> make_text_writer(const output_file& file, const schema& fields,
                                         const output_options& options);
std::unique_ptr<writer> make_table_writer(const output_file& file, const schema& fields,
                                          const output_options& options);

}  // namespace kvtool::io
