#include <fmt/format.h>

#include <algorithm>

#include "io/render/plot.hpp"

namespace kvtool::io {
namespace {

/// More would be thinner than a pixel, so neighbours are then added up.
constexpr std::size_t most_columns = 1024;
constexpr double chart_left = 90;
constexpr double chart_top = 44;
constexpr double chart_width = 720;
constexpr double chart_height = 320;

/// A few multiples of 1, 2 or 5 times a power of ten.
std::vector<double> round_ticks(double low, double high, double least_step) {
  const double rough = std::max(least_step, high / 8 - low / 8);
  const double power = std::pow(10.0, std::floor(std::log10(rough)));
  const double step = power * (rough > 5 * power   ? 10
                               : rough > 2 * power ? 5
                               : rough > power     ? 2
                                                   : 1);
  const double first = std::ceil(low / step - 1e-9);
  std::vector<double> ticks;
  for (int i = 0; i <= 10 && (first + i) * step <= high + step * 1e-9; ++i)
    ticks.push_back((first + i) * step + 0.0);
  return ticks;
}

class bin_plot final : public plot {
 public:
  bin_plot(schema fields, double bin_width, double shift)
      : fields_(std::move(fields)), bin_width_(bin_width), shift_(shift) {}

  void add(const batch_view& columns) override {
    for (std::size_t row = 0; row < columns.front().size(); ++row, ++bins_) {
      if (bins_ == 0) low_ = element_value(columns.front(), row) + shift_;
      if (bins_ == most_columns * bins_per_column_) {
        for (std::size_t i = 0; i < most_columns / 2; ++i)
          amounts_[i] = amounts_[2 * i] + amounts_[2 * i + 1];
        amounts_.resize(most_columns / 2);
        bins_per_column_ *= 2;
      }
      if (bins_ % bins_per_column_ == 0) amounts_.push_back(0);
      if (const double amount = element_value(columns.back(), row);
          std::isfinite(amount + amounts_.back()))
        amounts_.back() += amount;
    }
  }

  [[nodiscard]] std::string svg() const override {
    double least = 0;
    double most = 0;
    for (const double amount : amounts_) {
      least = std::min(least, amount);
      most = std::max(most, amount);
    }
    if (least == most) most = 1;
    const double span = bin_width_ * static_cast<double>(std::max<std::uint64_t>(bins_, 1));
    const auto x_of = [&](double offset) {
      return chart_left + std::min(offset / span, 1.0) * chart_width;
    };
    // Halves, so that the span between the extremes cannot overflow.
    const auto y_of = [&](double amount) {
      return chart_top + (most / 2 - amount / 2) / (most / 2 - least / 2) * chart_height;
    };
    std::string text = svg_opening(
        chart_left + chart_width + 60, chart_top + chart_height + 36, fields_,
        bins_per_column_ > 1 ? fmt::format(": {} bins to a bar", bins_per_column_) : "");
    for (const double tick :
         round_ticks(least, most, detail::is_float(fields_.back().type) ? 0 : 1)) {
      text += fmt::format(
          "<path d=\"M{0} {1:.1f}h{2}\" stroke=\"#ddd\"/><text x=\"{3}\" y=\"{4:.1f}\" "
          "text-anchor=\"end\">{5:.10g}</text>\n",
          chart_left, y_of(tick), chart_width, chart_left - 6, y_of(tick) + 4, tick);
    }
    const double column_width = bin_width_ * static_cast<double>(bins_per_column_);
    for (std::size_t i = 0; i < amounts_.size(); ++i) {
      const double left = x_of(column_width * static_cast<double>(i));
      text += fmt::format(
          "<rect x=\"{:.2f}\" y=\"{:.2f}\" width=\"{:.2f}\" height=\"{:.2f}\" fill=\"{}\" "
          "shape-rendering=\"crispEdges\"/>\n",
          left, y_of(std::max(amounts_[i], 0.0)),
          x_of(column_width * static_cast<double>(i + 1)) - left,
          std::abs(y_of(amounts_[i]) - y_of(0)), bar_colour(amounts_[i]));
    }
    const double bottom = chart_top + chart_height;
    for (const double tick :
         round_ticks(low_, low_ + span, detail::is_float(fields_.front().type) ? 0 : 1)) {
      text += fmt::format(
          "<path d=\"M{0:.1f} {1}v5\" stroke=\"black\"/><text x=\"{0:.1f}\" y=\"{2}\" "
          "text-anchor=\"middle\">{3:.13g}</text>\n",
          x_of(tick - low_), bottom, bottom + 20, tick);
    }
    return text + fmt::format("<path d=\"M{} {}h{}\" stroke=\"black\"/>\n</svg>\n", chart_left,
                              bottom, chart_width);
  }

 private:
  schema fields_;
  double bin_width_;
  double shift_;
  double low_ = 0;
  std::uint64_t bins_ = 0;
  std::uint64_t bins_per_column_ = 1;
  std::vector<double> amounts_;
};

}  // namespace

std::unique_ptr<plot> make_bin_plot(schema fields, double bin_width, double shift) {
  return std::make_unique<bin_plot>(std::move(fields), bin_width, shift);
}

}  // namespace kvtool::io
