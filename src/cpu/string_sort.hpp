// The rounds of columns/string_codes.hpp on the CPU. All threads work on a large group of tied
// strings together, and then take one small group each through all its rounds.
#pragma once

#include <mutex>
#include <span>

#include "columns/string_codes.hpp"
#include "cpu/sort.hpp"

namespace kvtool::detail::cpu {

/// Sorts items whose payloads `span_of` turns into strings. Afterwards an item's code is 1 if its
/// string differs from the one before it, and otherwise 0.
template <class SpanOf>
class string_sorter {
 public:
  string_sorter(const context& ctx, char_buffer text, SpanOf span_of)
      : ctx_(ctx), text_(text), span_of_(span_of) {}

  void sort(buffer<coded_pair>& items) {
    ctx_.note("string-rounds");
    const std::size_t size = items.size();
    if (size == 0) return;
    large_rows_ = std::max(ctx_.thresholds.parallel_rows, size / (4 * most_threads()));
    if (size <= large_rows_) return finish({{{items.data(), size}, 0}});
    // The first round leaves its buckets where it scattered them.
    buffer<coded_pair> spare(size);
    split({{items.data(), size}, 0}, spare.data(), spare.data());
    std::swap(items, spare);
    while (!large_.empty()) {
      const group next = large_.back();
      large_.pop_back();
      split(next, spare.data(), next.items.data());
    }
  }

 private:
  /// Strings that share their first `depth` bytes.
  struct group {
    std::span<coded_pair> items;
    std::uint64_t depth;
  };

  static constexpr std::size_t rows_ahead = 24;
  static constexpr std::size_t groups_ahead = 4;
  static constexpr string_coder coder{};

  [[nodiscard]] string_span rest_of(const coded_pair& item, std::uint64_t depth) const {
    return span_of_(item.payload).after(depth);
  }

  /// Unless it is inlined first, g++ finds that it has no effect and drops the calls.
  [[gnu::always_inline]] void prefetch(const coded_pair& item, std::uint64_t depth) const {
    const string_span rest = rest_of(item, depth);
    // Words are read up to 7 bytes past the end, which is often in the next line.
    __builtin_prefetch(text_.chars + rest.start);
    __builtin_prefetch(text_.chars + std::min(text_.size, rest.start + std::min<std::uint64_t>(
                                                                           rest.size + 7, 64)));
  }

  [[nodiscard]] string_span pivot_of(group tied) const {
    const std::size_t size = tied.items.size();
    return rest_of(tied.items[size == 2 ? 0 : sample_row(0, 1, size)], tied.depth);
  }

  void encode(group part, string_span pivot) const {
    const std::size_t size = part.items.size();
    for (std::size_t i = 0; i < size; ++i) {
      if (i + rows_ahead < size) prefetch(part.items[i + rows_ahead], part.depth);
      part.items[i].code = coder.code(text_, rest_of(part.items[i], part.depth), pivot);
    }
  }

  /// Sorts by code, marks the strings that are thereby in place, and adds the ties to `open`.
  static void settle(group coded, std::vector<group>& open) {
    const std::span<coded_pair> items = coded.items;
    if (!std::ranges::is_sorted(items, {}, &coded_pair::code))
      sort_bucket(items.data(), items.size());
    for (std::size_t first = 0, last = 0; first < items.size(); first = last) {
      const std::uint64_t code = items[first].code;
      for (; last < items.size() && items[last].code == code; ++last) items[last].code = 0;
      const std::uint64_t progress = last - first == 1 ? 0 : coder.progress(code);
      items[first].code = 1;
      if (progress != 0)
        open.push_back({items.subspan(first, last - first), coded.depth + progress});
    }
  }

  /// Takes groups through all their rounds on this thread, but hands large ones back to the team.
  void finish(std::vector<group> open) {
    for (std::vector<group> next; !open.empty(); open.swap(next), next.clear()) {
      for (std::size_t i = 0; i < open.size(); ++i) {
        const group& later = open[std::min(i + groups_ahead, open.size() - 1)];
        for (const coded_pair& item : later.items.first(std::min(later.items.size(), rows_ahead)))
          prefetch(item, later.depth);
        if (open[i].items.size() > large_rows_) {
          const std::scoped_lock lock(guard_);
          large_.push_back(open[i]);
        } else {
          encode(open[i], pivot_of(open[i]));
          settle(open[i], next);
        }
      }
    }
  }

  /// One round by the whole team. The items pass through `scratch` and end up at `out`.
  void split(group tied, coded_pair* scratch, coded_pair* out) {
    const team workers(ctx_, tied.items.size());
    workers.split(tied.items.size(), [&, pivot = pivot_of(tied)](share part) {
      encode({tied.items.subspan(part.first, part.last - part.first), tied.depth}, pivot);
    });
    const auto buckets = partition_by_code(workers, tied.items, scratch);
    workers.for_each(buckets.size(), [&](std::size_t b) {
      const std::span items(out + (buckets[b].data() - scratch), buckets[b].size());
      if (out != scratch) std::ranges::copy(buckets[b], items.data());
      std::vector<group> open;
      settle({items, tied.depth}, open);
      finish(std::move(open));
    });
  }

  const context& ctx_;
  char_buffer text_;
  SpanOf span_of_;
  std::size_t large_rows_ = 0;
  std::mutex guard_;
  std::vector<group> large_;
};

}  // namespace kvtool::detail::cpu
