// What passes between the Python layer and the library.
#pragma once

#include <nanobind/nanobind.h>
#include <kvtool/column.hpp>

#include <memory>
#include <vector>

#include "gil.hpp"

namespace kvtool::python {

namespace nb = nanobind;

/// An argument whose type kvtool does not take.
struct unsupported_type : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// Rows of `width` elements, and a share in whatever owns them. It may be copied without the GIL.
struct array {
  static constexpr int on_host = -1;

  array() = default;
  array(column_view all, std::size_t columns, int place, std::shared_ptr<const void> keeper)
      : elements(all), width(columns), device(place), owner(std::move(keeper)) {}
  explicit array(column own, std::size_t columns = 1);

  [[nodiscard]] dtype type() const { return elements.type(); }
  [[nodiscard]] std::size_t rows() const { return elements.size() / width; }
  [[nodiscard]] array slice(std::size_t first, std::size_t size) const;

  column_view elements;
  std::size_t width = 1;
  int device = on_host;
  std::shared_ptr<const void> owner;
  /// The framework's flat array that starts with these rows, if it was allocated for a result.
  /// `owner` keeps it alive.
  nb::handle allocated;
};

using arrays = std::vector<array>;

/// Takes the GIL when it lets go of `object`.
std::shared_ptr<const nb::object> share_object(nb::object object);

dtype dtype_named(std::string_view name);

void bind_array(nb::module_& module);
void bind_arrow(nb::module_& module);
void bind_accumulator(nb::module_& module);
void bind_command(nb::module_& module);

}  // namespace kvtool::python
