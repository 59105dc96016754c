// The commands, their own options and their help.
#include "cli/parser.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <kvtool/version.hpp>

#include <cmath>
#include <numeric>

#include "cli/commands.hpp"
#include "cli/options.hpp"
#include "io/parse_whole.hpp"
#include "io/quantity.hpp"

namespace kvtool::cli {
namespace {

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

std::optional<any_integer> parse_integer(const std::string& text) {
  if (text.starts_with('-')) return io::parse_whole<std::int64_t>(text);
  return io::parse_whole<std::uint64_t>(text);
}

std::optional<double> parse_tolerance(const std::string& text) {
  const auto number = io::parse_whole<double>(text);
  return number >= 0.0 ? number : std::nullopt;
}

/// "LO,HI", both finite and LO below HI.
std::optional<std::pair<double, double>> parse_range(const std::string& text) {
  const std::size_t comma = text.find(',');
  const double low = io::parse_whole<double>(text.substr(0, comma)).value_or(NAN);
  const double high = io::parse_whole<double>(text.substr(comma + 1)).value_or(NAN);
  return low < high && std::isfinite(high - low) ? std::optional(std::pair(low, high))
                                                 : std::nullopt;
}

template <class Target>
CLI::Option* add_quantity(CLI::App& command, const std::string& name, Target& target,
                          const std::string& help) {
  return option_group{command}.parsed(name + " N", target, io::parse_quantity,
                                      "a number such as 1000, 64K or 2^20", help);
}

constexpr int one_or_more = -1;

void add_b_column(CLI::App& command, const std::string& role, std::vector<std::string>& columns) {
  option_group{command, "Input"}.plain(
      "--b-" + role + " COL", columns,
      "B's " + role + " column, where its name is not A's; it repeats");
}

void describe_histogram(CLI::App& command, arguments& given) {
  command.description("Count each key");
  command.footer(
      "Examples:\n"
      "  kvtool histogram --words book.txt --top 20\n"
      "  kvtool histogram flights.csv --key origin --plot origins.svg\n"
      "  kvtool histogram access.log.gz --field 9 --percent\n"
      "  kvtool histogram ids.bin --key-type u32 -o counts.npy\n"
      "  kvtool histogram image.bin --key-type u8 --dense --bins 256\n"
      "  kvtool histogram prices.npy --bins 20 --range 0,99.5 --drop-outside");
  add_tables(command, given, "FILE", one_or_more, "Files of keys; with bins, values are weights");
  add_word_options(command, given);
  const option_group add{command};
  add.flag("--dense", given.dense, "One row per integer, zeros included");
  add.parsed("--min K", given.bins.min, parse_integer, "a 64-bit integer",
             "The first bin's key; default 0")
      ->needs("--dense");
  add_quantity(command, "--bins", given.bins.bins,
               "Number of bins; default: up to the largest key");
  add.parsed("--range LO,HI", given.range, parse_range, "two numbers LO,HI with LO below HI",
             "Bins of equal width; the last includes HI")
      ->needs("--bins")
      ->excludes("--min");
  add.flag("--drop-outside", given.bins.drop_outside, "Ignore keys that have no bin");
  add.flag("--percent", given.percent, "Add each key's share of all rows");
  add_result_options(command, given, "Only the N most frequent keys, by count");
  for (const char* name : {"--top", "--sorted"})
    command.get_option(name)->excludes("--dense", "--range");
}

void describe_expand(CLI::App& command, arguments& given) {
  command.description("Repeat each key as often as its count says");
  command.footer(
      "Examples:\n"
      "  kvtool expand counts.npy -o ids.npy\n"
      "  kvtool expand keys.bin --key-type u32 --values counts.bin --value-type i64");
  add_tables(command, given, "TABLE", 1, "Keys and counts");
  command.add_flag("--with-counts", given.with_counts, "Give each row its count too");
}

void describe_diff(CLI::App& command, arguments& given) {
  command.description("Subtract two tables by key, or compare two lists of keys: A minus B");
  command.footer(
      "Examples:\n"
      "  kvtool diff today.npy yesterday.npy\n"
      "  kvtool diff new.csv old.csv --key \"Country Code\" --key Year --value Value\n"
      "  kvtool diff new.csv old.csv --key id --value price --value name --sides --changed\n"
      "  kvtool diff new-ids.txt old-ids.txt --changed --exit-code\n"
      "  kvtool diff a.bin b.bin --key-type u32 --value-type f64 --join inner -o delta.csv");
  add_tables(command, given, "TABLES", 2, "A and B");
  const option_group add{command};
  add.choice<join_kind>(
      "--join", given.join,
      {{"outer", join_kind::outer}, {"inner", join_kind::inner}, {"left", join_kind::left}},
      "Keep the keys of either side (default), of both, or of A");
  add.flag("--changed", given.changed, "Leave out the keys whose values are the same");
  add.parsed("--tolerance X", given.tolerance, parse_tolerance, "a number that is not negative",
             "Differences up to this in magnitude are no change");
  add.flag("--exit-code", given.exit_code, "Exit with status 3 if anything differs");
  add_b_column(command, "key", given.b_columns.keys);
  add_b_column(command, "value", given.b_columns.values);
  command.get_option("--value")->description(
      "Value column, by name or number from 1; repeat it for several");
  add.flag(
      "--sides", given.sides,
      "Add both sides' values, which may be text, and a status: added, removed, changed or same");
  add_result_options(command, given,
                     "Only the N rows whose first difference is largest in magnitude");
}

void describe_reduce(CLI::App& command, arguments& given) {
  command.description("Combine the values of each key");
  command.footer(
      "Examples:\n"
      "  kvtool reduce sales.npy --op mean\n"
      "  kvtool reduce sales.csv --key shop --agg sum:amount --agg median:amount --agg count --top "
      "10\n"
      "  kvtool reduce monday-counts.npy tuesday-counts.npy -o all-counts.npy");
  add_tables(command, given, "TABLES", one_or_more, "Keys and values");
  const option_group add{command};
  auto* op = add.choice("--op", given.op, reduction_names(), "Default: sum");
  const auto take = [&given](const std::string& text) {
    const auto result = parse_aggregate(text);
    if (result) given.results.push_back(*result);
    return result.has_value();
  };
  add.repeated(
         "--agg OP:COL", take,
         "'count' or OP:COLUMN, with OP one of " + op->get_type_name() + " or from p0 to p100",
         "One result, by an operation of --op or a percentile such as p95, or 'count' alone; "
         "repeat "
         "it for several")
      ->excludes("--op", "--value", "--values");
  add_result_options(command, given, "Only the N rows whose first result is greatest");
}

void describe_lookup(CLI::App& command, arguments& given) {
  command.description(
      "Find each query's value, a number or text, in a table; a key's first row counts");
  command.footer(
      "Examples:\n"
      "  kvtool lookup prices.npy ids.npy\n"
      "  kvtool lookup prices.npy orders.npy --query-key id --default nan -o found.npy");
  add_tables(command, given, "FILES", 2, "TABLE and QUERIES");
  option_group{command}.parsed(
      "--default V", given.fallback, [](const std::string& text) { return std::optional(text); },
      "", "The value of a key that is not found; without it, a 'found' column is added");
  option_group{command, "Input"}.plain(
      "--query-key COL", given.query_keys,
      "The key column of QUERIES; default: its only one, or that of --key");
  command.callback([&given] { given.query_inputs = 1; });
}

void describe_join(CLI::App& command, arguments& given) {
  command.description(
      "Pair the rows of two tables that have equal keys, in the order of A and then B");
  command.footer(
      "Examples:\n"
      "  kvtool join orders.csv customers.csv --key customer --b-key id --join left\n"
      "  kvtool join events.jsonl banned.csv --key user --join anti -o allowed.jsonl");
  add_inputs(command, given, "TABLES", 2, "A, and B, which is best the smaller");
  add_b_column(command, "key", given.b_columns.keys);
  using stream::pairing;
  option_group{command}.choice<pairing>(
      "--join", given.pairs,
      {{"inner", pairing::inner},
       {"left", pairing::left},
       {"outer", pairing::outer},
       {"semi", pairing::semi},
       {"anti", pairing::anti}},
      "Only pairs (default); also A's other rows; also B's; only A's rows with a "
      "partner; or without");
}

void describe_generate(CLI::App& command, arguments& given) {
  command.description("Make seeded test data: keys, or a table with --value-type");
  std::vector<std::pair<std::string, data::shape>> shapes;
  std::string footer = "Shapes:\n";
  std::string names;
  for (const data::shape_info& shape : data::shapes) {
    names += " " + shapes.emplace_back(shape.name, shape.id).first;
    footer += fmt::format("  {:<15}{}\n", shape.name, shape.meaning);
  }
  command.footer(footer +
                 "\nExamples:\n"
                 "  kvtool generate --shape zipf --rows 10M --distinct 1M -o ids.npy\n"
                 "  kvtool generate --shape unique --rows 1000 --value-type f64 -o table.npy");
  const option_group add{command};
  add.choice("--shape", given.recipe.form, shapes, "Uniform, unless it is one of:" + names)
      ->type_name("SHAPE");
  add_quantity(command, "--rows", given.recipe.rows, "Default: 1000000");
  const auto above_zero = [](const std::string& text) {
    return io::parse_quantity(text) == 0U ? std::nullopt : io::parse_quantity(text);
  };
  add.parsed("--distinct N", given.recipe.distinct, above_zero, "a number above 0",
             "The most different keys; default 1024");
  add_quantity(command, "--seed", given.recipe.seed, "Default: 1");
  add_quantity(command, "--max-value", given.largest_value,
               "Values are uniform from 0 to this; default 100");
  add_type_options(command, given);
  add_output_options(command, given);
  add_memory_options(command, given);
}

void describe_show(CLI::App& command, arguments& given) {
  command.description("Print a file, or convert it to another format");
  command.footer(
      "Examples:\n"
      "  kvtool show counts.npy\n"
      "  kvtool show table.bin --key-type u32 --value-type f64 -o table.json");
  add_tables(command, given, "FILE", 1, "Keys or a table");
}

struct command_entry {
  const char* name;
  void (*describe)(CLI::App&, arguments&);
  command_function run;
};

constexpr std::array entries{
    command_entry{"histogram", describe_histogram, histogram},
    command_entry{"expand", describe_expand, expand},
    command_entry{"diff", describe_diff, diff},
    command_entry{"reduce", describe_reduce, reduce},
    command_entry{"lookup", describe_lookup, lookup},
    command_entry{"join", describe_join, join},
    command_entry{"generate", describe_generate, generate},
    command_entry{"show", describe_show, show},
};

/// The fewest letters to add, drop or change.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i)
      diagonal = std::exchange(
          row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == b[i - 1] ? 0 : 1)}));
  }
  return row.back();
}

void require_known_command(const CLI::App& app, const std::string& word) {
  if (word.starts_with('-')) return;
  std::string advice = "see 'kvtool --help'";
  for (const CLI::App* command : app.get_subcommands({})) {
    const std::string& name = command->get_name();
    if (name == word) return;
    if ((!word.empty() && name.starts_with(word)) ||
        edit_distance(io::lower_case(word), name) <= (name.size() > 4 ? 2 : 1))
      advice = "did you mean '" + name + "'?";
  }
  throw usage_error("there is no command " + detail::quote(word) + "; " + advice);
}

}  // namespace

void describe_commands(CLI::App& app, arguments& given) {
  app.name("kvtool");
  app.description("Exact, ordered key-value analytics on the GPU or the CPU.");
  app.footer(
      "Run 'kvtool COMMAND --help' for its options.\n\n"
      "Example:\n"
      "  kvtool generate --shape zipf --distinct 20 -o ids.npy\n"
      "  kvtool histogram ids.npy");
  app.set_version_flag("--version", std::string("kvtool ") + version);
  app.require_subcommand(0, 1);
  for (const command_entry& entry : entries) entry.describe(*app.add_subcommand(entry.name), given);
  app.add_subcommand("info", "Print the version, the backends and the GPU")
      ->footer("Example:\n  kvtool info");
}

command_function parse(std::span<const char* const> words, arguments& given, bool prints) {
  CLI::App app;
  describe_commands(app, given);
  const auto hint = [&] {
    const auto chosen = app.get_subcommands();
    return "; see 'kvtool " + (chosen.empty() ? "" : chosen.front()->get_name() + " ") + "--help'";
  };
  if (words.size() > 1) require_known_command(app, words[1]);
  try {
    app.parse(static_cast<int>(words.size()), words.data());
  } catch (const CLI::Success& request) {
    if (prints) app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& problem) {
    throw usage_error(problem.what() + hint());
  }
  for (const command_entry& entry : entries) {
    if (!app.got_subcommand(entry.name)) continue;
    if (given.inputs.empty() && entry.run != generate) {
      if (isatty(STDIN_FILENO) != 0) throw usage_error("name a file, or pipe one in" + hint());
      given.inputs = {"-"};
    }
    return entry.run;
  }
  if (!app.got_subcommand("info")) throw usage_error("a command is needed" + hint());
  if (prints) info();
  return nullptr;
}

}  // namespace kvtool::cli
