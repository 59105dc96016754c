// The ranks of MPI_COMM_WORLD.
//
// Every exchange begins with all ranks telling each other how much they will send. A rank that has
// failed takes part in that too, with a mark in place of sizes, so the others learn of it at their
// next exchange and none is left waiting.
#pragma once

#include "stream/peers.hpp"

namespace kvtool::mpi {

class mpi_peers final : public detail::stream::peers {
 public:
  /// Starts MPI, and gives this rank its share of the machine's cores and its GPU.
  mpi_peers();
  mpi_peers(const mpi_peers&) = delete;
  mpi_peers& operator=(const mpi_peers&) = delete;
  ~mpi_peers() override;

  [[nodiscard]] std::size_t rank() const override { return rank_; }
  [[nodiscard]] std::size_t size() const override { return size_; }
  [[nodiscard]] std::size_t neighbours() const override { return neighbours_; }
  [[nodiscard]] bool has_launcher() const override { return true; }
  [[nodiscard]] std::uint64_t bytes_sent() const override { return bytes_sent_; }

  std::vector<detail::batch> exchange(const std::vector<detail::batch_view>& outgoing) override;
  bool announce_failure(int exit_status) override;

 private:
  /// Sends each rank a number. A negative one is the exit status of a failure.
  [[nodiscard]] std::vector<std::int64_t> tell(const std::vector<std::int64_t>& numbers) const;
  /// The same, throwing peer_failed.
  [[nodiscard]] std::vector<std::int64_t> agree(const std::vector<std::int64_t>& numbers) const;

  std::size_t rank_ = 0;
  std::size_t size_ = 1;
  std::size_t neighbours_ = 1;
  std::uint64_t bytes_sent_ = 0;
};

}  // namespace kvtool::mpi
