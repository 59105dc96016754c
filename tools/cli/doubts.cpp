#include "cli/doubts.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kvtool::cli {
namespace {

using sign = io::cell_survey::sign;

void add_file_notes(const io::source& file, stream::peers& team, std::vector<std::string>& notes) {
  const io::findings& found = file.found();
  const std::string name = detail::printable(file.name());
  const std::size_t own = notes.size();
  std::uint64_t skipped = 0;
  std::string first_skipped;
  for (const io::batch& rank : team.all_gather({column(found.notes),
                                                {&found.skipped_rows, 1},
                                                column(std::array{found.first_skipped})})) {
    for (const std::string& text : rank[0].to_strings()) {
      if (std::find(notes.begin() + own, notes.end(), name + ": " + text) == notes.end())
        notes.push_back(name + ": " + text);
    }
    if (skipped == 0) first_skipped = rank[2].string_at(0);
    skipped += *rank[1].as<std::uint64_t>();
  }
  if (skipped != 0) {
    notes.push_back(fmt::format("{}: skipped {} row{} without a number; {}", name, skipped,
                                skipped == 1 ? "" : "s", first_skipped));
  }
}

void add_decimal_notes(const io::source& file, std::vector<std::string>& notes) {
  const io::findings& found = file.found();
  for (std::size_t i = 0; found.separator && i < found.cells.size(); ++i) {
    if (file.fields()[i].type == dtype::str ||
        !found.cells[i].doubts_decimal_mark(*found.separator))
      continue;
    const bool is_point = found.styles[i].decimal_mark == '.';
    notes.push_back(
        fmt::format("{}: took the {} in column {} as a decimal mark, though it may group "
                    "thousands; give --decimal "
                    "{} if it does, and otherwise --decimal {}",
                    detail::printable(file.name()), is_point ? "point" : "comma",
                    detail::quote(file.fields()[i].name), is_point ? "comma" : "point",
                    is_point ? "point" : "comma"));
  }
}

/// Keys that are spelled in several ways may be meant as one, or have become one.
void add_key_notes(std::span<const input> inputs, std::size_t part, stream::peers& team,
                   std::vector<std::string>& notes) {
  io::cell_survey all;
  const io::field* respelled = nullptr;
  bool has_integer_file = false;
  for (const input& each : inputs) {
    const io::field& key = each.source().fields()[part];
    if (part >= each.source().found().cells.size()) continue;
    const io::cell_survey& cells = each.source().found().cells[part];
    all.add(cells);
    has_integer_file =
        has_integer_file || (cells.has(sign::integer) && cells.key_type() != dtype::str);
    if (key.inferred && key.type == dtype::str &&
        (cells.has(sign::whole_float) || cells.has(sign::padded)))
      respelled = &key;
  }
  static_assert(std::is_trivially_copyable_v<io::cell_survey>);
  for (const io::batch& rank :
       team.all_gather({{dtype::u8, reinterpret_cast<const std::byte*>(&all), sizeof(all)}}))
    all.add(*reinterpret_cast<const io::cell_survey*>(rank.front().view().bytes()));
  if (respelled != nullptr &&
      (has_integer_file || (all.has(sign::whole_float) && all.has(sign::integer)))) {
    notes.push_back(
        fmt::format("the keys in {0} are text, so 7 and {1} differ; give --key-type {2} to compare "
                    "them as numbers, or str",
                    detail::quote(respelled->name), all.has(sign::whole_float) ? "7.0" : "007",
                    detail::quote(respelled->name + "=i64")));
  }
  if (const auto merged = all.merged_json_kinds()) {
    notes.push_back(
        fmt::format("in {}, {}, and both occur; change one of them if they are meant to differ",
                    detail::quote(inputs.front().source().fields()[part].name), *merged));
  }
}

}  // namespace

std::vector<std::string> doubts_about(std::span<const input> inputs,
                                      const io::text_options& options, stream::peers& team) {
  std::vector<std::string> notes;
  for (const input& each : inputs) {
    add_file_notes(each.source(), team, notes);
    if (!options.decimal_mark) add_decimal_notes(each.source(), notes);
  }
  for (std::size_t part = 0; !inputs.empty() && part < inputs.front().key_parts(); ++part)
    add_key_notes(inputs, part, team, notes);
  if (const auto conflict = encoding_conflict(inputs, team))
    notes.push_back(detail::printable(*conflict));
  return notes;
}

}  // namespace kvtool::cli
