// Parquet and Arrow files. Only a program that has pyarrow can lend the means to use them.
#pragma once

#include "io/file/input_file.hpp"
#include "io/source.hpp"
#include "io/writer.hpp"

namespace kvtool::io {

struct arrow_files {
  /// Whether the other two will work. It is slow the first time.
  bool (*load)();
  std::unique_ptr<source> (*open)(input_file file, findings found, const input_options& options);
  std::unique_ptr<writer> (*make_writer)(const output_file& file, const schema& fields,
                                         const output_options& options);

  /// Set before a command runs, or never.
  static inline const arrow_files* lent = nullptr;

  /// Throws format_error, which says how to get them, unless they are lent and load.
  static const arrow_files& needed_for(const std::string& name, file_format format) {
    if (lent != nullptr && lent->load()) return *lent;
    throw format_error(
        name + (format == file_format::parquet ? ": a Parquet file" : ": an Arrow file") +
        (lent != nullptr ? " needs pyarrow 21 or later; run pip install -U pyarrow"
                         : " needs the kvtool command that comes with the Python package; run pip "
                           "install '.[parquet]' in kvtool's source"));
  }
};

}  // namespace kvtool::io
