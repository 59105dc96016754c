#include "io/writer.hpp"

namespace kvtool::io {

std::unique_ptr<writer> make_writer(const output_file& file, const schema& fields,
                                    const output_options& options) {
  switch (options.format) {
    case file_format::npy:
    case file_format::raw: return make_binary_writer(file, fields, options);
    case file_format::table: return make_table_writer(file, fields, options);
    default: return make_text_writer(file, fields, options);
  }
}

}  // namespace kvtool::io
