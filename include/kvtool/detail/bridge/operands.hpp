// What the doors hand to an operation: columns whose types are run-time values, and sinks for its
// results. All lie in the memory of the operation's site.
#pragma once

#include <kvtool/column.hpp>
#include <kvtool/reduce_op.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace kvtool::detail {

/// A matrix, row by row.
struct value_rows {
  value_rows() = default;
  value_rows(column_view all, std::size_t columns = 1) : elements(all), width(columns) {}
  [[nodiscard]] std::size_t rows() const { return elements.size() / width; }

  column_view elements;
  /// At least 1.
  std::size_t width = 1;
};

/// Neighbouring columns of a key. Each row starts `stride` bytes after the one before.
struct key_part : value_rows {
  key_part(value_rows cells) : key_part(cells, cells.width * size_of(cells.elements.type())) {}
  key_part(value_rows cells, std::size_t row_bytes) : value_rows(cells), stride(row_bytes) {}

  std::size_t stride;
};

/// Keys of one or more parts, the most significant first.
struct key_columns {
  key_columns() = default;
  key_columns(column_view keys, const std::int64_t* used_rows = nullptr)
      : parts{value_rows(keys)}, used(used_rows) {}
  [[nodiscard]] std::size_t rows() const { return parts.empty() ? 0 : parts.front().rows(); }
  [[nodiscard]] bool is_one_column() const { return parts.size() == 1 && parts.front().width == 1; }

  std::vector<key_part> parts;
  /// If not null, only so many leading rows count. Only a call that never waits has this.
  const std::int64_t* used = nullptr;
};

struct keyed_rows {
  key_columns keys;
  value_rows values;
};

/// What a request for room costs a sink.
enum class room_kind : std::uint8_t {
  /// The memory is there already, and the number of rows asked for is ignored.
  given,
  /// It allocates scratch memory, so any bound on the rows will do.
  bounded,
  /// It allocates what the caller keeps. It is asked at most once, for the result's own size.
  exact
};

/// What is known of a result before it is computed. Keys have the types and widths of the input's.
struct result_shape {
  dtype type = dtype::i64;
  std::size_t width = 1;
  std::size_t most_rows = SIZE_MAX;
  /// Whether it has just that many rows.
  bool is_exact = false;
};

/// Where a result goes.
template <class Place, class Kept>
class sink {
 public:
  /// Comes before all else.
  virtual void open(const result_shape& /*shape*/) {}

  /// In host memory a sink is only this place, to which the finished result is moved.
  [[nodiscard]] virtual Kept* kept() { return nullptr; }

  /// In a GPU's memory it is asked for room once a bound on the rows is known, and again if the
  /// work starts over. Only the result's rows are written, and an empty one may not ask at all.
  virtual Place reserve(std::size_t /*most_rows*/) { return {}; }
  [[nodiscard]] virtual room_kind room() const { return room_kind::bounded; }
  /// In a call that never waits, the rows that it may write. All sinks of a table have the same.
  [[nodiscard]] virtual std::size_t capacity() const { return SIZE_MAX; }
  /// A call that waits ends with this.
  virtual void close(std::size_t /*rows*/) {}

 protected:
  ~sink() = default;
};

/// Row i is at `bytes + i * stride`, aligned for its type.
template <class Byte>
struct strided {
  Byte* bytes = nullptr;
  std::size_t stride = 0;
};

/// One for each part of the keys.
using key_places = std::vector<strided<std::byte>>;

using column_sink = sink<std::byte*, column>;
using key_sink = sink<key_places, std::vector<column>>;
using keyed_sink = table<key_sink&, column_sink&>;

/// Counts or row numbers, which are wanted if there is a sink. Their type is i64 or u64 or, on a
/// GPU, i32 or u32 if that holds the number of input rows.
struct index_sink {
  column_sink* to = nullptr;
  dtype type = dtype::i64;
};

/// What to learn of a grouping. Any may be left out.
struct group_sinks {
  key_sink* keys = nullptr;
  index_sink counts = {};
  /// Each row's group.
  index_sink inverse = {};
  index_sink first_rows = {};
  /// Where each group starts among the members, and then the number of rows. Always 64-bit.
  column_sink* offsets = nullptr;
  /// The rows, group by group. Within a group they come in no particular order.
  index_sink members = {};
};

namespace cpu {
class groups;
}

/// Rows that are grouped already, in the form that their site folds fastest.
struct grouped {
  std::size_t size = 0;
  std::size_t rows = 0;
  /// If not null, the number of groups is only on the site yet, and `size` bounds it.
  const std::int64_t* used = nullptr;
  /// On a GPU, what `group_sinks` of these names took.
  column_view offsets = {};
  column_view members = {};
  /// On the CPU, each row's group and what has been derived from that.
  std::shared_ptr<const cpu::groups> numbered = nullptr;
};

enum class group_fact : std::uint8_t { counts, inverse, first_rows, offsets, stable_order };

/// A reduction with its parameters.
struct fold_spec {
  fold_spec(reduce_op which, std::optional<dtype> as = std::nullopt) : op(which), type(as) {}

  reduce_op op;
  /// For a sum or a mean, another type than its own.
  std::optional<dtype> type;
  /// The quantile that `reduce_op::median` stands for.
  double share = 0.5;
  /// For a sum: its state, in i64 words, so that it can be added to others.
  bool unrounded = false;
};

struct fold_request {
  value_rows values;
  fold_spec what;
  column_sink* out;
};

}  // namespace kvtool::detail
