// Conversions between element types that never change a value. A missing row stays so.
#pragma once

#include <kvtool/column.hpp>

#include <optional>

#include "columns/dtypes.hpp"

namespace kvtool::detail {

/// The narrowest type that holds every value of both, if there is one.
std::optional<dtype> common_type(dtype a, dtype b);

/// The type in which keys of two inputs are compared. Throws invalid_argument if there is none.
dtype common_key_type(dtype a, dtype b);

/// The type in which values of two inputs meet. If none holds all of both, each value must fit it.
inline dtype common_value_type(dtype a, dtype b) {
  return common_type(a, b).value_or(is_float(a) || is_float(b) ? dtype::f64 : dtype::i64);
}

/// Throws invalid_argument for strings. `role` says what the elements are, as in "values".
void require_numbers(column_view elements, std::string_view role);

/// A column as type `target`: the column itself if it has that type, otherwise a copy.
/// Throws invalid_argument, naming the element, if one has no exact equal in `target`.
class converted {
 public:
  converted(column_view source, dtype target);

  [[nodiscard]] column_view view() const { return view_; }
  operator column_view() const { return view_; }

 private:
  column copy_;
  column_view view_;
};

/// Booleans as u8 and 16-bit floats as f32, which is how the engines take them.
inline converted computable(column_view source) { return {source, arithmetic_type(source.type())}; }

/// One side's values in a difference: integers meet floats as f64, where that is exact.
inline converted subtractable(column_view values, dtype other) {
  return {values, is_integer(values.type()) && is_float(other) ? dtype::f64 : values.type()};
}

/// The way back: an engine's result as `type`. Floats are rounded to it, and integers are its bits.
column narrowed(column result, dtype type);

}  // namespace kvtool::detail
