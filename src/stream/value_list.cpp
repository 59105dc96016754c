#include "stream/value_list.hpp"

#include "columns/compound_key.hpp"
#include "columns/folds.hpp"
#include "columns/missing.hpp"
#include "columns/select_rows.hpp"

namespace kvtool::detail::stream {
namespace {

column repeated_byte(std::size_t rows, std::uint8_t byte) {
  column bytes(dtype::u8, rows);
  std::fill_n(bytes.as<std::uint8_t>(), rows, byte);
  return bytes;
}

/// One key's values, as they come in ascending order. `Number` is double or wide_int.
template <class Number>
class key_summary {
 public:
  explicit key_summary(const std::vector<statistic>& results)
      : results_(results), kept_(results.size()) {}

  void start(count_type values, double mean) {
    values_ = values;
    mean_ = mean;
    seen_ = distinct_ = 0;
  }
  [[nodiscard]] bool is_whole() const { return seen_ == values_; }

  void add(Number value, count_type times) {
    greatest_ = value;
    ++distinct_;
    for (std::size_t i = 0; i < results_.size(); ++i) {
      for (count_type time = 0; results_[i].op == reduce_op::stddev && time < times; ++time)
        kept_[i].spread.add(static_cast<double>(value), mean_);
      if (results_[i].op != reduce_op::median) continue;
      if (std::cmp_less_equal(seen_, lower_middle(values_))) kept_[i].low = value;
      if (std::cmp_less_equal(seen_, upper_middle(values_))) kept_[i].high = value;
    }
    seen_ += times;
  }

  void put(std::size_t index, column& results, std::size_t row) {
    const reduce_op op = results_[index].op;
    auto [low, high, spread] = std::exchange(kept_[index], {});
    if (op == reduce_op::distinct) return store(results.bytes(), row, distinct_);
    if (op != reduce_op::stddev && op != reduce_op::median)
      throw invalid_argument("rows in batches do not take this operation");
    if (values_ == 0) return results.set_missing(row);
    if (op == reduce_op::stddev) return store(results.bytes(), row, spread.stddev(values_));
    if constexpr (std::is_same_v<Number, double>) {
      store(results.bytes(), row, median_of(low, high, greatest_));
    } else {
      store(results.bytes(), row, mean_of(low + high, 2));
    }
  }

 private:
  /// What one result keeps.
  struct findings {
    Number low = 0;
    Number high = 0;
    deviation_sums spread = {};
  };

  const std::vector<statistic>& results_;
  std::vector<findings> kept_;
  count_type values_ = 0;
  double mean_ = 0;
  count_type seen_ = 0;
  count_type distinct_ = 0;
  Number greatest_ = 0;
};

}  // namespace

value_list::value_list(dtype keys, dtype values, std::vector<statistic> results, const budget& room,
                       placement where)
    : types_{keys, dtype::u8, values},
      results_(std::move(results)),
      pairs_({reduce_op::count, dtype::i64}, dtype::str, room, std::move(where)) {}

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

column value_list::bounds_for(column_view keys) {
  return pack_keys(batch_view{keys, repeated_byte(keys.size(), 1)});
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
  const auto summarise = [&]<class Number>(key_summary<Number> seen, auto value_here) {
    for (std::size_t key = 0; key < counts.size(); ++key) {
      seen.start(load<count_type>(counts.bytes(), key),
                 means.empty() ? 0 : load<double>(means.bytes(), key));
      while (!seen.is_whole()) {
        advance();
        seen.add(value_here(value_reader(current_.keys)),
                 load<count_type>(current_.values.bytes(), at_));
      }
      for (std::size_t i = 0; i < all.size(); ++i) seen.put(i, all[i], key);
    }
  };
  if (is_float(type)) {
    summarise(key_summary<double>(results_), [&](value_reader values) { return values.real(at_); });
  } else {
    summarise(key_summary<wide_int>(results_),
              [&](value_reader values) { return is_text(type) ? 0 : values.integer(at_); });
  }
  return all;
}

}  // namespace kvtool::detail::stream
