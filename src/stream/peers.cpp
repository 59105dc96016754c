#include "stream/peers.hpp"

#include <numeric>

#include "stream/partial.hpp"

namespace kvtool::detail::stream {

std::vector<batch> peers::exchange(const std::vector<batch_view>& outgoing) {
  std::vector<batch> incoming(1);
  incoming.front() = copy_of(outgoing.front());
  return incoming;
}

std::vector<std::uint64_t> peers::all_gather(std::uint64_t own) {
  std::vector<std::uint64_t> all;
  for (const batch& each : all_gather(batch_view{{&own, 1}}))
    all.push_back(*each.front().as<std::uint64_t>());
  return all;
}

std::uint64_t peers::sum(std::uint64_t own) {
  const std::vector<std::uint64_t> all = all_gather(own);
  return std::reduce(all.begin(), all.end());
}

void peers::relay(const std::function<batch()>& next,
                  const std::function<void(const batch_view&)>& consume) {
  for (batch own; is_first() && !(own = next()).empty();) consume(view_of(own));
  for (std::size_t sender = 1; sender < size();) {
    const batch own = rank() == sender ? next() : batch();
    // The others get an empty column, to learn that the sender is not done.
    std::vector<batch_view> outgoing(size(), batch_view(own.empty() ? 0 : 1));
    outgoing.front() = view_of(own);
    const batch arrived = std::move(exchange(outgoing)[sender]);
    if (arrived.empty()) {
      ++sender;
    } else if (is_first()) {
      consume(view_of(arrived));
    }
  }
}

}  // namespace kvtool::detail::stream
