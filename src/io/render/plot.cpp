#include "io/render/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/file/encoding.hpp"

namespace kvtool::io {
namespace {

constexpr std::size_t most_label_characters = 40;
constexpr double character_width = 7.3;
constexpr double chart_top = 44;

std::string_view bar_colour(double amount) { return amount < 0 ? "#d1603d" : "#3b75af"; }

/// What XML would obey becomes plain text.
std::string xml_text(std::string_view text) {
  constexpr std::array entities{"&lt;", "&gt;", "&amp;", "&quot;", "&apos;"};
  std::string escaped;
  for (const char c : text) {
    const std::size_t mark = std::string_view("<>&\"'").find(c);
    escaped += mark < entities.size() ? entities[mark] : std::string(1, c);
  }
  return escaped;
}

/// Safe to show and cut to length, with the number of its characters.
std::pair<std::string, std::size_t> shortened_label(std::string_view label) {
  const std::string text = printable(repaired(label));
  std::size_t characters = 0;
  for (std::size_t at = 0; at < text.size();
       at += detail::utf8_length(std::string_view(text).substr(at))) {
    if (++characters > most_label_characters) return {text.substr(0, at) + "…", characters};
  }
  return {text, characters};
}

/// The start of a chart, up to its title.
std::string svg_opening(double width, double height, const schema& fields,
                        const std::string& remark) {
  std::string title = fields.back().name + " by ";
  for (std::size_t i = 0; i + 1 < fields.size(); ++i)
    title += (i == 0 ? "" : ", ") + fields[i].name;
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{:.0f}\" height=\"{:.0f}\" "
      "font-family=\"monospace\" font-size=\"12\" xml:space=\"preserve\">\n"
      "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n"
      "<text x=\"10\" y=\"24\" font-weight=\"bold\">{}</text>\n",
      width, height, xml_text(shortened_label(title).first + remark));
}

constexpr std::size_t most_bars = 100;
constexpr double row_height = 20;
constexpr double bars_width = 480;

class bar_plot final : public plot {
 public:
  bar_plot(schema fields, precision digits) : fields_(std::move(fields)), digits_(digits) {}

  void add(const batch_view& columns) override {
    for (std::size_t row = 0; row < columns.front().size(); ++row, ++rows_) {
      if (columns.back().is_missing(row)) continue;
      const double amount = element_value(columns.back(), row);
      const std::pair rank(std::isnan(amount) ? -HUGE_VAL : -std::abs(amount), rows_);
      if (bars_.size() == most_bars && rank > bars_.rbegin()->first) continue;
      std::string label;
      for (std::size_t i = 0; i + 1 < columns.size(); ++i)
        label += (i == 0 ? "" : ", ") +
                 element_text(columns[i], row, digits_).substr(0, 8 * most_label_characters);
      bars_[rank] = {rows_, amount, label, element_text(columns.back(), row, digits_.value_or(6))};
      if (bars_.size() > most_bars) bars_.erase(std::prev(bars_.end()));
    }
  }

  [[nodiscard]] std::string svg() const override {
    std::vector<bar> bars;
    bars.reserve(bars_.size());
    for (const auto& [rank, each] : bars_) bars.push_back(each);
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
    const double bottom = chart_top + row_height * static_cast<double>(bars.size());

    std::string text = svg_opening(
        left + bars_width + 24 + character_width * static_cast<double>(amount_characters),
        bottom + 12, fields_,
        rows_ > bars.size() ? fmt::format(": the {} largest of {} rows", bars.size(), rows_) : "");
    double y = chart_top;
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
                              chart_top - 4, bottom);
  }

 private:
  struct bar {
    std::uint64_t row;
    double amount;
    std::string label;
    std::string amount_text;
  };

  schema fields_;
  precision digits_;
  /// By falling magnitude, and then by row.
  std::map<std::pair<double, std::uint64_t>, bar> bars_;
  std::uint64_t rows_ = 0;
};

/// More would be thinner than a pixel, so neighbours are then added up.
constexpr std::size_t most_columns = 1024;
constexpr double chart_left = 90;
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

std::unique_ptr<plot> make_bar_plot(schema fields, precision digits) {
  return std::make_unique<bar_plot>(std::move(fields), digits);
}

std::unique_ptr<plot> make_bin_plot(schema fields, double bin_width, double shift) {
  return std::make_unique<bin_plot>(std::move(fields), bin_width, shift);
}

}  // namespace kvtool::io
