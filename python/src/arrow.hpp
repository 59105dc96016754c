// Arrow arrays and streams, in and out by the PyCapsule interface.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <tuple>

#include "array.hpp"
#include "arrow_abi.hpp"

namespace kvtool::python {

/// A dictionary's entries, and whether their order has a meaning.
using arrow_dictionary = std::pair<array, bool>;
/// The format string of a column's elements, and its rows, which with a dictionary are codes.
using arrow_field = std::tuple<std::string, array, std::optional<arrow_dictionary>>;
using field_names = std::optional<std::vector<std::string>>;

/// Only its constructor needs the GIL. Without `names` it gives all the columns.
class stream_reader {
 public:
  explicit stream_reader(const nb::capsule& capsule);

  /// The columns with no rows, which tell their types.
  [[nodiscard]] std::vector<arrow_field> empty(const field_names& names) const;
  std::optional<std::vector<arrow_field>> next(const field_names& names);

 private:
  void check(int code);

  released<arrow_stream> stream_;
  released<arrow_schema> schema_;
  std::mutex guard_;
};

}  // namespace kvtool::python
