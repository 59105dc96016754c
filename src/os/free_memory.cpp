#include "os/free_memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

namespace kvtool::detail {
namespace {

namespace fs = std::filesystem;

/// The number after `label`, or the first in the file if there is no label.
std::optional<std::size_t> number_in(const fs::path& path, const std::string& label = {}) {
  std::ifstream file(path);
  for (std::string word; !label.empty() && file >> word && word != label;) {
  }
  std::size_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

/// Cached files count against a group's limit too, but give way.
std::size_t room_in_groups(std::size_t room) {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const fs::path root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (fs::path group = fs::path(line.substr(line.rfind(':') + 1)).relative_path();;
         group = group.parent_path()) {
      if (const auto limit =
              number_in(root / group / (unified ? "memory.max" : "memory.limit_in_bytes"))) {
        const std::size_t used =
            number_in(root / group / "memory.stat", unified ? "anon" : "total_rss").value_or(0);
        room = std::min(room, *limit - std::min(*limit, used));
      }
      if (group.empty()) break;
    }
  }
  return room;
}

}  // namespace

std::size_t free_host_bytes() {
  const std::size_t installed_kib = sysconf(_SC_PHYS_PAGES) * (sysconf(_SC_PAGESIZE) / 1024);
  std::size_t room = room_in_groups(
      number_in("/proc/meminfo", "MemAvailable:").value_or(installed_kib / 2) * 1024);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    // Stacks, heaps and room to grow take addresses that are never memory.
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      room = std::min<std::size_t>(room, limit.rlim_cur / 2);
  }
  return room;
}

}  // namespace kvtool::detail
