#include "io/render/plot.hpp"

#include <fmt/format.h>

#include "io/file/encoding.hpp"

namespace kvtool::io {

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

std::pair<std::string, std::size_t> shortened_label(std::string_view label) {
  const std::string text = printable(repaired(label));
  std::size_t characters = 0;
  for (std::size_t at = 0; at < text.size();
       at += detail::utf8_length(std::string_view(text).substr(at))) {
    if (++characters > most_label_characters) return {text.substr(0, at) + "…", characters};
  }
  return {text, characters};
}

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

}  // namespace kvtool::io
