// Writes the man page and the bash completion from the command's own grammar, during the build.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <kvtool/version.hpp>

#include <CLI/CLI.hpp>

#include <ranges>

#include "cli/parser.hpp"

namespace {

std::string roff(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped += c == '-'    ? "\\-"
               : c == '\\' ? "\\e"
               : c == '\'' ? "\\(aq"
               : c == '^'  ? "\\(ha"
                           : std::string(1, c);
  return escaped;
}

std::vector<const CLI::App*> commands_of(const CLI::App& app) { return app.get_subcommands({}); }

std::string manual_section(const CLI::App& command) {
  std::string heading = command.get_name();
  std::string entries;
  for (const CLI::Option* option : command.get_options()) {
    if (option == command.get_help_ptr()) continue;
    if (option->get_positional()) heading += " " + option->get_name();
    const std::string argument =
        option->get_expected_min() == 0 ? "" : " " + option->get_type_name();
    entries += fmt::format(".TP\n\\fB{}\\fI{}\\fR\n{}\n", roff(option->get_name(false, true)),
                           roff(argument), roff(option->get_description()));
  }
  return fmt::format(".SS kvtool {}\n{}.\n{}.PP\n.EX\n{}\n.EE\n", heading,
                     roff(command.get_description()), entries, roff(command.get_footer()));
}

std::string manual(const CLI::App& app) {
  std::string page = fmt::format(R"(.TH KVTOOL 1 "" "kvtool {}"
.SH NAME
kvtool \- count, expand, subtract, reduce, look up and join keys
.SH SYNOPSIS
.B kvtool
.I COMMAND
.RI [ OPTION ...]
.IR FILE ...
.SH DESCRIPTION
{}
It reads and writes .npy, raw, CSV, TSV, JSON and JSON Lines files of any size, also packed with gzip or zstd, and reads words and lines of text.
Rows come out in key order. An output file appears whole or not at all.
.SH COMMANDS
)",
                                 kvtool::version, app.get_description());
  for (const CLI::App* command : commands_of(app)) page += manual_section(*command);
  return page + R"(.SH ENVIRONMENT
.TP
.B OMP_NUM_THREADS
The most threads to use.
.TP
.B CUDA_VISIBLE_DEVICES
Which GPU to use.
.TP
.B TMPDIR
Where to spill, without \-\-temp\-dir.
.SH EXIT STATUS
0 on success, 1 for bad data or I/O, 2 for bad usage, and 3 if diff \-\-exit\-code finds a difference.
.SH SEE ALSO
.BR sort (1),
.BR uniq (1),
and the manual in share/doc/kvtool.
)";
}

/// The words that an option takes: those of its type name, or those after the colon in its help.
std::string choices_of(const CLI::Option& option) {
  std::string words = option.get_type_name();
  if (words == "T" || words == "F" || words == "SHAPE")
    words = option.get_description().substr(option.get_description().find(':') + 1);
  else if (words == "OP:COL")
    words = fmt::format("{}", fmt::join(std::views::keys(kvtool::cli::reduction_names()), " "));
  else if (words == "E")
    words = "bytes latin1";
  else if (words.find('|') == std::string::npos)
    return {};
  std::ranges::replace(words, '|', ' ');
  return words;
}

std::string completion(const CLI::App& app) {
  std::string names;
  std::string flags;
  std::string values;
  for (const CLI::App* command : commands_of(app)) {
    names += command->get_name() + " ";
    flags += "      " + command->get_name() + ") words='";
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames()) flags += "--" + name + " ";
      if (const std::string choices = choices_of(*option); !choices.empty())
        values += fmt::format("      '{} {}') words='{}' ;;\n", command->get_name(),
                              option->get_name(), choices);
    }
    flags += "' ;;\n";
  }
  return fmt::format(
      R"(# Bash completion for kvtool. Where it offers nothing, bash completes file names.
_kvtool() {{
  local words=
  if ((COMP_CWORD == 1)); then
    words='{}--help --version'
  elif [[ $2 == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  else
    case "${{COMP_WORDS[1]}} $3" in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _kvtool kvtool kvtool-mpi
)",
      names, flags, values);
}

void save(const std::string& path, const std::string& text) {
  kvtool::io::output_file file(path);
  file.write(text);
  file.commit();
}

}  // namespace

int main() try {
  CLI::App app;
  kvtool::cli::arguments unused;
  kvtool::cli::describe_commands(app, unused);
  save("kvtool.1", manual(app));
  save("kvtool.bash", completion(app));
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
