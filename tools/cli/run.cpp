#include "cli/run.hpp"

#include <sys/resource.h>
#include <kvtool/detail/fail.hpp>

#include <csignal>

#include "cli/commands.hpp"
#include "core/key_overflow.hpp"

namespace kvtool::cli {
namespace {

void prepare_process() {
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit then shows as a failed write.
  // All inputs are open at once.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

[[noreturn]] void fail_with_parts(const detail::key_overflow& problem, const key_columns& keys) {
  std::string shown;
  for (const column& part : keys.unpack(column(std::vector{*problem.key})))
    shown += (shown.empty() ? "(" : ", ") + detail::describe(part, 0);
  detail::fail_result_overflow(shown + ")", problem.result);
}

}  // namespace

void run(std::span<const char* const> words, arguments& given, stream::peers& team) {
  prepare_process();
  const command_function command = parse(words, given, team.is_first());
  if (command == nullptr) return;
  if (!team.is_alone() && command != histogram && command != diff && command != reduce)
    throw usage_error(
        "only histogram, diff and reduce run on several ranks; use kvtool for this command");
  session current(given, team);
  try {
    command(current);
  } catch (const detail::key_overflow& problem) {
    if (current.keys().is_compound()) fail_with_parts(problem, current.keys());
    throw;
  }
  current.finish();
}

}  // namespace kvtool::cli
