// Where an operation runs: the CPU, or one stream of one GPU. A site offers the stages from which
// src/ops composes every operation, and serves one call. It takes back only objects that it made.
//
// On a GPU a stage only enqueues its work, so a number of rows may be known only there. One
// composition thus serves the call that waits and the call that never does.
#pragma once

#include <kvtool/async.hpp>
#include <kvtool/detail/bridge/operands.hpp>
#include <kvtool/equal_bins.hpp>

#include <functional>
#include <span>
#include <string_view>

#include "columns/byte_source.hpp"

namespace kvtool::detail {

/// A number of rows: `most`, or fewer if `used` points to a smaller number in the site's memory.
struct extent {
  extent(std::size_t rows = 0, const std::int64_t* on_site = nullptr) : most(rows), used(on_site) {}

  std::size_t most;
  const std::int64_t* used;
};

/// A column of which only some leading rows may count.
struct counted_view {
  [[nodiscard]] extent rows() const { return {view.size(), used}; }

  column_view view;
  const std::int64_t* used = nullptr;
};

struct fault_report {
  async::fault kind;
  std::uint64_t row;
};

/// What stages find: the rows of a result, and the first row with a fault.
class findings {
 public:
  virtual ~findings() = default;

  /// Needed before a fold or a step reports to them. Other stages clear them themselves.
  virtual void clear() = 0;
  [[nodiscard]] virtual extent rows(std::size_t most) const = 0;
  // These two wait for the site.
  virtual std::size_t wait() = 0;
  [[nodiscard]] virtual std::optional<fault_report> fault() const = 0;
};

/// One column that a stage writes: on its way to a sink, or in scratch memory.
class result {
 public:
  result(const result_shape& known, std::size_t most_rows) : shape(known), capacity(most_rows) {}
  virtual ~result() = default;

  /// For a writer that knows the rows. A stage that is given the result afterwards fills that room.
  virtual std::byte* room(std::size_t rows) = 0;
  [[nodiscard]] virtual std::byte* written() = 0;
  /// Ends a call that waits. A wait must follow.
  virtual void deliver(std::size_t rows) = 0;

  template <class T>
  T* room_as(std::size_t rows) {
    return reinterpret_cast<T*>(room(rows));
  }
  [[nodiscard]] column_view view(std::size_t rows) {
    return {shape.type, written(), rows * shape.width};
  }

  result_shape shape;
  std::size_t capacity;
};

/// The keys of one or two inputs as one column of numbers in the same order, and the way back.
class key_codes {
 public:
  virtual ~key_codes() = default;

  /// Where a stage writes the distinct codes of its result. Null if the keys have no sink.
  [[nodiscard]] virtual result* distinct() = 0;
  /// Turns them into keys. It waits if the site may.
  virtual void deliver(findings& found) = 0;
  [[nodiscard]] virtual key_columns delivered() const = 0;

  counted_view first;
  counted_view second;
};

/// Those that are null are not wanted. They have the meanings of `group_sinks`.
struct group_outputs {
  result* keys = nullptr;
  result* counts = nullptr;
  result* inverse = nullptr;
  result* first_rows = nullptr;
  result* offsets = nullptr;
  result* members = nullptr;
};

/// A grouping in scratch memory.
struct held_groups : grouped {
  std::vector<std::unique_ptr<result>> memory = {};
};

struct fold_task {
  value_rows values;
  fold_spec what;
  std::byte* out;
  /// Told of the first group whose result does not fit. It may be null if all must.
  findings* found;
};

/// `bins` whole numbers from `min` on, or those of a range.
struct bin_rule {
  wide_int min;
  std::size_t bins;
  bool drop_outside;
  std::optional<equal_bins> range = std::nullopt;
};

struct bin_reach {
  /// How many bins reach the largest key.
  std::uint64_t bins;
  /// Whether some key may still have none.
  bool has_strays;
};

struct search_job {
  counted_view table;
  bool is_sorted;
  /// One for each row of the table. Without them, a row's value is its i64 number.
  std::optional<column_view> values;
  counted_view queries;
  /// The bits of the value for a key that is not there.
  std::uint64_t fill;
  /// Either may be null.
  std::byte* out;
  std::uint8_t* found;
};

/// What the message of a fault needs.
struct fault_context {
  /// Those that its row counts: the input's for a key without a bin, and otherwise the result's.
  key_columns keys = {};
  dtype result = dtype::i64;
  const bin_rule* bins = nullptr;
};

struct step;

class site {
 public:
  virtual ~site() = default;

  /// Whether the host may wait for the site, and so read what stages have found.
  [[nodiscard]] virtual bool may_wait() const = 0;
  /// Whether the call's arguments and sinks are in host memory.
  [[nodiscard]] virtual bool serves_host() const = 0;
  /// An argument of numbers, in the site's memory.
  virtual column_view bring(column_view argument) = 0;
  /// Copies a few numbers from the site's memory, once all work is done.
  virtual column read(column_view numbers) = 0;
  virtual void wait() = 0;
  /// False if so much can surely not be allocated.
  [[nodiscard]] virtual bool may_hold(std::uint64_t bytes) const = 0;

  /// Without a sink, the result stays in scratch memory.
  virtual std::unique_ptr<result> open(column_sink* to, const result_shape& shape) = 0;
  virtual std::unique_ptr<findings> start_findings() = 0;
  /// Ends a call that never waits. `found` is null if there can be no fault.
  virtual void leave_status(const findings* /*found*/, extent /*rows*/, std::size_t /*capacity*/,
                            const fault_context& /*names*/) {}

  // Grouping. A sorted hint is checked at once.

  /// Both inputs are arguments of the call, with the same types. `second` may have no parts. With
  /// `only_counts`, the codes will serve for nothing but the distinct keys and 64-bit counts.
  virtual std::unique_ptr<key_codes> code(const key_columns& first, const key_columns& second,
                                          key_sink* out, bool only_counts) = 0;
  /// Codes that lie in the site's memory already.
  virtual std::unique_ptr<key_codes> take_codes(counted_view codes) = 0;
  virtual void group(key_codes& keys, input_order order, const group_outputs& out,
                     findings& found) = 0;
  /// The narrowest type in which the site's stages write numbers up to `most`.
  [[nodiscard]] virtual dtype row_type(std::size_t most) const = 0;
  virtual void describe(const grouped& groups, group_fact fact, result& out) = 0;
  /// The offsets, and each group's members by their element of `by`, if given, and then by row.
  virtual held_groups arrange(const grouped& groups, const column_view* by, bool descending) = 0;

  // Folding

  /// Groups without rows are passed over.
  virtual void fold(const grouped& groups, std::span<const fold_task> tasks) = 0;
  /// A grouping that carries its fold along.
  virtual void fold_by_key(key_codes& keys, input_order order, value_rows values,
                           const fold_spec& what, result& out, findings& found) = 0;
  /// The same with a sign, over both inputs. Their values are both integers or both floats.
  virtual void subtract(key_codes& keys, const diff_options& options, value_rows a, value_rows b,
                        result& out, findings& found) = 0;
  /// A result for each of `bins` numbers from 0 that has rows. Rows with the number `bins` belong
  /// to none. The numbers have the type that `row_type(bins)` names.
  virtual void fold_bins(counted_view numbers, std::size_t bins, const fold_task& task) = 0;
  /// Waits for the site.
  virtual bin_reach reach(column_view keys, wide_int min) = 0;
  /// Counts, or folds `weights`, straight into the bins. Returns false, having done nothing, if the
  /// site has no such way. `found` may be null if there can be no fault.
  virtual bool total_bins(const bin_rule& rule, counted_view keys, const column_view* weights,
                          const fold_spec& what, result& out, findings* found) = 0;

  // Moving rows

  /// For each query, the first row of the table that has its code.
  virtual void search(const search_job& job) = 0;
  virtual void expand(value_rows values, counted_view counts, result& out, findings& found) = 0;
  /// Gives each row of a grouping its group's row of `values`.
  virtual void spread(const grouped& groups, value_rows values, result& out) = 0;
  /// Replaces numbers with the totals before each, which saturate above `max_rows`.
  virtual void scan(std::uint64_t* numbers, std::size_t size) = 0;
  /// The `wanted` rows with the highest counts, which add up to `total`, and then the lowest keys.
  virtual void select(counted_view keys, column_view counts, std::size_t total, std::size_t wanted,
                      table<result&, result&> out, findings& found) = 0;
  /// Does one of site/steps.hpp for each row, in any order.
  virtual void each_row(extent rows, const step& work, findings* found = nullptr) = 0;

  // From host memory to host memory

  virtual column_table count_strings(column_view strings, input_order order) = 0;
  /// Words that were all punctuation stay in, as empty strings, here and in `count_tokens`.
  virtual column tokenize(std::string_view text, const token_options& options) = 0;
  virtual column_table count_tokens(std::string_view text, const token_options& options) = 0;
  /// Gets a batch's histogram, and the number of its rows.
  using batch_consumer = std::function<void(column_table, std::size_t)>;
  /// Counts keys in batches of at most `batch_rows`, reading each straight to where it is counted.
  virtual void count_stored(const stored_column& keys, std::size_t batch_rows,
                            const batch_consumer& consume) = 0;
};

}  // namespace kvtool::detail
