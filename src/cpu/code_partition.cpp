// A partition at the quantiles of a sample.
#include "cpu/sort.hpp"

namespace kvtool::detail::cpu {
namespace {

/// Finds a code's bucket without a branch.
class splitter_tree {
 public:
  static constexpr std::size_t buckets = 1024;

  explicit splitter_tree(std::span<const coded_pair> items) {
    constexpr std::size_t oversampling = 8;
    std::vector<std::uint64_t> sample(buckets * oversampling);
    for (std::size_t i = 0; i < sample.size(); ++i)
      sample[i] = items[sample_row(i, sample.size(), items.size())].code;
    sort_bucket(sample.data(), sample.size());
    for (std::size_t bucket = 1; bucket < buckets; ++bucket) {
      lowest_[bucket] = sample[bucket * oversampling];
      // A frequent code gets a bucket of its own, which then needs no sorting.
      if (bucket > 1 && lowest_[bucket] == sample[(bucket - 1) * oversampling]) ++lowest_[bucket];
    }
  }

  /// Searches for several codes at once, so that their loads overlap.
  template <std::size_t Count>
  void find(const coded_pair* items, std::uint16_t* out) const {
    std::array<std::size_t, Count> found{};
    for (std::size_t step = buckets / 2; step != 0; step /= 2) {
#pragma GCC unroll 8
      for (std::size_t i = 0; i < Count; ++i)
        found[i] += step & -static_cast<std::size_t>(lowest_[found[i] + step] <= items[i].code);
    }
    std::ranges::copy(found, out);
  }

 private:
  std::array<std::uint64_t, buckets> lowest_{};
};

}  // namespace

std::vector<std::span<coded_pair>> partition_by_code(const team& workers,
                                                     std::span<const coded_pair> items,
                                                     coded_pair* out) {
  constexpr std::size_t together = 8;
  const splitter_tree tree(items);
  const buffer<std::uint16_t> buckets(items.size());
  std::uint16_t* const bucket_of = buckets.data();
  workers.split(items.size(), [&](share part) {
    std::size_t row = part.first;
    for (; row + together <= part.last; row += together)
      tree.find<together>(&items[row], &bucket_of[row]);
    for (; row < part.last; ++row) tree.find<1>(&items[row], &bucket_of[row]);
  });
  const auto sizes = count_buckets<splitter_tree::buckets>(
      workers, items.size(), [=](std::size_t row) { return bucket_of[row]; });
  return scatter(workers, sizes, std::span(out, items.size()),
                 [=](std::size_t row, auto put) { put(bucket_of[row], items[row]); });
}

}  // namespace kvtool::detail::cpu
