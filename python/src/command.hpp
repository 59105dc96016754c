// The command's Parquet and Arrow files, by way of kvtool._arrow_files.
#pragma once

#include "array.hpp"
#include "io/arrow_files.hpp"

namespace kvtool::python {

/// Calls `work(the module)` with the GIL. What Python raises becomes an error about the file
/// `name`.
template <class Work>
auto with_pyarrow(const std::string& name, Work work) {
  const gil_held gil;
  try {
    return work(nb::module_::import_("kvtool._arrow_files"));
  } catch (const nb::python_error& problem) {
    if (problem.matches(PyExc_MemoryError)) throw std::bad_alloc();
    throw format_error(name + ": " + nb::str(problem.value()).c_str());
  }
}

/// A name need not be UTF-8.
inline nb::bytes bytes_of(std::string_view text) { return nb::bytes(text.data(), text.size()); }

std::unique_ptr<io::source> open_arrow_file(io::input_file file, io::findings found,
                                            const io::input_options& options);

}  // namespace kvtool::python
