// Numbering each row by the rank of its key: from a bitmap where the range is narrow, and otherwise
// from a sort of the rows that miss the frequent keys.
#include <atomic>
#include <bit>

#include "cpu/counters.hpp"
#include "cpu/frequent_keys.hpp"
#include "cpu/operations.hpp"
#include "cpu/runs.hpp"

namespace kvtool::detail::cpu {
namespace {

/// 32 consecutive codes.
struct presence {
  static constexpr std::uint32_t codes = 32;

  std::uint32_t bits;
  /// How many keys lie below them.
  std::uint32_t before;
};

/// The baseline x86-64 has no such instruction, and the compiler's stand-in is a call.
constexpr std::uint32_t ones_in(std::uint32_t bits) {
  bits -= bits >> 1 & 0x55555555U;
  bits = (bits & 0x33333333U) + (bits >> 2 & 0x33333333U);
  return ((bits + (bits >> 4)) & 0x0F0F0F0FU) * 0x01010101U >> 24;
}

// These three store each row's number in `out`, and return the distinct keys.

column number_in_window(const context& ctx, column_view keys, key_window window,
                        std::int64_t* out) {
  ctx.note("presence-bitmap");
  const team workers(ctx, keys.size());
  const buffer<presence> words(divide_up(window.bins, presence::codes));
  const team sweepers(ctx, words.size());
  sweepers.split(words.size(), [&](share part) {
    std::fill(&words[part.first], words.data() + part.last, presence{});
  });
  with_codes(keys, [&](auto code_at) {
    workers.split(keys.size(), [&](share part) {
      const auto bin_at = [code_at, low = window.low](std::size_t row) {
        return code_at(row) - low;
      };
      presence* const table = words.data();
      if (workers.size() == 1) {
        for (std::size_t row = part.first; row < part.last; ++row)
          table[bin_at(row) / presence::codes].bits |= 1U << bin_at(row) % presence::codes;
        return;
      }
      // Rows whose bit is set already, which are most, must not take the line from other threads.
      std::array<std::uint32_t, 512> unseen;
      for (std::size_t row = part.first; row < part.last;) {
        std::size_t count = 0;
        for (const std::size_t end = std::min(part.last, row + unseen.size()); row < end; ++row) {
          const auto bin = static_cast<std::uint32_t>(bin_at(row));
          unseen[count] = bin;
          count +=
              ~std::atomic_ref(table[bin / presence::codes].bits).load(std::memory_order_relaxed) >>
                  bin % presence::codes &
              1;
        }
        for (const std::uint32_t bin : std::span(unseen.data(), count))
          __builtin_prefetch(&table[bin / presence::codes], 1);
        for (const std::uint32_t bin : std::span(unseen.data(), count))
          std::atomic_ref(table[bin / presence::codes].bits)
              .fetch_or(1U << bin % presence::codes, std::memory_order_relaxed);
      }
    });
  });

  auto starts = sweepers.collect(words.size(), [&](share part) {
    std::size_t found = 0;
    for (std::size_t word = part.first; word < part.last; ++word)
      found += ones_in(words[word].bits);
    return found;
  });
  to_offsets(starts);
  column distinct(keys.type(), starts.back());
  with_word(keys.type(), [&]<class Code>(Code) {
    sweepers.split(words.size(), [&](share part) {
      const key_writer<Code> found(distinct.bytes(), keys.type());
      std::size_t row = starts[part.worker];
      for (std::size_t word = part.first; word < part.last; ++word) {
        words[word].before = static_cast<std::uint32_t>(row);
        for (std::uint32_t bits = words[word].bits; bits != 0; bits &= bits - 1)
          found.put(row++, static_cast<Code>(window.low + word * presence::codes +
                                             std::countr_zero(bits)));
      }
    });
  });
  with_codes(keys, [&](auto code_at) {
    parallel_rows(
        keys.size(), [code_at, low = window.low, table = words.data(), out](std::size_t row) {
          const std::uint64_t bin = code_at(row) - low;
          const presence word = table[bin / presence::codes];
          out[row] = word.before + ones_in(word.bits & ((1U << bin % presence::codes) - 1));
        });
  });
  return distinct;
}

/// The items are in key order, and each payload is a row or a stand-in. `meanwhile` gets the keys
/// before any number is stored.
template <class ItemAt>
column number_in_order(const context& ctx, dtype type, std::size_t items, ItemAt item_at,
                       std::int64_t* out, const std::function<void(column_view)>& meanwhile = {}) {
  constexpr std::size_t rows_ahead = 32;
  const auto changes = changes_of([item_at](std::size_t i) { return item_at(i).code; });
  const run_finder runs(ctx, items, changes);
  column distinct(type, runs.size());
  // Neither loop branches on where a run starts.
  with_word(type, [&]<class Code>(Code) {
    runs.split([&, item_at, changes](share part, std::size_t rank, std::size_t end) {
      // A repeat is written too, and then overwritten by the next key.
      key_writer<Code>(distinct.bytes(), type).with_direct_form([&](auto put) {
        for (std::size_t i = part.first; rank < end; ++i) {
          put(rank, static_cast<Code>(item_at(i).code));
          rank += i == 0 || changes(i) ? 1 : 0;
        }
      });
    });
  });
  if (meanwhile) meanwhile(distinct);
  runs.split([=](share part, std::size_t started, std::size_t /*end*/) {
    std::int64_t unused = 0;
    const auto place = [&](std::size_t i) {
      const std::uint64_t row = item_at(i).payload;
      return row == frequent_keys::stand_in ? &unused : out + row;
    };
    for (std::size_t i = part.first; i < part.last; ++i) {
      __builtin_prefetch(place(std::min(i + rows_ahead, part.last - 1)), 1);
      started += i == 0 || changes(i) ? 1 : 0;
      *place(i) = static_cast<std::int64_t>(started - 1);
    }
  });
  return distinct;
}

column number_frequent(const context& ctx, column_view keys, const frequent_keys& frequent,
                       std::int64_t* out) {
  const buffer<coded_pair> sorted = sorted_pairs(
      ctx, frequent.sieve(team(ctx, keys.size()), keys, {}, [out](const slotted_rows& rows) {
        std::ranges::copy(rows.slots, out + rows.first);
      }));
  const auto rank_slots = [&](column_view distinct) {
    std::vector<std::int64_t> ranks(frequent.size() + 1);
    frequent.find_in(distinct, [&](std::size_t slot, std::size_t row) {
      ranks[slot] = static_cast<std::int64_t>(row);
    });
    parallel_rows(keys.size(),
                  [out, rank_of = ranks.data()](std::size_t row) { out[row] = rank_of[out[row]]; });
  };
  return number_in_order(ctx, keys.type(), sorted.size(), pair_reader{sorted.data()}, out,
                         rank_slots);
}

}  // namespace

column_table inverse_index(const context& ctx, column_view keys) {
  column numbers(dtype::i64, keys.size());
  auto* const out = numbers.as<std::int64_t>();
  // A word for each row costs less than sorting it, and 256 bins for each counter are 64 MiB.
  const std::size_t most_bins =
      std::min(presence::codes * keys.size(), 256 * ctx.thresholds.cpu_counters);
  column distinct;
  if (!first_descent(ctx, keys)) {
    ctx.note("sorted-runs");
    with_bits(keys.type(), [&]<class Bits>(Bits) {
      const auto item_at = [codes = key_span<Bits>(keys)](std::size_t row) {
        return coded_pair{row, codes[row]};
      };
      distinct = number_in_order(ctx, keys.type(), keys.size(), item_at, out);
    });
  } else if (const auto window = narrow_window(ctx, keys, most_bins)) {
    distinct = number_in_window(ctx, keys, *window, out);
  } else if (const auto frequent = frequent_keys::sampled(ctx, keys)) {
    distinct = number_frequent(ctx, keys, *frequent, out);
  } else {
    const buffer<coded_pair> sorted = sorted_pairs(ctx, keys);
    distinct = number_in_order(ctx, keys.type(), keys.size(), pair_reader{sorted.data()}, out);
  }
  return {std::move(distinct), std::move(numbers)};
}

}  // namespace kvtool::detail::cpu
