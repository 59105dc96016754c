// The door into the compiled CUDA engine. Element types are run-time values here, and all pointers
// are device pointers. Every call has finished on its stream when it returns, and throws
// invalid_argument if that stream is being captured.
#pragma once

#include <kvtool/column.hpp>
#include <kvtool/equal_bins.hpp>
#include <kvtool/options.hpp>
#include <kvtool/reduce_op.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

struct CUstream_st;

namespace kvtool {
struct run_report;
}

namespace kvtool::detail {

struct tuning;

/// Device memory that lives for one call.
class scratch_resource {
 public:
  virtual std::byte* allocate(std::size_t bytes) = 0;
  virtual void deallocate(std::byte* block, std::size_t bytes) noexcept = 0;

 protected:
  ~scratch_resource() = default;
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

/// Where a result goes. An engine asks for room once it knows a bound on the rows, and may ask
/// again if it starts over. It writes only as many rows as the result has, and may not ask at all
/// for an empty one.
template <class Place>
class sink {
 public:
  virtual Place reserve(std::size_t most_rows) = 0;
  [[nodiscard]] virtual room_kind room() const { return room_kind::bounded; }

 protected:
  ~sink() = default;
};

using column_sink = sink<std::byte*>;
using table_sink = table<column_sink&, column_sink&>;

/// Eight columns, of which each may be a 128-bit integer and so count twice.
inline constexpr std::size_t most_key_columns = 16;

/// One column of a compound key. Row i is at `bytes + i * stride`, aligned for its type.
template <class Byte>
struct strided {
  Byte* bytes = nullptr;
  std::size_t stride = 0;
};

/// Keys of one or more columns, the most significant first.
struct key_columns {
  key_columns() = default;
  key_columns(column_view keys) : rows(keys.size()) {
    add(keys.type(), keys.bytes(), size_of(keys.type()));
  }
  void add(dtype type, const std::byte* bytes, std::size_t stride) {
    types.at(count) = type;
    columns.at(count++) = {bytes, stride};
  }

  std::array<dtype, most_key_columns> types{};
  std::array<strided<const std::byte>, most_key_columns> columns{};
  std::size_t count = 0;
  std::size_t rows = 0;
};

/// A place for each of the input's key columns, which keep their types.
using key_places = std::array<strided<std::byte>, most_key_columns>;
using key_sink = sink<key_places>;

/// Takes keys of one column.
class plain_key_sink final : public key_sink {
 public:
  plain_key_sink(column_sink& column, dtype type) : column_(column), width_(size_of(type)) {}
  key_places reserve(std::size_t most_rows) override {
    return {{{column_.reserve(most_rows), width_}}};
  }
  [[nodiscard]] room_kind room() const override { return column_.room(); }

 private:
  column_sink& column_;
  std::size_t width_;
};

/// A matrix, row by row. A sink for such values is asked for rows, of `width` elements each.
struct value_rows {
  value_rows() = default;
  value_rows(column_view all, std::size_t columns = 1) : elements(all), width(columns) {}
  [[nodiscard]] std::size_t rows() const { return elements.size() / width; }

  column_view elements;
  /// At least 1.
  std::size_t width = 1;
};

struct keyed_rows {
  key_columns keys;
  value_rows values;
};

using keyed_sink = table<key_sink&, column_sink&>;

/// Counts or row numbers, which are wanted if there is a sink. Their type is i64 or u64, or else
/// i32 or u32 if that holds the number of input rows; otherwise the call throws invalid_argument.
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

/// The offsets and members that `cuda_group` wrote.
struct device_groups {
  [[nodiscard]] std::size_t size() const { return offsets.size() - 1; }

  column_view offsets;
  column_view members;
};

struct fold_request {
  value_rows values;
  reduce_op op;
  column_sink* out;
};

struct cuda_call {
  CUstream_st* stream = nullptr;
  /// Null: the library's own stream-ordered pool.
  scratch_resource* scratch = nullptr;
  /// Null: the defaults.
  const tuning* thresholds = nullptr;
  run_report* report = nullptr;
};

// Each returns the number of rows in its result.

std::size_t cuda_group(const cuda_call& call, const key_columns& keys, input_order order,
                       const group_sinks& out);
/// The `wanted` most frequent keys and their i64 counts, by falling count and then by key.
std::size_t cuda_top(const cuda_call& call, const key_columns& keys, std::size_t wanted,
                     input_order order, keyed_sink out);
/// Any operation, of each column of values. Results have the type that `reduction::result` names.
std::size_t cuda_reduce(const cuda_call& call, const keyed_rows& rows, reduce_op op,
                        input_order order, keyed_sink out);
/// Both sides have the same key types and width. Their values are both integers or both floats.
/// Differences are i64, or the narrowest float that holds both sides' types.
std::size_t cuda_diff(const cuda_call& call, const keyed_rows& a, const keyed_rows& b,
                      const diff_options& options, keyed_sink out);
/// The same reductions, for rows that are grouped already. `keys` has a row for each group, and
/// serves only to name the one whose sum does not fit.
std::size_t cuda_fold(const cuda_call& call, device_groups groups, const key_columns& keys,
                      std::initializer_list<fold_request> requests);

enum class group_fact : std::uint8_t { counts, inverse, first_rows, stable_order };
std::size_t cuda_describe(const cuda_call& call, device_groups groups, group_fact fact,
                          index_sink out);

/// Each row of values, as many times as its count says.
std::size_t cuda_expand_rows(const cuda_call& call, value_rows values, column_view counts,
                             column_sink& out);
/// For each of `keys`, the value of the first table row with that key, or else `fill`, which is one
/// element in host memory. `found`, if not null, gets a byte that is 1 or 0.
std::size_t cuda_lookup(const cuda_call& call, table_view source, column_view keys,
                        column_view fill, column_sink& values, column_sink* found);

/// The sum of each bin's values, in the type that `total_t` names.
std::size_t cuda_weighted_histogram(const cuda_call& call, table_view rows,
                                    const dense_options& options, column_sink& totals);
/// With null `weights`, i64 counts. Otherwise sums, as for `cuda_weighted_histogram`.
std::size_t cuda_binned_histogram(const cuda_call& call, column_view values,
                                  const column_view* weights, const equal_bins& range,
                                  column_sink& totals);

std::size_t cuda_histogram(const cuda_call& call, column_view keys, input_order order,
                           table_sink out);
std::size_t cuda_dense_histogram(const cuda_call& call, column_view keys,
                                 const dense_options& options, column_sink& counts);
std::size_t cuda_expand(const cuda_call& call, column_view values, column_view counts,
                        column_sink& out);
/// `fill` is one element in host memory.
std::size_t cuda_expand_by_key(const cuda_call& call, table_view source, column_view rows,
                               column_view fill, column_sink& out);
/// `op` is not count.
std::size_t cuda_reduce(const cuda_call& call, table_view rows, reduce_op op, input_order order,
                        table_sink out);
/// Both sides have one key type. Their values are both integers or both floats.
std::size_t cuda_diff(const cuda_call& call, table_view a, table_view b,
                      const diff_options& options, table_sink out);

}  // namespace kvtool::detail
