#include <array>
#include <span>

#include "cpu/counters.hpp"

namespace kvtool::detail::cpu {
namespace {

constexpr int remainder_bits = 16;
constexpr std::size_t bucket_bins = std::size_t{1} << remainder_bits;
constexpr std::size_t most_buckets = most_wide_bins / bucket_bins;

/// Returns where each worker's rows of each bucket start, bucket by bucket.
template <class CodeAt>
std::vector<std::size_t> partition(const team& workers, CodeAt code_at, std::uint64_t low,
                                   std::size_t buckets, const buffer<std::uint16_t>& remainders) {
  std::vector<std::size_t> starts(buckets * workers.size());
  workers.split(remainders.size(), [&, code_at, low](share part) {
    std::array<std::size_t, most_buckets> sizes{};
    for (std::size_t row = part.first; row < part.last; ++row)
      ++sizes[(code_at(row) - low) >> remainder_bits];
    for (std::size_t b = 0; b < buckets; ++b) starts[b * workers.size() + part.worker] = sizes[b];
  });
  to_offsets(starts);
  workers.split(remainders.size(), [&, code_at, low](share part) {
    std::array<std::uint16_t*, most_buckets> next{};
    for (std::size_t b = 0; b < buckets; ++b)
      next[b] = remainders.data() + starts[b * workers.size() + part.worker];
    for (std::size_t row = part.first; row < part.last; ++row) {
      const std::uint64_t bin = code_at(row) - low;
      std::uint16_t*& place = next[bin >> remainder_bits];
      __builtin_prefetch(reinterpret_cast<const char*>(place) + 64, 1);
      *place++ = static_cast<std::uint16_t>(bin);
    }
  });
  return starts;
}

}  // namespace

column_table count_wide_window(const context& ctx, column_view keys, key_window window) {
  ctx.note("partitioned-counters");
  const team workers(ctx, keys.size());
  const std::size_t buckets = divide_up(window.bins, bucket_bins);
  const buffer<std::uint16_t> remainders(keys.size());
  const auto starts = with_codes(keys, [&](auto code_at) {
    return partition(workers, code_at, window.low, buckets, remainders);
  });
  const auto rows_of = [&](std::size_t bucket) {
    return std::span(remainders.data() + starts[bucket * workers.size()],
                     remainders.data() + starts[(bucket + 1) * workers.size()]);
  };

  std::vector<std::size_t> first_results(buckets);
  workers.for_each(buckets, [&](std::size_t bucket) {
    std::vector<std::uint8_t> present(bucket_bins);
    for (std::uint8_t* const marks = present.data();
         const std::uint16_t remainder : rows_of(bucket))
      marks[remainder] = 1;
    first_results[bucket] =
        std::reduce(present.begin(), present.end(), std::uint32_t{0}, std::plus<std::uint32_t>());
  });
  to_offsets(first_results);
  column_table result{column(keys.type(), first_results.back()),
                      column(dtype::i64, first_results.back())};
  with_word(keys.type(), [&]<class Code>(Code) {
    workers.for_each(buckets, [&, counts = result.values.as<count_type>()](std::size_t bucket) {
      const key_writer<Code> distinct(result.keys.bytes(), keys.type());
      std::vector<count_type> counters(bucket_bins);
      for (const std::uint16_t remainder : rows_of(bucket)) ++counters[remainder];
      const std::uint64_t low = window.low + bucket * bucket_bins;
      // An empty bin is written too, and then overwritten.
      for (std::size_t bin = 0, row = first_results[bucket], end = first_results[bucket + 1];
           row < end; ++bin) {
        distinct.put(row, static_cast<Code>(low + bin));
        counts[row] = counters[bin];
        row += counters[bin] != 0 ? 1 : 0;
      }
    });
  });
  return result;
}

}  // namespace kvtool::detail::cpu
