#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "io/render/plot.hpp"

namespace kvtool::io {
namespace {

constexpr std::size_t most_bars = 100;
constexpr double row_height = 20;
constexpr double chart_margin = 44;
constexpr double bars_width = 480;

double magnitude(double amount) {
  return std::isnan(amount) ? std::numeric_limits<double>::infinity() : std::abs(amount);
}

class bar_plot final : public plot {
 public:
  bar_plot(schema fields, precision digits) : fields_(std::move(fields)), digits_(digits) {}

  void add(const batch_view& columns) override;
  [[nodiscard]] std::string svg() const override;

 private:
  struct bar {
    std::uint64_t row;
    double amount;
    std::string label;
    std::string amount_text;
  };

  schema fields_;
  precision digits_;
  /// A heap, with the bar that would be dropped first on chart_margin.
  std::vector<bar> bars_;
  std::uint64_t rows_ = 0;
};

void bar_plot::add(const batch_view& columns) {
  const auto outranks = [](const bar& a, const bar& b) {
    return std::pair(magnitude(a.amount), b.row) > std::pair(magnitude(b.amount), a.row);
  };
  for (std::size_t row = 0; row < columns.front().size(); ++row, ++rows_) {
    if (columns.back().is_missing(row)) continue;
    const double amount = element_value(columns.back(), row);
    if (bars_.size() == most_bars) {
      if (magnitude(amount) <= magnitude(bars_.front().amount)) continue;
      std::ranges::pop_heap(bars_, outranks);
      bars_.pop_back();
    }
    std::string label;
    for (std::size_t i = 0; i + 1 < columns.size(); ++i)
      label += (i == 0 ? "" : ", ") +
               element_text(columns[i], row, digits_).substr(0, 8 * most_label_characters);
    bars_.push_back({rows_, amount, label, element_text(columns.back(), row, digits_.value_or(6))});
    std::ranges::push_heap(bars_, outranks);
  }
}

std::string bar_plot::svg() const {
  std::vector<bar> bars = bars_;
  std::ranges::sort(bars, {}, &bar::row);
  std::size_t label_characters = 0;
  std::size_t amount_characters = 0;
  // Halves, so that the span between the extremes cannot overflow.
  double low = 0;
  double high = 0;
  for (const bar& each : bars) {
    label_characters = std::max(label_characters, shortened_label(each.label).second);
    amount_characters = std::max(amount_characters, each.amount_text.size());
    if (!std::isfinite(each.amount)) continue;
    low = std::min(low, each.amount / 2);
    high = std::max(high, each.amount / 2);
  }
  const double left = 20 + character_width * static_cast<double>(label_characters);
  const auto x_of = [&](double half) {
    return left + (high == low ? 0 : (half - low) / (high - low) * bars_width);
  };
  const double bottom = chart_margin + row_height * static_cast<double>(bars.size());

  std::string text = svg_opening(
      left + bars_width + 24 + character_width * static_cast<double>(amount_characters),
      bottom + 12, fields_,
      rows_ > bars.size() ? fmt::format(": the {} largest of {} rows", bars.size(), rows_) : "");
  double y = chart_margin;
  for (const bar& each : bars) {
    const double end = x_of(std::isfinite(each.amount) ? each.amount / 2 : 0);
    text += fmt::format(
        "<text x=\"{0:.1f}\" y=\"{1:.0f}\" text-anchor=\"end\">{2}</text>"
        "<rect x=\"{3:.1f}\" y=\"{4:.0f}\" width=\"{5:.1f}\" height=\"15\" fill=\"{6}\"/>"
        "<text x=\"{7:.1f}\" y=\"{1:.0f}\">{8}</text>\n",
        left - 8, y + 12, xml_text(shortened_label(each.label).first), std::min(end, x_of(0)), y,
        std::abs(end - x_of(0)), bar_colour(each.amount), std::max(end, x_of(0)) + 6,
        each.amount_text);
    y += row_height;
  }
  return text + fmt::format("<path d=\"M{:.1f} {}V{}\" stroke=\"black\"/>\n</svg>\n", x_of(0),
                            chart_margin - 4, bottom);
}

}  // namespace

std::unique_ptr<plot> make_bar_plot(schema fields, precision digits) {
  return std::make_unique<bar_plot>(std::move(fields), digits);
}

}  // namespace kvtool::io
