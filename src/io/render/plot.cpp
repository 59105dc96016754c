#include "io/render/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace kvtool::io {
namespace {

constexpr std::size_t most_label_characters = 40;
constexpr double character_width = 7.3;
constexpr double row_height = 20;
constexpr double top = 44;
constexpr double bars_width = 480;

/// What XML would obey, or cannot hold, becomes plain text.
std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("<>&\"'").find(c) == std::string_view::npos) {
      escaped += c;
    } else {
      escaped += c == '<'   ? "&lt;"
                 : c == '>' ? "&gt;"
                 : c == '&' ? "&amp;"
                 : c == '"' ? "&quot;"
                            : "&apos;";
    }
  }
  return escaped;
}

/// Safe to show and cut to length, with the number of its characters.
std::pair<std::string, std::size_t> shortened(std::string_view label) {
  const std::string text = printable(detail::repaired(label));
  std::size_t characters = 0;
  for (std::size_t at = 0; at < text.size();
       at += detail::utf8_length(std::string_view(text).substr(at))) {
    if (++characters > most_label_characters) return {text.substr(0, at) + "…", characters};
  }
  return {text, characters};
}

double magnitude(double amount) {
  return std::isnan(amount) ? std::numeric_limits<double>::infinity() : std::abs(amount);
}

}  // namespace

void plot::add(const batch_view& columns) {
  const auto outranks = [](const bar& a, const bar& b) {
    return std::pair(magnitude(a.amount), b.row) > std::pair(magnitude(b.amount), a.row);
  };
  for (std::size_t row = 0; row < columns.front().size(); ++row, ++rows_) {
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

std::string plot::svg() const {
  std::vector<bar> bars = bars_;
  std::ranges::sort(bars, {}, &bar::row);
  std::size_t label_characters = 0;
  std::size_t amount_characters = 0;
  // Halves, so that the span between the extremes cannot overflow.
  double low = 0;
  double high = 0;
  for (const bar& each : bars) {
    label_characters = std::max(label_characters, shortened(each.label).second);
    amount_characters = std::max(amount_characters, each.amount_text.size());
    if (!std::isfinite(each.amount)) continue;
    low = std::min(low, each.amount / 2);
    high = std::max(high, each.amount / 2);
  }
  const double left = 20 + character_width * static_cast<double>(label_characters);
  const auto x_of = [&](double half) {
    return left + (high == low ? 0 : (half - low) / (high - low) * bars_width);
  };
  const double bottom = top + row_height * static_cast<double>(bars.size());

  std::string title = fields_.back().name + " by ";
  for (std::size_t i = 0; i + 1 < fields_.size(); ++i)
    title += (i == 0 ? "" : ", ") + fields_[i].name;
  title = shortened(title).first;
  if (rows_ > bars.size()) title += fmt::format(": the {} largest of {} rows", bars.size(), rows_);
  std::string text = fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{:.0f}\" height=\"{:.0f}\" "
      "font-family=\"monospace\" "
      "font-size=\"12\" xml:space=\"preserve\">\n<rect width=\"100%\" height=\"100%\" "
      "fill=\"white\"/>\n"
      "<text x=\"10\" y=\"24\" font-weight=\"bold\">{}</text>\n",
      left + bars_width + 24 + character_width * static_cast<double>(amount_characters),
      bottom + 12, xml_text(title));
  double y = top;
  for (const bar& each : bars) {
    const double end = x_of(std::isfinite(each.amount) ? each.amount / 2 : 0);
    text += fmt::format(
        "<text x=\"{0:.1f}\" y=\"{1:.0f}\" text-anchor=\"end\">{2}</text>"
        "<rect x=\"{3:.1f}\" y=\"{4:.0f}\" width=\"{5:.1f}\" height=\"15\" fill=\"{6}\"/>"
        "<text x=\"{7:.1f}\" y=\"{1:.0f}\">{8}</text>\n",
        left - 8, y + 12, xml_text(shortened(each.label).first), std::min(end, x_of(0)), y,
        std::abs(end - x_of(0)), each.amount < 0 ? "#d1603d" : "#3b75af",
        std::max(end, x_of(0)) + 6, each.amount_text);
    y += row_height;
  }
  return text + fmt::format("<path d=\"M{:.1f} {}V{}\" stroke=\"black\"/>\n</svg>\n", x_of(0),
                            top - 4, bottom);
}

}  // namespace kvtool::io
