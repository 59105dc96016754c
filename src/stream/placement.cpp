#include "stream/placement.hpp"

namespace kvtool::detail::stream {

backend affordable(backend wanted, const budget& room) {
  // A CUDA context takes some hundreds of MiB of the host's memory.
  constexpr std::size_t least_limit = std::size_t{1} << 30;
  return wanted == backend::automatic && room.bytes < least_limit ? backend::cpu : wanted;
}

std::size_t work_bytes_on(backend where, const budget& room) {
  const auto gpu = where == backend::cuda ? find_gpu() : std::nullopt;
  if (!gpu) return room.work_bytes();
  // There a call holds its input too, and sizes its result for the worst.
  return std::min(room.bytes, gpu->free_bytes / 2 / room.sharers) * 3 / 8;
}

placement::placement(execution how, budget room, std::uint64_t total_bytes)
    : how_(how),
      room_(std::move(room)),
      undecided_(affordable(how.where, room_) == backend::automatic),
      total_bytes_(total_bytes),
      work_bytes_(work_bytes_on(how.where, room_)) {
  if (how.where == backend::automatic) how_.where = backend::cpu;
}

void placement::consider(work_estimate batch) {
  seen_bytes_ += batch.bytes;
  if (!undecided_ || batch.bytes == 0) return;
  // An input of unknown length is taken to go on for as long again.
  const double batches =
      static_cast<double>(std::max(total_bytes_, seen_bytes_)) / static_cast<double>(batch.bytes);
  if (!gpu_finishes_first(batch, batches) || !find_gpu()) return;
  undecided_ = false;
  how_.where = backend::cuda;
  work_bytes_ = work_bytes_on(backend::cuda, room_);
}

}  // namespace kvtool::detail::stream
