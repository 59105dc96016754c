// The groups of options that several commands share, and the kinds of value they take.
#pragma once

#include <CLI/CLI.hpp>

#include <string>
#include <utility>
#include <vector>

#include "base/text_escape.hpp"
#include "cli/arguments.hpp"

namespace kvtool::cli {

/// An option whose text `parse` turns into a value. `expected` is for the error if it cannot.
template <class Target, class Parse>
CLI::Option* add_parsed(CLI::App& command, const std::string& name, Target& target,
                        const Parse& parse, const std::string& expected, const std::string& help) {
  const auto assign = [&target, name, parse, expected](const std::string& text) {
    const auto value = parse(text);
    if (!value) throw CLI::ValidationError(name, detail::quote(text) + " is not " + expected);
    if constexpr (std::is_assignable_v<Target&, decltype(value)>) {
      target = value;
    } else {
      target = *value;
    }
  };
  return command.add_option_function<std::string>(name, assign, help);
}

/// An option of the input that adds one `item` each time that it is given.
CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<std::string>& target,
                      const std::string& item, const std::string& help);

/// An option that may be given several times. `take` returns false for a text that it cannot use.
CLI::Option* add_repeated(CLI::App& command, const std::string& name,
                          const std::function<bool(const std::string&)>& take,
                          const std::string& expected, const std::string& help);

template <class Choice, class Target>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Target& target,
                        const std::vector<std::pair<std::string, Choice>>& choices,
                        const std::string& help) {
  std::string names;
  for (const auto& choice : choices) names += (names.empty() ? "" : "|") + choice.first;
  const auto parse = [choices](const std::string& text) {
    const auto found = std::ranges::find(choices, text, &std::pair<std::string, Choice>::first);
    return found != choices.end() ? std::optional(found->second) : std::nullopt;
  };
  return add_parsed(command, name, target, parse, "one of " + names, help)->type_name(names);
}

std::optional<any_integer> parse_integer(const std::string& text);
std::optional<double> parse_tolerance(const std::string& text);
/// "LO,HI", both finite and LO below HI.
std::optional<std::pair<double, double>> parse_range(const std::string& text);

std::optional<wanted_result> parse_aggregate(const std::string& text);

void add_top_option(CLI::App& command, arguments& given, const std::string& help);
void add_type_options(CLI::App& command, arguments& given);
void add_input_options(CLI::App& command, arguments& given);
void add_value_options(CLI::App& command, arguments& given);
void add_output_options(CLI::App& command, arguments& given);
void add_plot_option(CLI::App& command, arguments& given);
void add_word_options(CLI::App& command, arguments& given);
void add_memory_options(CLI::App& command, arguments& given);
void add_run_options(CLI::App& command, arguments& given);

}  // namespace kvtool::cli
