#include <span>

#include "cpu/counters.hpp"
#include "cpu/partition.hpp"

namespace kvtool::detail::cpu {
namespace {

constexpr int remainder_bits = 16;
constexpr std::size_t bucket_bins = std::size_t{1} << remainder_bits;
constexpr std::size_t most_buckets = most_wide_bins / bucket_bins;

}  // namespace

column_table count_wide_window(const context& ctx, column_view keys, key_window window) {
  ctx.note("partitioned-counters");
  const team workers(ctx, keys.size());
  const std::size_t buckets = divide_up(window.bins, bucket_bins);
  const buffer<std::uint16_t> remainders(keys.size());
  const auto rows_of = with_codes(keys, [&](auto code_at) {
    const auto bin_at = [code_at, low = window.low](std::size_t row) { return code_at(row) - low; };
    const auto sizes = count_buckets<most_buckets>(
        workers, keys.size(), [=](std::size_t row) { return bin_at(row) >> remainder_bits; });
    return scatter(workers, sizes, std::span(remainders.data(), keys.size()),
                   [=](std::size_t row, auto put) {
                     const std::uint64_t bin = bin_at(row);
                     put(bin >> remainder_bits, static_cast<std::uint16_t>(bin));
                   });
  });

  std::vector<std::size_t> first_results(buckets);
  workers.for_each(buckets, [&](std::size_t bucket) {
    std::vector<std::uint8_t> present(bucket_bins);
    for (std::uint8_t* const marks = present.data();
         const std::uint16_t remainder : rows_of[bucket])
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
      for (const std::uint16_t remainder : rows_of[bucket]) ++counters[remainder];
      const std::uint64_t low = window.low + bucket * bucket_bins;
      // An empty bin is written too, and then overwritten.
      distinct.with_direct_form([&](auto put) {
        for (std::size_t bin = 0, row = first_results[bucket], end = first_results[bucket + 1];
             row < end; ++bin) {
          put(row, static_cast<Code>(low + bin));
          counts[row] = counters[bin];
          row += counters[bin] != 0 ? 1 : 0;
        }
      });
    });
  });
  return result;
}

}  // namespace kvtool::detail::cpu
