// The processes that work on one command together. Every one of them makes the same calls here, in
// the same order. This class is a process alone, and src/mpi has the other kind.
#pragma once

#include <exception>
#include <functional>

#include "columns/batch.hpp"

namespace kvtool::detail::stream {

/// Another rank has failed, and says why itself.
struct peer_failed : std::exception {
  explicit peer_failed(int status) : exit_status(status) {}

  int exit_status;
};

class peers {
 public:
  virtual ~peers() = default;

  [[nodiscard]] virtual std::size_t rank() const { return 0; }
  [[nodiscard]] virtual std::size_t size() const { return 1; }
  /// How many of them share this machine.
  [[nodiscard]] virtual std::size_t neighbours() const { return 1; }
  /// Whether standard output goes through a launcher such as mpirun.
  [[nodiscard]] virtual bool has_launcher() const { return false; }
  /// To other ranks, so far.
  [[nodiscard]] virtual std::uint64_t bytes_sent() const { return 0; }

  /// Sends one batch to each rank, and returns one from each. A batch may have no columns.
  virtual std::vector<batch> exchange(const std::vector<batch_view>& outgoing);
  /// Tells the others. Returns whether this is the lowest rank that has failed, which is to say
  /// why.
  virtual bool announce_failure(int /*exit_status*/) { return true; }

  [[nodiscard]] bool is_first() const { return rank() == 0; }
  [[nodiscard]] bool is_alone() const { return size() == 1; }

  std::vector<batch> all_gather(const batch_view& own) { return exchange({size(), own}); }
  /// The first rank's batch.
  batch broadcast(const batch_view& own) {
    return std::move(all_gather(is_first() ? own : batch_view()).front());
  }
  /// Each rank's number.
  std::vector<std::uint64_t> all_gather(std::uint64_t own);
  std::uint64_t sum(std::uint64_t own);

  /// The first rank consumes every rank's batches, rank by rank and one batch at a time.
  /// `next` gives a batch without columns at the end.
  void relay(const std::function<batch()>& next,
             const std::function<void(const batch_view&)>& consume);
};

}  // namespace kvtool::detail::stream
