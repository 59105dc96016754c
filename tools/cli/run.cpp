#include "cli/run.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <kvtool/detail/fail.hpp>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "base/key_overflow.hpp"
#include "cli/commands.hpp"
#include "cli/parser.hpp"

namespace kvtool::cli {
namespace {

void prepare_process() {
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit then shows as a failed write.
#if defined(__GLIBC__)
  // Batch after batch takes blocks of the same sizes. Returning them to the system each time would
  // cost a third of a run in page faults.
  constexpr int kept_bytes = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, kept_bytes);
  mallopt(M_TRIM_THRESHOLD, 3 * kept_bytes);
  mallopt(M_ARENA_MAX, 2);
#endif
  // Pipes, unlike files, are all open at once.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

void require_consistent(const arguments& given, command_function command) {
  if (!given.value_files.empty() &&
      given.value_files.size() != given.inputs.size() - given.query_inputs)
    throw usage_error("give --values once for each table, or not at all");
  if (std::ranges::count(given.inputs, "-") + std::ranges::count(given.value_files, "-") > 1)
    throw usage_error("standard input can be read only once");
  if (given.reading.text.skip_missing && !given.value_files.empty())
    throw usage_error("--skip-missing needs keys and values in one file");
  if (given.reading.columns.values.size() > 1 && command != diff)
    throw usage_error("only diff takes several --value; reduce takes several --agg");
  if (given.reading.value_type == dtype::str && command != lookup && command != join &&
      !given.sides && command != reduce)
    throw usage_error("values are numbers here, so --value-type cannot be str");
  if (given.reading.columns.values.size() > 1 && !given.value_files.empty())
    throw usage_error("several --value need keys and values in one file");
  if (!given.plot.empty() && given.plot == given.output)
    throw usage_error("--plot and -o name the same file");
}

int carry_out(std::span<const char* const> words, arguments& given, stream::peers& team) {
  prepare_process();
  const command_function command = parse(words, given, team.is_first());
  if (command == nullptr) return 0;
  if (!team.is_alone() && command != histogram && command != diff && command != reduce)
    throw usage_error(
        "only histogram, diff and reduce run on several ranks; use kvtool for this command");
  require_consistent(given, command);
  // A bad directory shows now, and not after an hour of reading.
  if (!given.limits.temp_directory.empty())
    (void)detail::descriptor::temporary(given.limits.temp_directory);
  session current(given, team);
  try {
    current.attempt(command);
  } catch (const detail::key_overflow& problem) {
    const key_columns& keys = current.keys();
    if (!keys.is_encoded()) throw;
    const column key = keys.type() == dtype::str
                           ? column(std::array{*problem.key})
                           : column(column_view(std::array{std::stol(*problem.key)}));
    detail::fail_result_overflow(keys.describe(key), problem.result);
  }
  return current.finish();
}

/// The exit status and message for the exception being handled. A data error is about `inputs`.
std::pair<int, std::string> current_failure(const std::vector<std::string>& inputs) {
  std::string about;
  for (const std::string& path : inputs)
    about += (path == "-" ? "standard input" : path) + (&path == &inputs.back() ? ": " : ", ");
  try {
    throw;
  } catch (const usage_error& problem) {
    return {2, problem.what()};
  } catch (const io_error& problem) {  // These two name their own file.
    return {1, problem.what()};
  } catch (const format_error& problem) {
    return {1, problem.what()};
  } catch (const device_error& problem) {
    return {1, problem.what()};
  } catch (const out_of_memory& problem) {
    return {1, about + problem.what() + "; give a lower --memory-limit"};
  } catch (const std::bad_alloc&) {
    return {1, about + "out of memory; give a lower --memory-limit"};
  } catch (const std::exception& problem) {
    return {1, about + problem.what()};
  }
}

}  // namespace

int run(std::span<const char* const> words, stream::peers& team) {
  arguments given;
  try {
    const int status = carry_out(words, given, team);
    (void)team.sum(0);  // The last chance to hear of a failure.
    return status;
  } catch (const stream::peer_failed& elsewhere) {
    return elsewhere.exit_status;
  } catch (...) {
    const auto [status, message] = current_failure(given.inputs);
    if (team.announce_failure(status))
      std::fputs(("kvtool: " + detail::printable(message) + "\n").c_str(), stderr);
    return status;
  }
}

int run_alone(std::span<const char* const> words) {
  detail::reserve_standard_descriptors();
  stream::peers alone;
  return run(words, alone);
}

}  // namespace kvtool::cli
