#include "cli/failure.hpp"

#include <new>

#include "base/text_escape.hpp"
#include "cli/arguments.hpp"

namespace kvtool::cli {

failure current_failure(const std::vector<std::string>& inputs) {
  const auto line = [](int status, const std::string& text) {
    return failure{status, "kvtool: " + detail::printable(text) + "\n"};
  };
  std::string about;
  for (const std::string& path : inputs)
    about += (path == "-" ? "standard input" : path) + (&path == &inputs.back() ? ": " : ", ");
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
  } catch (const out_of_memory& problem) {
    return line(1, about + problem.what() + "; give a lower --memory-limit");
  } catch (const std::bad_alloc&) {
    return line(1, about + "out of memory; give a lower --memory-limit");
  } catch (const std::exception& problem) {
    return line(1, about + problem.what());
  }
}

}  // namespace kvtool::cli
