// A bar chart of a result, as SVG.
#pragma once

#include <string>
#include <vector>

#include "io/render/number_text.hpp"
#include "io/schema.hpp"

namespace kvtool::io {

/// Keeps the rows of largest magnitude, so its memory does not grow with the result.
class plot {
 public:
  static constexpr std::size_t most_bars = 100;

  plot(schema fields, precision digits) : fields_(std::move(fields)), digits_(digits) {}

  /// The last column is the amount, and the others are its label.
  void add(const batch_view& columns);
  /// The bars come in the order of their rows.
  [[nodiscard]] std::string svg() const;

 private:
  struct bar {
    std::uint64_t row;
    double amount;
    std::string label;
    std::string amount_text;
  };

  schema fields_;
  precision digits_;
  /// A heap, with the bar that would be dropped first on top.
  std::vector<bar> bars_;
  std::uint64_t rows_ = 0;
};

}  // namespace kvtool::io
