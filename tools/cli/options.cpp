#include "cli/options.hpp"

#include <charconv>
#include <cmath>

#include "io/quantity.hpp"
#include "stream/budget.hpp"

namespace kvtool::cli {
namespace {

using io::file_format;

template <class Integer>
std::optional<any_integer> parse_as(const std::string& text) {
  Integer value = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  return status == std::errc() && end == text.data() + text.size()
             ? std::optional<any_integer>(value)
             : std::nullopt;
}

std::optional<char> parse_separator(const std::string& text) {
  if (text == "tab" || text == "\\t") return '\t';
  return text.size() == 1 && text.find_first_of("\"\r\n") == std::string::npos
             ? std::optional(text.front())
             : std::nullopt;
}

void add_text_options(CLI::App& command, io::text_options& text) {
  const std::string group = "Text input";
  auto* no_header =
      command
          .add_flag_callback(
              "--no-header", [&text] { text.has_header = false; }, "The first row is data")
          ->group(group);
  command
      .add_option_function<std::size_t>(
          "--header-line", [&text](std::size_t line) { text.header_line = line; },
          "The line of the header; default: found")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->type_name("N")
      ->excludes(no_header)
      ->group(group);
  add_parsed(command, "--separator", text.separator, parse_separator, "one character or 'tab'",
             "Between cells; default: found")
      ->type_name("C")
      ->group(group);
  add_choice<char>(command, "--decimal", text.decimal_mark, {{"point", '.'}, {"comma", ','}},
                   "Default: found")
      ->group(group);
  add_choice<io::text_encoding>(
      command, "--encoding", text.encoding,
      {{"bytes", io::text_encoding::bytes}, {"latin1", io::text_encoding::latin1}},
      "Keep a file that is not UTF-8 as it is, or convert it")
      ->group(group);
  command
      .add_flag("--skip-missing", text.skip_missing, "Leave out rows with a bad or missing number")
      ->group(group);
}

}  // namespace

std::optional<any_integer> parse_integer(const std::string& text) {
  return text.starts_with('-') ? parse_as<std::int64_t>(text) : parse_as<std::uint64_t>(text);
}

std::optional<std::pair<double, double>> parse_range(const std::string& text) {
  std::pair<double, double> range{NAN, NAN};
  const char* end = text.data() + text.size();
  const char* comma = std::from_chars(text.data(), end, range.first).ptr;
  if (comma == end || *comma != ',' || std::from_chars(comma + 1, end, range.second).ptr != end)
    return std::nullopt;
  return range.first < range.second && std::isfinite(range.second - range.first)
             ? std::optional(range)
             : std::nullopt;
}

void add_type_options(CLI::App& command, arguments& given) {
  const std::string types = "i8 i16 i32 i64 u8 u16 u32 u64 f32 f64";
  add_parsed(command, "--key-type", given.reading.key_type, parse_dtype, "one of " + types + " str",
             "Type of the keys: " + types + " str")
      ->type_name("T")
      ->group("Input");
  add_parsed(command, "--value-type", given.reading.value_type, parse_dtype, "one of " + types,
             "Type of the values: " + types)
      ->type_name("T")
      ->group("Input");
}

void add_input_options(CLI::App& command, arguments& given) {
  add_type_options(command, given);
  command
      .add_option("--key", given.reading.columns.keys,
                  "Key column, by name or number from 1; repeat it for a compound key")
      ->allow_extra_args(false)
      ->type_name("COL")
      ->group("Input");
  add_choice<file_format>(command, "--input-format", given.reading.format,
                          {{"npy", file_format::npy},
                           {"raw", file_format::raw},
                           {"csv", file_format::csv},
                           {"tsv", file_format::tsv},
                           {"json", file_format::json},
                           {"lines", file_format::lines},
                           {"txt", file_format::lines},
                           {"text", file_format::lines}},
                          "When the name does not tell: npy raw csv tsv json lines")
      ->type_name("F")
      ->group("Input");
  add_text_options(command, given.reading.text);
}

void add_value_options(CLI::App& command, arguments& given) {
  command
      .add_option("--value", given.reading.columns.value, "Value column, by name or number from 1")
      ->type_name("COL")
      ->group("Input");
  command
      .add_option("--values", given.value_files, "A file of values beside the keys; once per input")
      ->allow_extra_args(false)
      ->type_name("FILE")
      ->group("Input");
}

void add_output_options(CLI::App& command, arguments& given) {
  command.add_option("-o,--output", given.output, "Output file; its extension picks the format")
      ->type_name("FILE")
      ->group("Output");
  add_choice<file_format>(command, "--format", given.format,
                          {{"csv", file_format::csv},
                           {"tsv", file_format::tsv},
                           {"json", file_format::json},
                           {"npy", file_format::npy},
                           {"raw", file_format::raw},
                           {"table", file_format::table}},
                          "Default: a table on a terminal, CSV in a pipe")
      ->group("Output");
  command
      .add_option_function<int>(
          "--precision", [&given](int digits) { given.digits = digits; },
          "Significant digits of floats; default: exact")
      ->check(CLI::Range(1, 17).description(""))
      ->type_name("N")
      ->group("Output");
  command.add_flag("--spreadsheet", given.spreadsheet, "Keep keys such as =1+1 as text in Excel")
      ->group("Output");
  command.add_flag("--stats", given.stats, "Print what ran, as JSON, on standard error")
      ->group("Output");
}

void add_plot_option(CLI::App& command, arguments& given) {
  const auto svg_path = [](const std::string& path) {
    return io::lower_case(path).ends_with(".svg") ? std::optional(path) : std::nullopt;
  };
  add_parsed(command, "--plot", given.plot, svg_path, "a name that ends in .svg",
             "Also draw the largest rows as bars")
      ->type_name("FILE.svg")
      ->group("Output");
}

void add_word_options(CLI::App& command, arguments& given) {
  token_options& tokens = given.reading.text.tokens;
  const std::string group = "Text input";
  command
      .add_flag_callback(
          "--words", [&tokens] { tokens.kind = token_kind::words; },
          "A key is a word, and not a line")
      ->group(group);
  command.add_flag("--fold-case", tokens.fold_case, "Turn A to Z into a to z")->group(group);
  command
      .add_flag("--strip-punctuation", tokens.strip_punctuation,
                "Drop ASCII punctuation from the ends of each key")
      ->group(group);
}

void add_memory_options(CLI::App& command, arguments& given) {
  const auto size = [](const std::string& text) {
    const auto bytes = io::parse_quantity(text);
    return bytes >= stream::budget::least_bytes ? bytes : std::nullopt;
  };
  add_parsed(command, "--memory-limit", given.limits.memory_limit, size,
             "a size of 64K or more, such as 256M or 8G",
             "Working memory; default: half of what is free")
      ->type_name("SIZE")
      ->group("Resources");
  command
      .add_option("--temp-dir", given.limits.temp_directory,
                  "Where to spill; default: $TMPDIR or /tmp")
      ->type_name("DIR")
      ->group("Resources");
}

void add_run_options(CLI::App& command, arguments& given) {
  add_choice<backend>(
      command, "--backend", given.where,
      {{"auto", backend::automatic}, {"cuda", backend::cuda}, {"cpu", backend::cpu}},
      "Default: whichever will finish first")
      ->group("Resources");
  add_memory_options(command, given);
}

}  // namespace kvtool::cli
