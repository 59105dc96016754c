#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>

#include "base/background.hpp"
#include "os/descriptor.hpp"

namespace kvtool::detail {

/// Gives parts of a file back to the file system. It has a thread of its own, since waiting for a
/// disk to free blocks can take a quarter of a merge's time.
class hole_puncher {
 public:
  /// `file` must stay open for as long as this lives.
  explicit hole_puncher(const descriptor& file) : handle_(file.handle()) {}

  /// Safe to call from several threads.
  void punch(std::uint64_t offset, std::uint64_t size);

 private:
  struct hole {
    std::uint64_t offset;
    std::uint64_t size;
  };

  void punch_waiting();

  int handle_;
  std::mutex guard_;
  /// The first stays here while it is being punched.
  std::deque<hole> waiting_;
  /// Started by the first hole, which most files never get.
  std::optional<background> worker_;
};

}  // namespace kvtool::detail
