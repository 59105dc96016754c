// The door from the Thrust headers into the compiled CUDA engine. Element types are run-time values
// here, and all pointers are device pointers. Every call has finished on its stream when it
// returns.
#pragma once

#include <kvtool/column.hpp>
#include <kvtool/options.hpp>
#include <kvtool/reduce_op.hpp>

#include <cstddef>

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

/// Where a result goes. An engine asks for room once it knows a bound on the rows, and may ask
/// again if it starts over. It writes only as many rows as the result has.
class column_sink {
 public:
  virtual std::byte* reserve(std::size_t most_rows) = 0;

 protected:
  ~column_sink() = default;
};

using table_sink = table<column_sink&, column_sink&>;

struct cuda_call {
  CUstream_st* stream = nullptr;
  /// Null: the library's own stream-ordered pool.
  scratch_resource* scratch = nullptr;
  /// Null: the defaults.
  const tuning* thresholds = nullptr;
  run_report* report = nullptr;
};

// Each returns the number of rows in its result.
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
