#include "io/text/own_output.hpp"

#include <algorithm>
#include <array>

#include "io/render/cell_text.hpp"
#include "io/text/number_cells.hpp"
#include "io/text/records.hpp"

namespace kvtool::io {
namespace {

bool is_marked_with(char separator, std::string_view start) {
  const text_syntax syntax{.separator = separator};
  const auto ends = record_ends(start, syntax, start.size());
  record_reader reader(start.substr(0, ends.empty() ? 0 : ends.back()), syntax);
  const auto is_name = [](const cell& each) {
    return each.is_quoted() && !needs_quotes(each.raw) && !is_number(each.raw);
  };
  if (!reader.next() || !std::ranges::all_of(reader.cells(), is_name)) return false;
  const auto is_plain = [](const cell& each) { return each.is_quoted() == needs_quotes(each.raw); };
  for (const std::size_t width = reader.cells().size(); reader.next();) {
    if (reader.cells().size() != width || !std::ranges::all_of(reader.cells(), is_plain))
      return false;
  }
  return true;
}

}  // namespace

bool has_own_header(std::string_view start) {
  const std::string_view line = start.substr(0, start.find('\n'));
  std::string commas(line);
  std::ranges::replace(commas, '\t', ',');
  return line != start && (commas == "\"key\"" || commas == "key,count" || commas == "key,value" ||
                           commas == "key,value,found" || commas == "key,count,percent");
}

bool are_own_names(const std::vector<std::string>& names) {
  // Too many other tables have a column such as `order_count`.
  constexpr std::array endings{"_sum",  "_min",    "_max",    "_mean",    "_first",
                               "_last", "_stddev", "_median", "_distinct"};
  return names.front() == "key" || std::ranges::any_of(endings, [&](const char* ending) {
           return names.back().ends_with(ending);
         });
}

bool has_marked_header(std::string_view start) try {
  const bool has_tabs = start.substr(0, start.find('\n')).find('\t') != npos;
  return start.starts_with('"') && is_marked_with(has_tabs ? '\t' : ',', start);
} catch (const text_problem&) {
  return false;
}

std::size_t numbers_header_bytes(std::string_view start) {
  const std::string_view header = "key\n";
  if (!start.starts_with(header)) return 0;
  const std::string_view lines = start.substr(header.size(), start.rfind('\n') + 1 - header.size());
  for (record_reader reader(lines, {token_kind::lines}); reader.next();) {
    if (!is_number(reader.cells().front().raw)) return 0;
  }
  return header.size();
}

}  // namespace kvtool::io
