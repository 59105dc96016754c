#include "cpu/frequent_keys.hpp"

#include <array>

namespace kvtool::detail::cpu {
namespace {

/// Codes and slots of this many rows stay in the first-level cache between the stages.
constexpr std::size_t block_rows = 1024;
constexpr std::size_t probe_rows = 2048;
/// A larger sample costs a sixteenth of a sort at most.
constexpr std::size_t rows_per_sampled = 16;
/// With this many, one cell in 500 holds more keys than a search passes without a branch.
constexpr std::size_t cells_per_key = 4;

struct key_sample {
  key_sample(const context& ctx, column_view keys, std::size_t size) : codes(size) {
    with_codes(keys, [&](auto code_at) {
      team(ctx, 4 * size).split(size, [&](share part) {
        for (std::size_t i = part.first; i < part.last; ++i)
          codes[i] = sample_row(i, size, keys.size());
        for (std::size_t i = part.first; i < part.last; ++i) codes[i] = code_at(codes[i]);
      });
    });
    sort_bucket(codes.data(), size);
    for (std::size_t i = 0; i < size; ++i) {
      alone += static_cast<std::size_t>(i == 0 || codes[i] != codes[i - 1]) &
               static_cast<std::size_t>(i + 1 == size || codes[i] != codes[i + 1]);
    }
    codes.erase(std::unique(codes.begin(), codes.end()), codes.end());
  }

  /// Ascending and distinct.
  std::vector<std::uint64_t> codes;
  /// The keys that were drawn once. Their share of the sample estimates the share of all rows whose
  /// key was not drawn.
  std::size_t alone = 0;
};

}  // namespace

std::optional<frequent_keys> frequent_keys::sampled(const context& ctx, column_view keys) {
  if (keys.size() < std::max(ctx.thresholds.parallel_rows / 2, rows_per_sampled))
    return std::nullopt;
  const std::size_t most_rows = keys.size() / rows_per_sampled;
  // With its cells and its totals, a key takes the cache of 32 counters.
  const std::size_t most_keys = ctx.thresholds.cpu_counters / 32;
  std::size_t size = std::min(most_rows, probe_rows);
  key_sample sample(ctx, keys, size);
  if (sample.alone > size / 256 && size < most_rows) {
    // k equally likely keys repeat about size^2 / 2k times, and 6k draws find all but 1 in 400.
    const std::size_t likely_keys = size * size / (2 * (size - sample.codes.size()) + 1);
    if (likely_keys > std::min(most_keys, most_rows / 2)) return std::nullopt;
    size = std::min(most_rows, 6 * likely_keys);
    sample = key_sample(ctx, keys, size);
  }
  // A row that misses costs a search and a copy on top of its sort.
  if (sample.alone > size / 8 || sample.codes.size() > most_keys) return std::nullopt;
  ctx.note("dictionary");
  return frequent_keys({column(column_view(sample.codes)), cells_per_key * sample.codes.size()});
}

std::optional<frequent_keys> frequent_keys::ranged(const context& ctx, column_view keys,
                                                   std::size_t most_slots) {
  constexpr std::size_t sample_size = 256;
  const auto range = sampled_range(keys.size(), sample_size,
                                   [&](std::size_t row) { return key_reader(keys)[row]; });
  if (range.span() >= most_slots) return std::nullopt;
  // The sample falls short of both ends by about 1 / 256 of the range.
  const std::uint64_t margin = range.span() / 32 + 1;
  const std::uint64_t low = range.low - std::min(range.low, margin);
  const std::uint64_t high = range.high + std::min(~range.high, margin);
  ctx.note("direct-counters");
  return frequent_keys(low, high - low + 1);
}

buffer<coded_pair> frequent_keys::sieve(const team& workers, column_view keys, column_view values,
                                        const std::function<void(const slotted_rows&)>& consume,
                                        const std::function<bool(std::size_t)>& is_taken) const {
  const auto width = static_cast<std::uint32_t>(size_of(values.type()));
  std::vector<host_memory> missed(workers.size());
  auto starts = workers.collect(keys.size(), [&](share part) {
    std::array<std::uint64_t, block_rows> codes;
    std::array<std::uint32_t, block_rows> slots;
    std::array<std::uint32_t, block_rows> places;
    std::size_t kept = 0;
    for (std::size_t first = part.first; first < part.last; first += block_rows) {
      const std::size_t rows = std::min(block_rows, part.last - first);
      const auto none = static_cast<std::uint32_t>(size_);
      read_codes(keys.slice(first, rows), codes.data());
      if (dictionary_) {
        dictionary_->find_codes({codes.data(), rows}, slots.data());
      } else {
        for (std::size_t i = 0; i < rows; ++i)
          slots[i] = static_cast<std::uint32_t>(std::min<std::uint64_t>(codes[i] - low_, none));
      }
      consume({part.worker, first, {slots.data(), rows}});

      std::uint32_t any = 0;
      for (std::size_t i = 0; i < rows; ++i) any |= slots[i] == none ? 1U : 0U;
      if (any == 0) continue;
      std::size_t misses = 0;
      for (std::uint32_t i = 0; i < rows; ++i) {
        places[misses] = i;
        misses += slots[i] == none ? 1 : 0;
      }
      missed[part.worker].reserve((kept + misses) * sizeof(coded_pair));
      coded_pair* const out = typed<coded_pair>(missed[part.worker].data());
      for (const std::uint32_t i : std::span(places.data(), misses))
        out[kept++] = {values.empty() ? first + i : load_bits(values.bytes(), width, first + i),
                       codes[i]};
    }
    return kept;
  });
  to_offsets(starts);

  std::vector<coded_pair> stand_ins;
  for (std::size_t slot = 0; slot < size_; ++slot) {
    if (!is_taken || is_taken(slot)) stand_ins.push_back({stand_in, code_in(slot)});
  }
  buffer<coded_pair> rest(starts.back() + stand_ins.size());
  workers.for_each(workers.size(), [&](std::size_t worker) {
    const host_memory mine = std::move(missed[worker]);
    std::copy_n(typed<coded_pair>(mine.data()), starts[worker + 1] - starts[worker],
                rest.data() + starts[worker]);
  });
  std::ranges::copy(stand_ins, rest.data() + starts.back());
  return rest;
}

}  // namespace kvtool::detail::cpu
