// Charts of a result, as SVG. Their memory does not grow with the result.
#pragma once

#include <memory>
#include <string>

#include "io/render/number_text.hpp"
#include "io/schema.hpp"

namespace kvtool::io {

class plot {
 public:
  virtual ~plot() = default;

  /// The last column is the amount, and the others are its key.
  virtual void add(const batch_view& columns) = 0;
  [[nodiscard]] virtual std::string svg() const = 0;
};

/// The rows of largest magnitude as labelled bars, in the order of their rows.
std::unique_ptr<plot> make_bar_plot(schema fields, precision digits);

/// Consecutive bins of `bin_width` along an axis. A bin's left edge is its key plus `shift`.
std::unique_ptr<plot> make_bin_plot(schema fields, double bin_width, double shift);

}  // namespace kvtool::io
