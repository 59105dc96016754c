// Calls that put work on a CUDA stream and return without waiting for it. They allocate nothing and
// read nothing back, so a CUDA graph can capture them and replay them on other data. This header
// needs neither nvcc nor Thrust. Every column is in the current device's memory.
//
// A call throws only for what the host can see, such as a workspace that is too small or an output
// that overlaps an input. What is wrong with the data shows in its status, and never makes it write
// outside its outputs.
#pragma once

#include <kvtool/column.hpp>
#include <kvtool/options.hpp>
#include <kvtool/reduce_op.hpp>
#include <kvtool/types.hpp>

#include <cstddef>
#include <cstdint>
#include <type_traits>

struct CUstream_st;

namespace kvtool::async {

enum class fault : std::uint8_t {
  none,
  /// The result has more rows than an output holds. Its first rows were written.
  too_little_room,
  negative_count,
  /// The counts add up to more than 2^63 - 1.
  too_many_rows,
  /// An integer result does not fit its type.
  overflow,
  key_out_of_range
};

/// What a call found. It is written in device memory by the call's last step.
struct status {
  /// The result's rows, whether or not they all had room. After bad counts, 0.
  std::int64_t rows;
  /// The first row with the fault, from 0: of the result for an overflow or too little room, and
  /// otherwise of the input.
  std::int64_t fault_row;
  async::fault fault;

  /// What `check` needs to word the error. Its layout may change.
  struct wording {
    dtype key_type;
    dtype result_type;
    bool key_goes_on;
    bool has_bins;
    bool min_is_negative;
    std::uint64_t key;
    std::uint64_t min;
    std::uint64_t bins;
  } detail;
};

/// Throws what the waiting call would have thrown, or invalid_argument for too little room.
/// `outcome` is a copy in host memory.
void check(const status& outcome);

/// A column whose number of rows may be known only on the device.
struct input {
  input(column_view all, const std::int64_t* used = nullptr) : column(all), rows(used) {}

  column_view column;
  /// If not null, only this many leading rows count, or all if it is more. Often `&status->rows`.
  const std::int64_t* rows;
};

/// Room for `capacity` elements. The default asks for nothing.
struct output {
  output() = default;
  output(dtype element, std::byte* first, std::size_t size)
      : type(element), bytes(first), capacity(size) {}
  template <class T, std::enable_if_t<detail::has_dtype_v<T>, int> = 0>
  output(T* first, std::size_t size)
      : output(dtype_of<T>(), reinterpret_cast<std::byte*>(first), size) {}

  dtype type = dtype::i64;
  std::byte* bytes = nullptr;
  std::size_t capacity = 0;
};

/// Where a call runs. Calls on one stream may share a workspace, whose contents never matter.
struct call {
  CUstream_st* stream = nullptr;
  std::byte* workspace = nullptr;
  std::size_t workspace_size = 0;
  /// In device memory. It may be the record that holds an input's number of rows.
  status* outcome = nullptr;
};

enum class operation : std::uint8_t {
  unique,
  reduce,
  dense_histogram,
  expand,
  diff,
  lookup,
  dense_reduce,
  isin,
  join
};

/// The most that a call will be given.
struct limits {
  /// Rows of input: for `diff` of both sides together, for `join` of the longer side, and for
  /// `lookup` and `isin` of the table or, if keys are narrower than 32 bits and there are more of
  /// them, of the keys looked up.
  std::size_t rows = 0;
  /// Bins, for `dense_histogram` and `dense_reduce`.
  std::size_t bins = 0;
  dtype keys = dtype::i64;
  dtype values = dtype::f64;
  /// Elements in a row of values.
  std::size_t width = 1;
};

/// A workspace size that serves every such call within `most` on the current device.
std::size_t workspace_bytes(operation which, const limits& most);

/// Counts and row numbers are 64-bit integers, or 32-bit ones if those hold the input's size.
struct unique_outputs {
  output keys;
  output counts = {};
  /// Each input row's place among all the distinct keys, even those that had no room.
  output inverse = {};
  output first_rows = {};
};

/// The distinct keys.
void unique(const call& on, input keys, const unique_outputs& out,
            key_order order = key_order::ascending);

/// Each distinct key, and `op` of each of the `width` values in its rows. `results` has the type
/// that the waiting call gives.
void reduce(const call& on, input keys, column_view values, reduce_op op, output distinct,
            output results, std::size_t width = 1);

/// `op` of each of the `width` values in the rows of each integer from `options.min` upwards, for
/// as many as `results` holds. An integer without rows gets zeros, or -1 from argmin and argmax.
void dense_reduce(const call& on, input keys, column_view values, reduce_op op, output results,
                  const dense_options& options = {}, std::size_t width = 1);

/// A 64-bit count for each integer from `options.min` upwards, in as many bins as `counts` holds.
void dense_histogram(const call& on, input keys, output counts, const dense_options& options = {});
/// The same, where each row adds its weight. `totals` has the type of a sum.
void dense_histogram(const call& on, input keys, column_view weights, output totals,
                     const dense_options& options = {});

/// Each row of `width` values, as many times as its count says.
void expand(const call& on, column_view values, input counts, output out, std::size_t width = 1);

/// a minus b by key. The keys have one type, and the values are both integers or both floats.
void diff(const call& on, table<input, column_view> a, table<input, column_view> b, output keys,
          output differences, join_kind join = join_kind::outer, std::size_t width = 1);

/// For each of `keys`, the value of the first table row with that key, or else `fill`, which is one
/// element in host memory or none for zero. `found` gets a byte that is 1 or 0. `values` may be the
/// very memory of `keys`.
void lookup(const call& on, table<input, column_view> source, input keys, output values,
            output found = {}, column_view fill = {});

/// For each query, a byte that is 1 if it is among `keys` and otherwise 0.
void isin(const call& on, input queries, input keys, output found);

/// The i64 rows of each pair with equal keys, by left row and then by right row.
void join(const call& on, input left, input right, output left_rows, output right_rows,
          join_kind kind = join_kind::inner);

}  // namespace kvtool::async
