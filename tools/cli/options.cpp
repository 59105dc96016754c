#include "cli/options.hpp"

#include "io/file/encoding.hpp"
#include "io/quantity.hpp"

namespace kvtool::cli {
namespace {

using io::file_format;

CLI::Validator from_1_to(int most) { return CLI::Range(1, most).description(""); }

using format_names = std::vector<std::pair<std::string, file_format>>;

format_names named_formats(std::initializer_list<file_format> formats, format_names others = {}) {
  format_names all;
  for (const file_format format : formats) all.emplace_back(io::format_name(format), format);
  std::ranges::move(others, std::back_inserter(all));
  return all;
}

std::optional<char> parse_separator(const std::string& text) {
  if (text == "tab" || text == "\\t") return '\t';
  return text.size() == 1 && text.find_first_of("\"\r\n") == std::string::npos
             ? std::optional(text.front())
             : std::nullopt;
}

void add_text_options(CLI::App& command, io::text_options& text) {
  const option_group add{command, "Text input"};
  auto* no_header = add.flag("--no-header", text.has_header, "The first row is data", false);
  add.plain("--header-line N", text.header_line, "The line of the header; default: found")
      ->check(from_1_to(1 << 20))
      ->excludes(no_header);
  add.parsed("--separator C", text.separator, parse_separator, "one character or 'tab'",
             "Between cells; default: found");
  add.choice<char>("--decimal", text.decimal_mark, {{"point", '.'}, {"comma", ','}},
                   "Default: found");
  add.flag("--no-quotes", text.has_quotes, "Quotes are ordinary characters", false);
  const auto encoding = [](const std::string& name) {
    return name == io::unconverted || io::is_known_encoding(name) ? std::optional(name)
                                                                  : std::nullopt;
  };
  add.parsed("--encoding E", text.encoding, encoding, "'bytes' or a name that 'iconv -l' lists",
             "Convert files that are not UTF-8 from this, such as latin1; 'bytes' keeps them");
  add.flag("--skip-missing", text.skip_missing, "Leave out rows with a bad or missing number");
  add.choice<io::totals_row>("--totals", text.totals,
                             {{"skip", io::totals_row::skip}, {"keep", io::totals_row::keep}},
                             "A first or last row that sums up the others; default: an error");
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
  option_group{command, "Input"}.repeated(
      name + " T", take, "one of " + types,
      "Type of the " + role + ", or as COL=T of one column of text: " + types);
}

}  // namespace

CLI::Option* option_group::repeated(const std::string& usage,
                                    const std::function<bool(const std::string&)>& take,
                                    const std::string& expected, const std::string& help) const {
  const std::string name = usage.substr(0, usage.find(' '));
  const auto take_all = [=](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      if (!take(text))
        throw CLI::ValidationError(name, detail::quote(text) + " is not " + expected);
    }
  };
  return named(command.add_option_function<std::vector<std::string>>(name, take_all, help), usage)
      ->allow_extra_args(false);
}

void add_type_options(CLI::App& command, arguments& given) {
  io::input_options& reading = given.reading;
  add_type_option(command, "--key-type", "keys", reading.key_type, reading.column_types);
  add_type_option(command, "--value-type", "values", reading.value_type, reading.column_types);
}

void add_output_options(CLI::App& command, arguments& given) {
  using enum file_format;
  const option_group add{command, "Output"};
  add.plain("-o,--output FILE", given.output,
            "Output file; its extension picks the format, and .gz or .zst packs it");
  add.choice("--format", given.format,
             named_formats({csv, tsv, json, jsonl, npy, raw, parquet, arrow, table}),
             "Default: a table on a terminal, CSV in a pipe");
  add.plain("--precision N", given.digits, "Significant digits of floats; default: exact")
      ->check(from_1_to(17));
  add.flag("--spreadsheet", given.spreadsheet, "Keep keys such as =1+1 as text in Excel");
  add.flag("--stats", given.stats, "Print what ran, as JSON, on standard error");
}

void add_memory_options(CLI::App& command, arguments& given) {
  const option_group add{command, "Resources"};
  const auto size = [](const std::string& text) {
    const auto bytes = io::parse_quantity(text);
    return bytes >= stream::budget::least_bytes ? bytes : std::nullopt;
  };
  add.parsed("--memory-limit SIZE", given.limits.memory_limit, size,
             "a size of 64K or more, such as 256M or 8G",
             "Working memory; default: half of what is free");
  add.plain("--temp-dir DIR", given.limits.temp_directory,
            "Where to spill; default: $TMPDIR or /tmp");
}

void add_inputs(CLI::App& command, arguments& given, const std::string& name, int count,
                const std::string& help) {
  command
      .add_option(name, given.inputs,
                  help + (count == 2 ? "; - is standard input" : "; - or none is standard input"))
      ->required(count == 2)
      ->expected(count)
      ->type_name("");
  add_type_options(command, given);
  const option_group add{command, "Input"};
  add.plain("--key COL", given.reading.columns.keys,
            "Key column, by name or number from 1; repeat it for a compound key");
  using enum file_format;
  add.choice("--input-format", given.reading.format,
             named_formats({npy, raw, csv, tsv, json, jsonl, lines, parquet, arrow},
                           {{"ndjson", jsonl}, {"txt", lines}, {"text", lines}}),
             "When the name does not tell: npy raw csv tsv json jsonl lines parquet arrow")
      ->type_name("F");
  add_text_options(command, given.reading.text);
  add_output_options(command, given);
  const option_group resource{command, "Resources"};
  resource.choice<backend>(
      "--backend", given.where,
      {{"auto", backend::automatic}, {"cuda", backend::cuda}, {"cpu", backend::cpu}},
      "Default: whichever will finish first");
  resource.plain("--sampling-seed N", given.sampling_seed,
                 "Replay the GPU's samples from --stats; they decide speed, and never a result");
  add_memory_options(command, given);
}

void add_tables(CLI::App& command, arguments& given, const std::string& name, int count,
                const std::string& help) {
  add_inputs(command, given, name, count, help);
  const option_group add{command, "Input"};
  const auto take = [&given](const std::string& column) {
    given.reading.columns.values.push_back({column});
    return true;
  };
  add.repeated("--value COL", take, "", "Value column, by name or number from 1");
  add.plain("--values FILE", given.value_files, "A file of values beside the keys; once per input");
}

void add_word_options(CLI::App& command, arguments& given) {
  const option_group add{command, "Text input"};
  token_options& tokens = given.reading.text.tokens;
  add.flag("--words", tokens.kind, "A key is a word, and not a line", token_kind::words);
  add.plain("--field N", given.reading.text.field,
            "A key is the Nth field of a line, between blanks as in awk")
      ->check(from_1_to(1 << 20))
      ->excludes("--words", "--key", "--value");
  add.flag("--fold-case", tokens.fold_case, "Turn A to Z into a to z");
  add.flag("--strip-punctuation", tokens.strip_punctuation,
           "Drop ASCII punctuation from the ends of each key");
}

void add_result_options(CLI::App& command, arguments& given, const std::string& top_help) {
  const auto svg_path = [](const std::string& path) {
    return io::lower_case(path).ends_with(".svg") ? std::optional(path) : std::nullopt;
  };
  option_group{command, "Output"}.parsed(
      "--plot FILE.svg", given.plot, svg_path, "a name that ends in .svg",
      "Also draw the largest rows as bars, or bins along an axis");
  const option_group add{command};
  const auto rows = [](const std::string& text) {
    return text == "all" ? ~std::size_t{0} : io::parse_quantity(text);
  };
  add.parsed("--top N", given.top, rows, "a number such as 1000, 64K or 2^20, or 'all'",
             top_help + "; 'all' ranks every row");
  add.flag("--sorted", given.sorted, "The keys are in order already; this is checked");
}

}  // namespace kvtool::cli
