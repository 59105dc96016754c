// Chooses how the GPU counts a column. A plan is only a guess from a sample: each route checks what
// it assumed, and the caller plans again without a route that gave up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <vector>

#include "base/tuning.hpp"
#include "columns/key_maps.hpp"

namespace kvtool::detail {

/// What the probe saw.
struct key_sample {
  std::size_t rows = 0;
  int key_bits = 32;
  /// The sampled rows, and the row after each, were in order.
  bool ascending = false;
  /// In ascending order.
  std::vector<std::uint64_t> codes;
};

/// What the kernels can hold on this GPU.
struct kernel_limits {
  /// Bins that are counted without moving any key, and bins that one block holds.
  std::size_t narrow_bins = 0;
  std::size_t block_bins = 0;
  /// Bins that are counted after one partition.
  std::size_t wide_bins = 0;
  std::size_t leaf_rows = 0;
  /// The widest range of codes that a leaf ranks with a bitmap.
  std::size_t bitmap_codes = 0;
  std::size_t most_leaves = 0;
};

enum class route : std::uint8_t { runs, window, dictionary, even_split, grouping };

class route_set {
 public:
  route_set(std::initializer_list<route> routes = {}) {
    for (const route member : routes) insert(member);
  }
  void insert(route member) { members_ |= 1U << static_cast<unsigned>(member); }
  [[nodiscard]] bool contains(route member) const {
    return (members_ >> static_cast<unsigned>(member) & 1U) != 0;
  }

 private:
  unsigned members_ = 0;
};

struct histogram_plan {
  route path = route::grouping;
  /// For route::window.
  key_window window = {};
  std::size_t spill_rows = 0;
  /// For route::even_split.
  equal_parts<std::uint64_t> leaves = {};
  /// The result will be large and the leaves alike, so they should write it directly.
  bool in_order = false;
};

histogram_plan plan_histogram(const key_sample& sample, const kernel_limits& limits,
                              const tuning& thresholds, route_set ruled_out = {});

/// Whether no key occurs in the sample only once, which promises that it has missed hardly any
/// row's.
bool shows_every_key(const key_sample& sample);

/// Whether the grouping stage will total the keys' values in place, as those of a small range.
bool has_small_range(const key_sample& sample);

/// Whether the keys look few enough for a dictionary to hold them all, and the rows many enough.
bool suits_dictionary(const key_sample& sample, const tuning& thresholds);

}  // namespace kvtool::detail
