#include "cli/failure.hpp"

#include <new>

#include "cli/arguments.hpp"
#include "core/text_escape.hpp"

namespace kvtool::cli {

failure current_failure(const std::string& inputs) {
  const auto line = [](int status, const std::string& text) {
    return failure{status, "kvtool: " + detail::printable(text) + "\n"};
  };
  const std::string about = inputs.empty() ? "" : inputs + ": ";
  try {
    throw;
  } catch (const usage_error& problem) {
    return line(2, problem.what());
  } catch (const io_error& problem) {  // These two name their own file.
    return line(1, problem.what());
  } catch (const format_error& problem) {
    return line(1, problem.what());
  } catch (const device_error& problem) {
    return line(1, problem.what());
  } catch (const std::bad_alloc&) {
    return line(1, about + "out of memory");
  } catch (const std::exception& problem) {
    return line(1, about + problem.what());
  }
}

}  // namespace kvtool::cli
