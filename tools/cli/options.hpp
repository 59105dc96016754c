// How options are declared, and the groups of them that several commands share.
#pragma once

#include <CLI/CLI.hpp>

#include <string>
#include <utility>
#include <vector>

#include "cli/arguments.hpp"

namespace kvtool::cli {

/// The options under one heading of a command's help. Where one takes a value, its `usage` is its
/// name, a space, and what the help calls that.
struct option_group {
  template <class Target>
  CLI::Option* plain(const std::string& usage, Target& target, const std::string& help) const {
    return named(command.add_option(usage.substr(0, usage.find(' ')), target, help), usage)
        ->allow_extra_args(false);
  }

  /// It may be given several times. `take` returns false for a text that is not as `expected`.
  CLI::Option* repeated(const std::string& usage,
                        const std::function<bool(const std::string&)>& take,
                        const std::string& expected, const std::string& help) const;

  /// `parse` gives an optional value.
  template <class Target, class Parse>
  CLI::Option* parsed(const std::string& usage, Target& target, const Parse& parse,
                      const std::string& expected, const std::string& help) const {
    const auto assign = [&target, parse](const std::string& text) {
      const auto value = parse(text);
      if constexpr (std::is_assignable_v<Target&, decltype(value)>) {
        target = value;
      } else if (value) {
        target = *value;
      }
      return value.has_value();
    };
    return repeated(usage, assign, expected, help)->expected(1);
  }

  template <class Choice, class Target>
  CLI::Option* choice(const std::string& name, Target& target,
                      const std::vector<std::pair<std::string, Choice>>& choices,
                      const std::string& help) const {
    std::string names;
    for (const auto& each : choices) names += (names.empty() ? "" : "|") + each.first;
    const auto parse = [choices](const std::string& text) {
      const auto found = std::ranges::find(choices, text, &std::pair<std::string, Choice>::first);
      return found != choices.end() ? std::optional(found->second) : std::nullopt;
    };
    return parsed(name + " " + names, target, parse, "one of " + names, help);
  }

  template <class Target>
  CLI::Option* flag(const std::string& name, Target& target, const std::string& help,
                    Target value = true) const {
    return command.add_flag_callback(
                      name, [&target, value] { target = value; }, help)
        ->group(heading);
  }

  CLI::Option* named(CLI::Option* option, const std::string& usage) const {
    return option->type_name(usage.substr(usage.find(' ') + 1))->group(heading);
  }

  CLI::App& command;
  std::string heading = "Options";
};

void add_type_options(CLI::App& command, arguments& given);
void add_output_options(CLI::App& command, arguments& given);
void add_memory_options(CLI::App& command, arguments& given);
/// The files, `count` of them or one or more if it is -1, and the options of any command that
/// reads.
void add_inputs(CLI::App& command, arguments& given, const std::string& name, int count,
                const std::string& help);
/// The same with the options for their values.
void add_tables(CLI::App& command, arguments& given, const std::string& name, int count,
                const std::string& help);
void add_word_options(CLI::App& command, arguments& given);
/// --plot, --top and --sorted.
void add_result_options(CLI::App& command, arguments& given, const std::string& top_help);

}  // namespace kvtool::cli
