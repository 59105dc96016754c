#include "cuda/plan/planner.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <span>

#include "cuda/plan/tile_sizes.hpp"

namespace kvtool::detail {
namespace {

using code_span = std::span<const std::uint64_t>;

/// A window may leave out this share of the sample at each end.
constexpr std::size_t outlier_share = 128;
/// The outermost sampled codes, whose spread shows how far the keys go on.
constexpr std::size_t tail_codes = 16;
/// Small windows are always worth it.
constexpr std::size_t least_window_bins = 4096;
/// Past this ratio of the densest stretch to the mean, equal leaves would be mostly empty.
constexpr double most_unevenness = 3;
/// Below tuning::thorough_rows, the share of repeats that promises a dictionary of all the keys.
constexpr double full_dictionary_repeats = 0.6;

std::uint64_t largest_code(int key_bits) { return ~std::uint64_t{0} >> (64 - key_bits); }

struct repeats {
  /// The share of the sample whose key occurs in it more than once.
  double share = 0;
  /// Pairs of sampled rows with the same key.
  double pairs = 0;
  /// Keys that occur in it once.
  std::size_t singles = 0;
};

repeats find_repeats(code_span codes) {
  repeats found;
  for (std::size_t first = 0, last = 0; first < codes.size(); first = last) {
    while (last < codes.size() && codes[last] == codes[first]) ++last;
    const auto length = static_cast<double>(last - first);
    if (length > 1) found.share += length / static_cast<double>(codes.size());
    if (length == 1) ++found.singles;
    found.pairs += length * (length - 1) / 2;
  }
  return found;
}

/// A window of at most `most_bins` around `codes`, with margins for the keys that a sample misses.
std::optional<key_window> fit_window(code_span codes, int key_bits, std::uint64_t most_bins,
                                     std::uint64_t margin_divisor) {
  std::uint64_t differing = 0;
  for (const std::uint64_t code : codes) differing |= code ^ codes.front();
  // Bits are skipped only when the window needs it, since a sample of few keys shares some by luck.
  const std::uint64_t width = codes.back() - codes.front();
  const int shift = width < most_bins / 2 || differing == 0 ? 0 : std::countr_zero(differing);
  const std::uint64_t steps = width >> shift;
  if (steps >= most_bins || steps + 2 * (steps / 256) >= most_bins) return std::nullopt;
  const std::size_t tail = std::min(tail_codes, codes.size() - 1);
  const auto margin = [&](std::uint64_t tail_width) {
    return std::min(std::max(steps / margin_divisor, tail_width >> shift) + 64,
                    (most_bins - steps - 1) / 2);
  };
  const std::uint64_t below = std::min(margin(codes[tail] - codes.front()), codes.front() >> shift);
  const std::uint64_t above = std::min(margin(codes.back() - codes[codes.size() - 1 - tail]),
                                       (largest_code(key_bits) - codes.back()) >> shift);
  return key_window{codes.front() - (below << shift), below + steps + 1 + above, shift};
}

std::optional<histogram_plan> plan_window(const key_sample& sample, std::uint64_t most_bins,
                                          std::uint64_t margin_divisor, const tuning& thresholds) {
  const code_span all = sample.codes;
  const std::size_t trim = all.size() / outlier_share;
  for (const code_span codes : {all, all.subspan(trim, all.size() - 2 * trim)}) {
    const auto window = fit_window(codes, sample.key_bits, most_bins, margin_divisor);
    if (!window) continue;
    const auto missed =
        static_cast<std::size_t>(std::ranges::count_if(all, [&](std::uint64_t code) {
          return std::rotr(code - window->low, window->shift) >= window->bins;
        }));
    const std::size_t predicted = 2 * missed * divide_up(sample.rows, all.size());
    return histogram_plan{
        .path = route::window,
        .window = *window,
        .spill_rows = std::min(sample.rows, predicted + thresholds.spare_spill_rows)};
  }
  return std::nullopt;
}

/// How many times the mean density the densest part of the range has.
double unevenness(code_span codes) {
  constexpr std::uint32_t stretch_count = 16;
  const equal_parts<std::uint64_t> stretches(codes.front(), codes.back(), stretch_count);
  std::array<std::size_t, stretch_count> sizes{};
  // Clusters finer than a stretch show as gaps far below the mean. Even keys have 12% of those.
  const std::uint64_t small_gap = (codes.back() - codes.front()) / codes.size() / 8;
  std::size_t small_gaps = 0;
  for (std::size_t i = 0; i < codes.size(); ++i) {
    ++sizes.at(stretches(codes[i]));
    if (i > 0 && codes[i] - codes[i - 1] < small_gap) ++small_gaps;
  }
  if (small_gaps > codes.size() / 3) return HUGE_VAL;
  return static_cast<double>(std::ranges::max(sizes) * stretch_count) /
         static_cast<double>(codes.size());
}

/// Leaves of equal width that should each fit `limits.leaf_rows`, if the keys look even enough.
std::optional<equal_parts<std::uint64_t>> plan_even_split(const key_sample& sample,
                                                          const kernel_limits& limits) {
  // How far a leaf may be above its mean size and fit. The odd oversized one has a cheap route.
  constexpr double deviations = 3.5;
  const code_span codes = sample.codes;
  const double peak = unevenness(codes);
  if (peak > most_unevenness) return std::nullopt;

  // Keys that each occur `copies` times make a leaf of mean m vary by sqrt(m * copies).
  const auto rows = static_cast<double>(sample.rows);
  const auto sampled = static_cast<double>(codes.size());
  const double copies = 1 + 2 * find_repeats(codes).pairs * rows / (sampled * sampled);
  const double spread = std::max(deviations * std::sqrt(copies), 6.0);
  const auto capacity = static_cast<double>(limits.leaf_rows);
  const double mean = std::pow((std::sqrt(spread * spread + 4 * capacity) - spread) / 2, 2);
  if (mean < capacity / 4) return std::nullopt;

  // Twelve mean gaps beyond the sample's ends hold all but e^-12 of even keys.
  const std::uint64_t margin = (codes.back() - codes.front()) / codes.size() * 12;
  const std::uint64_t low = codes.front() - std::min(margin, codes.front());
  const std::uint64_t high =
      codes.back() + std::min(margin, largest_code(sample.key_bits) - codes.back());
  // The densest of 16 stretches of even keys passes this once in 100 samples.
  const double chance_unevenness = 1 + 3.2 * std::sqrt(16 / sampled);
  const double headroom = peak > chance_unevenness ? peak * chance_unevenness : 1.01;
  const double wanted = std::ceil(rows * headroom / mean);
  if (wanted > static_cast<double>(limits.most_leaves)) return std::nullopt;

  equal_parts<std::uint64_t> leaves(low, high, static_cast<std::uint32_t>(wanted));
  if (leaves.shift == 0) {
    // Ranking with a bitmap is worth up to three times as many leaves.
    auto narrow = leaves;
    narrow.scale =
        static_cast<std::uint32_t>(divide_up(std::uint64_t{1} << 32, limits.bitmap_codes));
    if (narrow.scale > leaves.scale && narrow.size() <= 3 * wanted &&
        narrow.size() <= limits.most_leaves) {
      return narrow;
    }
  }
  return leaves;
}

}  // namespace

bool shows_every_key(const key_sample& sample) { return find_repeats(sample.codes).singles == 0; }

bool has_small_range(const key_sample& sample) {
  return sample.codes.back() - sample.codes.front() < gpu::small_range;
}

bool suits_dictionary(const key_sample& sample, const tuning& thresholds) {
  return shows_every_key(sample) || (sample.rows >= thresholds.dictionary_rows &&
                                     find_repeats(sample.codes).share >= full_dictionary_repeats);
}

histogram_plan plan_histogram(const key_sample& sample, const kernel_limits& limits,
                              const tuning& thresholds, route_set ruled_out) {
  const auto open = [&](route path) { return !ruled_out.contains(path); };
  const auto window = [&](std::size_t most_bins, std::uint64_t margin_divisor) {
    return open(route::window) ? plan_window(sample, most_bins, margin_divisor, thresholds)
                               : std::nullopt;
  };
  // Past two counters a row, clearing and reading them costs more than grouping the rows.
  const std::size_t useful_bins = std::max(least_window_bins, 2 * sample.rows);
  const repeats repeated = find_repeats(sample.codes);

  // Cheapest first: one read, a few reads, one read with a search, one move, two moves.
  if (const auto plan = window(std::min(limits.block_bins, useful_bins), 2)) return *plan;
  if (sample.ascending && open(route::runs)) return {.path = route::runs};
  if (const auto plan = window(std::min(limits.narrow_bins, useful_bins), 8)) return *plan;
  const bool worth_misses =
      sample.rows >= std::max(thresholds.thorough_rows, thresholds.dictionary_rows) &&
      repeated.share >= thresholds.dictionary_repeats;
  if (open(route::dictionary) && (worth_misses || suits_dictionary(sample, thresholds)))
    return {.path = route::dictionary};
  if (const auto plan = window(std::min(limits.wide_bins, useful_bins), 32)) return *plan;

  const auto sampled = static_cast<double>(sample.codes.size());
  const bool mostly_distinct =
      repeated.pairs <= 1 + sampled * sampled / static_cast<double>(sample.rows);
  if (open(route::even_split) && sample.rows >= thresholds.even_rows) {
    if (const auto leaves = plan_even_split(sample, limits)) {
      return {.path = route::even_split, .leaves = *leaves, .in_order = mostly_distinct};
    }
  }
  return {.path = route::grouping};
}

}  // namespace kvtool::detail
