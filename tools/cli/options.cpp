#include "cli/options.hpp"

#include <charconv>
#include <cmath>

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
  add_parsed(command, "--key-type", given.reading.key_type, parse_dtype, "one of " + types,
             "Type of the keys: " + types)
      ->type_name("T")
      ->group("Input");
  add_parsed(command, "--value-type", given.reading.value_type, parse_dtype, "one of " + types,
             "Type of the values")
      ->type_name("T")
      ->group("Input");
}

void add_input_options(CLI::App& command, arguments& given) {
  add_type_options(command, given);
  command.add_option("--key", given.reading.columns.keys, "Key column, by name or number from 1")
      ->allow_extra_args(false)
      ->type_name("COL")
      ->group("Input");
  add_choice<file_format>(command, "--input-format", given.reading.format,
                          {{"npy", file_format::npy}, {"raw", file_format::raw}},
                          "When the name does not tell")
      ->group("Input");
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
  command.add_flag("--stats", given.stats, "Print what ran, as JSON, on standard error")
      ->group("Output");
}

void add_run_options(CLI::App& command, arguments& given) {
  add_choice<backend>(
      command, "--backend", given.where,
      {{"auto", backend::automatic}, {"cuda", backend::cuda}, {"cpu", backend::cpu}},
      "Default: whichever will finish first")
      ->group("Resources");
}

}  // namespace kvtool::cli
