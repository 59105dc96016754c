// Sorting pairs that fit the cache, by interpolation: a counting sort into cells of equal width
// that hold about one pair each, and then an insertion sort, which has little left to do. A crowded
// cell is cut again over its own range, so each round uses up at least five bits of the codes.
#include <bit>

#include "cpu/sort.hpp"

namespace kvtool::detail::cpu {
namespace {

/// Up to here an insertion sort beats another round.
constexpr std::size_t few_pairs = 20;
/// With more pairs, they and a cell for each leave the second-level cache.
constexpr std::size_t most_leaf_pairs = std::size_t{1} << 16;
/// Larger inputs are first cut in this many bits' worth of parts, whose ends stay in the first
/// level.
constexpr int coarse_bits = 8;

/// `out` may be `items`.
void insert_in_order(const coded_pair* items, std::size_t size, coded_pair* out) {
  std::uint64_t greatest = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const coded_pair item = items[i];
    std::size_t at = i;
    if (item.code < greatest) {
      for (; at != 0 && item.code < out[at - 1].code; --at) out[at] = out[at - 1];
    } else {
      greatest = item.code;
    }
    out[at] = item;
  }
}

template <class Count>
class interpolation_sort {
 public:
  explicit interpolation_sort(std::size_t size)
      : ends_(std::bit_ceil(std::min(size, most_leaf_pairs))) {}

  void sort(coded_pair* items, coded_pair* spare, std::size_t size) {
    std::uint64_t low = items[0].code;
    std::uint64_t high = low;
    for (std::size_t i = 1; i < size; ++i) {
      low = std::min(low, items[i].code);
      high = std::max(high, items[i].code);
    }
    if (low == high) return;
    const int cell_bits = size > most_leaf_pairs ? coarse_bits : bit_width(size - 1);
    const int shift = std::max(0, bit_width(high - low) - cell_bits);
    const std::size_t cells = ((high - low) >> shift) + 1;

    Count* const ends = ends_.data();
    std::fill_n(ends, cells, 0);
    for (std::size_t i = 0; i < size; ++i) ++ends[(items[i].code - low) >> shift];
    const std::size_t others = crowded_.size();
    Count before = 0;
    for (std::size_t cell = 0; cell < cells; ++cell) {
      const Count count = std::exchange(ends[cell], before);
      if (count > few_pairs && shift != 0) crowded_.push_back({before, count});
      before += count;
    }
    for (std::size_t i = 0; i < size; ++i) spare[ends[(items[i].code - low) >> shift]++] = items[i];

    while (crowded_.size() > others) {
      const stretch cell = crowded_.back();
      crowded_.pop_back();
      sort(spare + cell.first, items + cell.first, cell.size);
    }
    insert_in_order(spare, size, items);
  }

 private:
  struct stretch {
    Count first;
    Count size;
  };

  buffer<Count> ends_;
  std::vector<stretch> crowded_;
};

}  // namespace

void sort_bucket(coded_pair* items, std::size_t size) {
  if (size <= few_pairs) return insert_in_order(items, size, items);
  const buffer<coded_pair> spare(size);
  // The narrowest counts that serve, since they are read at random.
  if (size <= UINT16_MAX)
    return interpolation_sort<std::uint16_t>(size).sort(items, spare.data(), size);
  if (size <= UINT32_MAX)
    return interpolation_sort<std::uint32_t>(size).sort(items, spare.data(), size);
  interpolation_sort<std::uint64_t>(size).sort(items, spare.data(), size);
}

}  // namespace kvtool::detail::cpu
