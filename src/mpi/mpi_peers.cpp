// MPI's default handler ends the job on any error, so no call here returns one.
#include "mpi/mpi_peers.hpp"

#include <mpi.h>
#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "cuda/cuda_site.hpp"
#include "os/batch_spool.hpp"

namespace kvtool::mpi {
namespace {

/// MPI counts bytes in an int, so a longer message goes as several, which arrive in order.
constexpr std::size_t most_message_bytes = std::size_t{1} << 30;

std::size_t ask(int (*question)(MPI_Comm, int*), MPI_Comm group) {
  int answer = 0;
  question(group, &answer);
  return static_cast<std::size_t>(answer);
}

template <class Post>
void post_in_parts(Post post, column& bytes, std::size_t peer, std::vector<MPI_Request>& requests) {
  for (std::size_t first = 0; first < bytes.size(); first += most_message_bytes) {
    post(bytes.bytes() + first,
         static_cast<int>(std::min(most_message_bytes, bytes.size() - first)), MPI_BYTE,
         static_cast<int>(peer), 0, MPI_COMM_WORLD, &requests.emplace_back());
  }
}

detail::batch decoded(const column& bytes) {
  if (bytes.empty()) return {};
  const std::byte* next = bytes.view().bytes();
  return detail::deserialize([&](std::span<std::byte> out) {
    std::copy_n(next, out.size(), out.data());
    next += out.size();
  });
}

}  // namespace

mpi_peers::mpi_peers() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  rank_ = ask(MPI_Comm_rank, MPI_COMM_WORLD);
  size_ = ask(MPI_Comm_size, MPI_COMM_WORLD);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  neighbours_ = ask(MPI_Comm_size, machine);
  detail::prefer_gpu(ask(MPI_Comm_rank, machine));
  MPI_Comm_free(&machine);
  if (std::getenv("OMP_NUM_THREADS") == nullptr) {
    const auto fair = static_cast<int>(std::thread::hardware_concurrency() / neighbours_);
    omp_set_num_threads(std::clamp(fair, 1, omp_get_max_threads()));
  }
}

mpi_peers::~mpi_peers() { MPI_Finalize(); }

std::vector<std::int64_t> mpi_peers::tell(const std::vector<std::int64_t>& numbers) const {
  std::vector<std::int64_t> heard(size_);
  MPI_Alltoall(numbers.data(), 1, MPI_INT64_T, heard.data(), 1, MPI_INT64_T, MPI_COMM_WORLD);
  return heard;
}

std::vector<std::int64_t> mpi_peers::agree(const std::vector<std::int64_t>& numbers) const {
  std::vector<std::int64_t> heard = tell(numbers);
  if (const std::int64_t least = std::ranges::min(heard); least < 0)
    throw detail::stream::peer_failed(static_cast<int>(-least));
  return heard;
}

bool mpi_peers::announce_failure(int exit_status) {
  const std::vector<std::int64_t> heard = tell(std::vector<std::int64_t>(size_, -exit_status));
  return std::none_of(heard.begin(), heard.begin() + rank_,
                      [](std::int64_t number) { return number < 0; });
}

std::vector<detail::batch> mpi_peers::exchange(const std::vector<detail::batch_view>& outgoing) {
  detail::batch sent(size_);
  std::vector<std::int64_t> sizes(size_);
  for (std::size_t peer = 0; peer < size_; ++peer) {
    detail::serialize(outgoing[peer], [&](std::span<const std::byte> bytes) {
      sent[peer].append({dtype::u8, bytes.data(), bytes.size()});
    });
    sizes[peer] = static_cast<std::int64_t>(sent[peer].size());
    if (peer != rank_) bytes_sent_ += sent[peer].size();
  }
  sizes = agree(sizes);
  detail::batch received(size_);
  std::size_t messages = 0;
  for (std::size_t peer = 0; peer < size_; ++peer) {
    if (peer != rank_) received[peer].resize(sizes[peer]);
    messages += (sent[peer].size() + received[peer].size()) / most_message_bytes + 2;
  }
  std::vector<MPI_Request> requests;
  requests.reserve(messages);
  (void)agree(
      sizes);  // Every rank has got its memory, so nothing can fail between here and the end.

  for (std::size_t peer = 0; peer < size_; ++peer) {
    if (peer == rank_) continue;
    post_in_parts(MPI_Irecv, received[peer], peer, requests);
    post_in_parts(MPI_Isend, sent[peer], peer, requests);
  }
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  received[rank_] = std::move(sent[rank_]);
  sent.clear();
  std::vector<detail::batch> incoming;
  incoming.reserve(size_);
  for (column& bytes : received) incoming.push_back(decoded(std::exchange(bytes, {})));
  return incoming;
}

}  // namespace kvtool::mpi
