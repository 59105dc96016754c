// Charts of a result, as SVG. Their memory does not grow with the result.
#pragma once

#include <memory>
#include <string>
#include <vector>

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

// What the charts share.

/// What XML would obey, or cannot hold, becomes plain text.
std::string xml_text(std::string_view text);
/// Safe to show and cut to length, with the number of its characters.
std::pair<std::string, std::size_t> shortened_label(std::string_view label);
/// The start of a chart, up to its title.
std::string svg_opening(double width, double height, const schema& fields,
                        const std::string& remark);

inline constexpr std::size_t most_label_characters = 40;
inline constexpr double character_width = 7.3;

inline std::string_view bar_colour(double amount) { return amount < 0 ? "#d1603d" : "#3b75af"; }

}  // namespace kvtool::io
