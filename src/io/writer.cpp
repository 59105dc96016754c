#include "io/writer.hpp"

#include <kvtool/error.hpp>

#include <algorithm>

#include "io/arrow_files.hpp"

namespace kvtool::io {

bool has_strings(const schema& fields) {
  return std::ranges::find(fields, dtype::str, &field::type) != fields.end();
}

std::unique_ptr<writer> make_writer(const output_file& file, const schema& fields,
                                    const output_options& options) {
  switch (options.format) {
    case file_format::npy: return make_binary_writer(file, fields, options);
    case file_format::raw:
      if (!has_strings(fields)) return make_binary_writer(file, fields, options);
      throw format_error(
          file.file().name() +
          ": a raw file cannot hold strings; end its name in .csv or .npy, or give --format");
    case file_format::parquet:
    case file_format::arrow:
      return arrow_files::needed_for(file.file().name(), options.format)
          .make_writer(file, fields, options);
    case file_format::table: return make_table_writer(file, fields, options);
    default: return make_text_writer(file, fields, options);
  }
}

}  // namespace kvtool::io
