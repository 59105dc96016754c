#include "stream/value_list.hpp"

#include "columns/aggregates.hpp"
#include "columns/compound_key.hpp"
#include "columns/missing.hpp"
#include "columns/select_rows.hpp"

namespace kvtool::detail::stream {
namespace {

column repeated_byte(std::size_t rows, std::uint8_t byte) {
  column bytes(dtype::u8, rows);
  std::fill_n(bytes.as<std::uint8_t>(), rows, byte);
  return bytes;
}

/// What one result keeps of a key's values as they pass in ascending order.
struct kept_values {
  /// The codes at a quantile's two places.
  std::uint64_t lower = 0;
  std::uint64_t upper = 0;
  fold_deviations::state spread = {};
};

}  // namespace

value_list::value_list(dtype keys, dtype values, std::vector<statistic> results, const budget& room,
                       execution how, std::uint64_t total_bytes)
    : types_{keys, dtype::u8, values},
      results_(std::move(results)),
      pairs_({reduce_op::count, dtype::i64}, dtype::str, room, how, total_bytes) {}

void value_list::add(table_view rows) {
  const auto add_pairs = [&](column_view keys, column_view values) {
    pairs_.add({pack_keys(batch_view{keys, repeated_byte(keys.size(), 0), values})});
  };
  in_pieces({rows.keys, rows.values}, 0, 2 * pairs_.runs.room().batch_bytes(),
            [&](const batch_view& piece, std::size_t /*first*/) {
              if (piece[1].validity() == nullptr) return add_pairs(piece[0], piece[1]);
              const std::vector<std::int64_t> present = present_rows(piece[1]);
              add_pairs(gather(piece[0], present), gather(piece[1], present));
            });
}

void value_list::share_out(peers& team, column_view splitters) {
  // Each is above all the pairs of its key, and below those of any greater key.
  const column bounds = pack_keys(batch_view{splitters, repeated_byte(splitters.size(), 1)});
  sorted_ = own_range(team, pairs_.runs, bounds);
}

void value_list::advance() {
  if (++at_ < current_.keys.size()) return;
  batch pairs = sorted_->next_finished();
  if (pairs.empty()) throw error("a key has fewer values than rows");
  current_ = {std::move(unpack_keys(pairs[0], types_).back()), std::move(pairs[1])};
  at_ = 0;
}

batch value_list::results(column_view counts, column_view means) {
  const dtype type = types_.back();
  batch all;
  for (const statistic& each : results_)
    all.emplace_back(reduced_type(each.op, type), counts.size());
  std::vector<kept_values> kept;
  for (std::size_t key = 0; key < counts.size(); ++key) {
    const auto values = load<std::uint64_t>(counts.bytes(), key);
    const auto deviations = [&](std::byte* out) {
      return fold_deviations{current_.keys.view(), typed<double>(means.bytes()), out};
    };
    const auto code = [&] { return key_reader(current_.keys)[at_]; };
    kept.assign(results_.size(), {});
    count_type distinct = 0;
    for (std::uint64_t seen = 0, times = 0; seen < values; seen += times, ++distinct) {
      advance();
      times = load<std::uint64_t>(current_.values.bytes(), at_);
      for (std::size_t i = 0; i < results_.size(); ++i) {
        if (results_[i].op == reduce_op::stddev) {
          const fold_deviations fold = deviations(nullptr);
          for (std::uint64_t time = 0; time < times; ++time)
            fold.add(kept[i].spread, fold.read(at_), key);
        } else if (results_[i].op == reduce_op::median) {
          const quantile_place place(results_[i].quantile, values);
          if (place.lower - seen < times) kept[i].lower = code();
          if (place.upper - seen < times) kept[i].upper = code();
        }
      }
    }
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const auto [op, column, quantile] = results_[i];
      if (op == reduce_op::distinct) {
        store(all[i].bytes(), key, distinct);
      } else if (values == 0) {
        all[i].set_missing(key);
      } else if (op == reduce_op::stddev) {
        (void)deviations(all[i].bytes()).emit(key, kept[i].spread, values);
      } else if (op == reduce_op::median) {
        store(all[i].bytes(), key,
              quantile_of_codes({quantile, values}, type, kept[i].lower, kept[i].upper, code()));
      } else {
        throw invalid_argument("rows in batches do not take " + std::string(facts_of(op).name));
      }
    }
  }
  return all;
}

}  // namespace kvtool::detail::stream
