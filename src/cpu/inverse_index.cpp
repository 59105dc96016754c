// Numbering each row by the rank of its key: from a bitmap where the range is narrow, and otherwise
// from a sort of the rows that miss the frequent keys.
#include <atomic>
#include <bit>

#include "cpu/counters.hpp"
#include "cpu/frequent_keys.hpp"
#include "cpu/operations.hpp"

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

column_table number_in_window(const context& ctx, column_view keys, key_window window) {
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
  column_table result{column(keys.type(), starts.back()), column(dtype::i64, keys.size())};
  with_word(keys.type(), [&]<class Code>(Code) {
    sweepers.split(words.size(), [&](share part) {
      const key_writer<Code> found(result.keys.bytes(), keys.type());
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
    parallel_rows(keys.size(), [code_at, low = window.low, table = words.data(),
                                out = result.values.as<std::int64_t>()](std::size_t row) {
      const std::uint64_t bin = code_at(row) - low;
      const presence word = table[bin / presence::codes];
      out[row] = word.before + ones_in(word.bits & ((1U << bin % presence::codes) - 1));
    });
  });
  return result;
}

/// Rows in key order, whose ranks are known once each thread has counted the keys in its share.
template <class ItemAt>
class ranked_rows {
 public:
  ranked_rows(const context& ctx, std::size_t rows, ItemAt item_at)
      : workers_(ctx, rows), rows_(rows), item_at_(item_at) {
    starts_ = workers_.collect(rows, [&](share part) {
      std::size_t found = 0;
      for (std::size_t i = part.first; i < part.last; ++i) found += starts_key(item_at, i);
      return found;
    });
    to_offsets(starts_);
  }

  [[nodiscard]] column keys(dtype type) const {
    column found(type, starts_.back());
    with_word(type, [&]<class Code>(Code) {
      workers_.split(rows_, [&, item_at = item_at_](share part) {
        // A repeat is written too, and then overwritten by the next key.
        key_writer<Code>(found.bytes(), type).with_direct_form([&](auto put) {
          for (std::size_t i = part.first, rank = starts_[part.worker],
                           end = starts_[part.worker + 1];
               rank < end; ++i) {
            put(rank, static_cast<Code>(item_at(i).code));
            rank += starts_key(item_at, i);
          }
        });
      });
    });
    return found;
  }

  /// Writes each rank to the row that the item's payload names, unless it is a stand-in.
  void scatter(std::int64_t* out) const {
    constexpr std::size_t rows_ahead = 32;
    workers_.split(rows_, [&, item_at = item_at_](share part) {
      auto rank = static_cast<std::int64_t>(starts_[part.worker]) - 1;
      std::int64_t unused = 0;
      const auto place = [&](std::size_t i) {
        const std::uint64_t row = item_at(i).payload;
        return row == frequent_keys::stand_in ? &unused : out + row;
      };
      for (std::size_t i = part.first; i < part.last; ++i) {
        __builtin_prefetch(place(std::min(i + rows_ahead, part.last - 1)), 1);
        rank += starts_key(item_at, i);
        *place(i) = rank;
      }
    });
  }

 private:
  static std::size_t starts_key(const ItemAt& item_at, std::size_t i) {
    return i == 0 || item_at(i).code != item_at(i - 1).code ? 1 : 0;
  }

  team workers_;
  std::size_t rows_;
  ItemAt item_at_;
  std::vector<std::size_t> starts_;
};

template <class ItemAt>
column_table number_in_order(const context& ctx, column_view keys, ItemAt item_at) {
  const ranked_rows ranked(ctx, keys.size(), item_at);
  column_table result{ranked.keys(keys.type()), column(dtype::i64, keys.size())};
  ranked.scatter(result.values.as<std::int64_t>());
  return result;
}

column_table number_frequent(const context& ctx, column_view keys, const frequent_keys& frequent) {
  column numbers(dtype::i64, keys.size());
  std::int64_t* const out = numbers.as<std::int64_t>();
  const buffer<coded_pair> sorted = sorted_pairs(
      ctx, frequent.sieve(team(ctx, keys.size()), keys, {}, [out](const slotted_rows& rows) {
        std::ranges::copy(rows.slots, out + rows.first);
      }));
  const ranked_rows ranked(ctx, sorted.size(), pair_reader{sorted.data()});
  column found = ranked.keys(keys.type());
  std::vector<std::int64_t> ranks(frequent.size() + 1);
  frequent.find_in(found, [&](std::size_t slot, std::size_t row) {
    ranks[slot] = static_cast<std::int64_t>(row);
  });
  parallel_rows(keys.size(),
                [out, rank_of = ranks.data()](std::size_t row) { out[row] = rank_of[out[row]]; });
  ranked.scatter(out);
  return {std::move(found), std::move(numbers)};
}

}  // namespace

column_table inverse_index(const context& ctx, column_view keys) {
  if (!first_descent(ctx, keys)) {
    ctx.note("sorted-runs");
    return with_bits(keys.type(), [&]<class Bits>(Bits) {
      return number_in_order(ctx, keys, [codes = key_span<Bits>(keys)](std::size_t row) {
        return coded_pair{row, codes[row]};
      });
    });
  }
  // A word for each row costs less than sorting it, and 256 bins for each counter are 64 MiB.
  const std::size_t most_bins =
      std::min(presence::codes * keys.size(), 256 * ctx.thresholds.cpu_counters);
  if (const auto window = narrow_window(ctx, keys, most_bins))
    return number_in_window(ctx, keys, *window);
  if (const auto frequent = frequent_keys::sampled(ctx, keys))
    return number_frequent(ctx, keys, *frequent);
  const buffer<coded_pair> sorted = sorted_pairs(ctx, keys);
  return number_in_order(ctx, keys, pair_reader{sorted.data()});
}

}  // namespace kvtool::detail::cpu
