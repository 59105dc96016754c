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

std::size_t budget::work_bytes_on(backend where) const {
  const auto gpu = where == backend::cuda ? find_gpu() : std::nullopt;
  // There a call holds its input too, and sizes its result for the worst.
  return gpu ? std::min(bytes, gpu->free_bytes / 2 / sharers) * 3 / 8 : work_bytes();
}

backend budget::affordable(backend wanted) const {
  // A CUDA context takes some hundreds of MiB of the host's memory.
  constexpr std::size_t least_limit = std::size_t{1} << 30;
  return wanted == backend::automatic && bytes < least_limit ? backend::cpu : wanted;
}

std::size_t footprint(const batch_view& rows) {
  std::size_t bytes = 0;
  for (const column_view& each : rows) bytes += detail::footprint(each);
  return bytes;
}

std::size_t working_bytes(const batch_view& rows, std::size_t result_bytes) {
  // A sorted copy and the distinct keys. Values travel in pairs of 16 bytes, and strings in two.
  const column_view keys = rows.front();
  const std::size_t per_row =
      result_bytes + (rows.size() == 1 ? 0 : 16) + (is_text(keys.type()) ? 40 : 0);
  return detail::footprint(keys) + footprint(rows) + per_row * keys.size();
}

batch_view leading_piece(const batch_view& rows, std::size_t result_bytes, std::size_t bytes) {
  const auto cost = [&](std::size_t size) {
    return working_bytes(slice(rows, 0, size), result_bytes);
  };
  return slice(rows, 0, rows_within(rows.front().size(), bytes, cost));
}

}  // namespace kvtool::detail::stream
