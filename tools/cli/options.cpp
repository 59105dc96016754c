#include "cli/options.hpp"

#include <cmath>

#include "io/file/encoding.hpp"
#include "io/parse_whole.hpp"
#include "io/quantity.hpp"
#include "stream/budget.hpp"

namespace kvtool::cli {
namespace {

using io::file_format;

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
  command.add_option("--header-line", text.header_line, "The line of the header; default: found")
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
  command
      .add_flag_callback(
          "--no-quotes", [&text] { text.has_quotes = false; }, "Quotes are ordinary characters")
      ->group(group);
  const auto encoding = [](const std::string& name) {
    return name == io::unconverted || io::is_known_encoding(name) ? std::optional(name)
                                                                  : std::nullopt;
  };
  add_parsed(command, "--encoding", text.encoding, encoding,
             "'bytes' or a name that 'iconv -l' lists",
             "Convert files that are not UTF-8 from this, such as latin1; 'bytes' keeps them")
      ->type_name("E")
      ->group(group);
  command
      .add_flag("--skip-missing", text.skip_missing, "Leave out rows with a bad or missing number")
      ->group(group);
  add_choice<io::totals_row>(command, "--totals", text.totals,
                             {{"skip", io::totals_row::skip}, {"keep", io::totals_row::keep}},
                             "A first or last row that sums up the others; default: an error")
      ->group(group);
}

/// "T" for all the columns of a role, or "COL=T" for one.
void add_type_option(CLI::App& command, const std::string& name, const std::string& role,
                     std::optional<dtype>& for_all, std::vector<io::column_type>& for_one) {
  const std::string types = "i8 i16 i32 i64 u8 u16 u32 u64 f16 f32 f64 str";
  const auto take = [&for_all, &for_one](const std::string& text) {
    const std::size_t equals = text.rfind('=');
    const auto type = parse_dtype(text.substr(equals + 1));
    if (!type || type == dtype::boolean || type == dtype::bf16) return false;
    if (equals == std::string::npos) {
      for_all = type;
    } else {
      for_one.push_back({text.substr(0, equals), *type});
    }
    return true;
  };
  add_repeated(command, name, take, "one of " + types,
               "Type of the " + role + ", or as COL=T of one column of text: " + types)
      ->type_name("T")
      ->group("Input");
}

}  // namespace

CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<std::string>& target,
                      const std::string& item, const std::string& help) {
  return command.add_option(name, target, help)
      ->allow_extra_args(false)
      ->type_name(item)
      ->group("Input");
}

CLI::Option* add_repeated(CLI::App& command, const std::string& name,
                          const std::function<bool(const std::string&)>& take,
                          const std::string& expected, const std::string& help) {
  const auto take_all = [=](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      if (!take(text))
        throw CLI::ValidationError(name, detail::quote(text) + " is not " + expected);
    }
  };
  return command.add_option_function<std::vector<std::string>>(name, take_all, help)
      ->allow_extra_args(false);
}

std::optional<wanted_result> parse_aggregate(const std::string& text) {
  const std::size_t colon = std::min(text.find(':'), text.size());
  wanted_result result{reduce_op::median, text.substr(std::min(colon + 1, text.size())),
                       text.substr(0, colon)};
  if (result.column.empty() && text != "count") return std::nullopt;
  for (const auto& [name, op] : reduction_names()) {
    result.op = op;
    if (name == result.name) return result;
  }
  // The exponent has the share rounded once.
  const auto share = result.name.starts_with('p')
                         ? io::parse_whole<double>(result.name.substr(1) + "e-2")
                         : std::nullopt;
  if (!share || *share < 0 || *share > 1) return std::nullopt;
  return wanted_result{reduce_op::median, result.column, result.name, *share};
}

void add_top_option(CLI::App& command, arguments& given, const std::string& help) {
  const auto rows = [](const std::string& text) {
    return text == "all" ? ~std::size_t{0} : io::parse_quantity(text);
  };
  add_parsed(command, "--top", given.top, rows, "a number such as 1000, 64K or 2^20, or 'all'",
             help + "; 'all' ranks every row")
      ->type_name("N");
}

std::optional<any_integer> parse_integer(const std::string& text) {
  if (text.starts_with('-')) return io::parse_whole<std::int64_t>(text);
  return io::parse_whole<std::uint64_t>(text);
}

std::optional<double> parse_tolerance(const std::string& text) {
  const auto number = io::parse_whole<double>(text);
  return number >= 0.0 ? number : std::nullopt;
}

std::optional<std::pair<double, double>> parse_range(const std::string& text) {
  const std::size_t comma = text.find(',');
  const double low = io::parse_whole<double>(text.substr(0, comma)).value_or(NAN);
  const double high = io::parse_whole<double>(text.substr(comma + 1)).value_or(NAN);
  return low < high && std::isfinite(high - low) ? std::optional(std::pair(low, high))
                                                 : std::nullopt;
}

void add_type_options(CLI::App& command, arguments& given) {
  io::input_options& reading = given.reading;
  add_type_option(command, "--key-type", "keys", reading.key_type, reading.column_types);
  add_type_option(command, "--value-type", "values", reading.value_type, reading.column_types);
}

void add_input_options(CLI::App& command, arguments& given) {
  add_type_options(command, given);
  add_list(command, "--key", given.reading.columns.keys, "COL",
           "Key column, by name or number from 1; repeat it for a compound key");
  add_choice<file_format>(
      command, "--input-format", given.reading.format,
      {{"npy", file_format::npy},
       {"raw", file_format::raw},
       {"csv", file_format::csv},
       {"tsv", file_format::tsv},
       {"json", file_format::json},
       {"jsonl", file_format::jsonl},
       {"ndjson", file_format::jsonl},
       {"lines", file_format::lines},
       {"txt", file_format::lines},
       {"text", file_format::lines},
       {"parquet", file_format::parquet},
       {"arrow", file_format::arrow}},
      "When the name does not tell: npy raw csv tsv json jsonl lines parquet arrow")
      ->type_name("F")
      ->group("Input");
  add_text_options(command, given.reading.text);
}

void add_value_options(CLI::App& command, arguments& given) {
  const auto take = [&given](const std::string& name) {
    given.reading.columns.values.push_back({name});
    return true;
  };
  add_repeated(command, "--value", take, "", "Value column, by name or number from 1")
      ->type_name("COL")
      ->group("Input");
  add_list(command, "--values", given.value_files, "FILE",
           "A file of values beside the keys; once per input");
}

void add_output_options(CLI::App& command, arguments& given) {
  command
      .add_option("-o,--output", given.output,
                  "Output file; its extension picks the format, and .gz or .zst packs it")
      ->type_name("FILE")
      ->group("Output");
  add_choice<file_format>(command, "--format", given.format,
                          {{"csv", file_format::csv},
                           {"tsv", file_format::tsv},
                           {"json", file_format::json},
                           {"jsonl", file_format::jsonl},
                           {"npy", file_format::npy},
                           {"raw", file_format::raw},
                           {"parquet", file_format::parquet},
                           {"arrow", file_format::arrow},
                           {"table", file_format::table}},
                          "Default: a table on a terminal, CSV in a pipe")
      ->group("Output");
  command.add_option("--precision", given.digits, "Significant digits of floats; default: exact")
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
             "Also draw the largest rows as bars, or bins along an axis")
      ->type_name("FILE.svg")
      ->group("Output");
}

void add_word_options(CLI::App& command, arguments& given) {
  token_options& tokens = given.reading.text.tokens;
  const std::string group = "Text input";
  auto* words = command
                    .add_flag_callback(
                        "--words", [&tokens] { tokens.kind = token_kind::words; },
                        "A key is a word, and not a line")
                    ->group(group);
  command
      .add_option("--field", given.reading.text.field,
                  "A key is the Nth field of a line, between blanks as in awk")
      ->check(CLI::Range(1, 1 << 20).description(""))
      ->type_name("N")
      ->excludes(words)
      ->excludes("--key")
      ->excludes("--value")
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
  command
      .add_option("--sampling-seed", given.sampling_seed,
                  "Replay the GPU's samples from --stats; they decide speed, and never a result")
      ->type_name("N")
      ->group("Resources");
  add_memory_options(command, given);
}

}  // namespace kvtool::cli
