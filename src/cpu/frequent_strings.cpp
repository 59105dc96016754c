// Counting strings of which a few make up most rows. Those that repeat in a sample are counted
// where they lie, and only the other rows are sorted.
#include "columns/select_rows.hpp"
#include "columns/string_codes.hpp"
#include "cpu/operations.hpp"
#include "cpu/runs.hpp"
#include "cpu/strings.hpp"

namespace kvtool::detail::cpu {
namespace {

/// A sample that turns out to be of no use costs this share of the sort at most.
constexpr std::size_t rows_per_sampled_string = 64;
/// The strings that repeat among so many stay in the second-level cache.
constexpr std::size_t most_sampled_strings = 16384;

/// Reads the eight bytes of each string that follow its first `depth`, as a number in their order.
struct word_reader {
  word_reader(column_view strings, std::uint64_t skipped)
      : offsets(reinterpret_cast<const std::uint64_t*>(strings.offsets())),
        text{reinterpret_cast<const char*>(strings.bytes()), offsets[strings.size()]},
        depth(skipped) {}

  std::uint64_t operator[](std::size_t row) const {
    const std::uint64_t start = std::min(offsets[row] + depth, offsets[row + 1]);
    const std::uint64_t bytes = std::min<std::uint64_t>(offsets[row + 1] - start, 8);
    // No shift may take all 64 bits at once.
    return reversed_bytes(text.word_at(start)) & ~(~std::uint64_t{0} >> 4 * bytes >> 4 * bytes);
  }

  const std::uint64_t* offsets;
  char_buffer text;
  std::uint64_t depth;
};

/// Ascending strings, which the words after their common prefix tell apart.
struct string_dictionary {
  /// From the histogram of a sample.
  explicit string_dictionary(table_view sample) {
    const auto* counts = sample.values.as<count_type>();
    std::vector<std::int64_t> repeated;
    for (std::size_t row = 0; row < sample.keys.size(); ++row) {
      if (counts[row] > 1) repeated.push_back(static_cast<std::int64_t>(row));
    }
    if (repeated.empty()) return;
    const std::string_view least = sample.keys.string_at(repeated.front());
    depth =
        std::ranges::mismatch(least, sample.keys.string_at(repeated.back())).in1 - least.begin();
    for (const word_reader word_of(sample.keys, depth); const std::int64_t row : repeated) {
      if (!words.empty() && words.back() == word_of[row]) continue;
      words.push_back(word_of[row]);
      entries.push_back(sample.keys.string_at(row));
      sampled_rows += counts[row];
    }
  }

  /// Counts the rows that have an entry, and lists the others.
  void sieve(column_view strings, share part, count_type* counts,
             std::vector<std::int64_t>& missed) const {
    const word_reader word_of(strings, depth);
    for (std::size_t first = part.first; first < part.last; first += search_lanes) {
      const std::size_t size = std::min(search_lanes, part.last - first);
      std::array<std::uint64_t, search_lanes> own{};
      for (std::size_t i = 0; i < size; ++i) own[i] = word_of[first + i];
      const auto slots = bisect(key_span(words.data(), words.size()), own);
      for (std::size_t i = 0; i < size; ++i) {
        if (strings.string_at(first + i) == entries[slots[i]]) {
          ++counts[slots[i]];
        } else {
          missed.push_back(static_cast<std::int64_t>(first + i));
        }
      }
    }
  }

  std::vector<std::string_view> entries;
  std::vector<std::uint64_t> words;
  std::uint64_t depth = 0;
  /// How many rows of the sample have an entry.
  std::size_t sampled_rows = 0;
};

}  // namespace

column_table count_strings(const context& ctx, column_view strings) {
  std::vector<std::int64_t> rows(
      std::min(strings.size() / rows_per_sampled_string, most_sampled_strings));
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i] = static_cast<std::int64_t>(sample_row(i, rows.size(), strings.size()));
  const column_table sample = count_by_sorting({ctx.thresholds}, gather(strings, rows));
  const string_dictionary frequent(view_of(sample));
  // A row that misses costs a search and a copy on top of its sort.
  if (4 * frequent.sampled_rows <= 3 * rows.size()) return count_by_sorting(ctx, strings);

  ctx.note("dictionary");
  const team workers(ctx, strings.size());
  batch rest(workers.size());
  const auto tables = workers.collect(strings.size(), [&](share part) {
    std::vector<count_type> counts(frequent.entries.size());
    std::vector<std::int64_t> missed;
    frequent.sieve(strings, part, counts.data(), missed);
    rest[part.worker] = gather(strings, missed);
    return counts;
  });
  // One more of each entry keeps its place in the result.
  rest.push_back(collect_strings(frequent.entries.size(),
                                 [&](std::size_t slot) { return frequent.entries[slot]; }));
  const column others = concatenate(view_of(std::exchange(rest, {})));
  column_table result = count_by_sorting(ctx, others);
  for (std::size_t slot = 0; slot < frequent.entries.size(); ++slot) {
    count_type& count =
        result.values.as<count_type>()[partition_point(0, result.keys.size(), [&](std::size_t row) {
          return result.keys.string_at(row) < frequent.entries[slot];
        })];
    --count;
    for (const std::vector<count_type>& table : tables) count += table[slot];
  }
  return result;
}

}  // namespace kvtool::detail::cpu
