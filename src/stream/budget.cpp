#include "stream/budget.hpp"

#include <cstdlib>

#include "columns/dtypes.hpp"
#include "columns/string_layout.hpp"
#include "os/free_memory.hpp"

namespace kvtool::detail::stream {

budget::budget(const resources& limits, std::size_t processes)
    : bytes(std::max(least_bytes, limits.memory_limit ? *limits.memory_limit
                                                      : free_host_bytes() / 2 / processes)),
      sharers(processes),
      temp_directory(limits.temp_directory) {
  const char* usual = std::getenv("TMPDIR");
  if (temp_directory.empty()) temp_directory = usual != nullptr && *usual != '\0' ? usual : "/tmp";
}

std::size_t working_bytes(table_view rows, std::size_t result_bytes) {
  // A sorted copy and the distinct keys. Values travel in pairs of 16 bytes, and strings in two.
  const std::size_t per_row =
      result_bytes + (rows.values.empty() ? 0 : 16) + (is_text(rows.keys.type()) ? 40 : 0);
  return 2 * footprint(rows.keys) + rows.values.size_bytes() + per_row * rows.keys.size();
}

table_view slice(table_view rows, std::size_t first, std::size_t size, std::size_t width) {
  return {rows.keys.slice(first, size),
          rows.values.empty() ? rows.values : rows.values.slice(first * width, size * width)};
}

}  // namespace kvtool::detail::stream
