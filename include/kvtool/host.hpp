// The operations on host memory, for any C++17 compiler. No CUDA or Thrust header is needed, and
// the backend is chosen at run time.
#pragma once

#include <kvtool/column.hpp>
#include <kvtool/equal_bins.hpp>
#include <kvtool/error.hpp>
#include <kvtool/options.hpp>
#include <kvtool/reduce_op.hpp>
#include <kvtool/types.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kvtool {
namespace detail {
struct tuning;
}

/// `automatic` picks the one that should finish first. `cuda` without a GPU throws device_error.
enum class backend : std::uint8_t { automatic, cuda, cpu };

struct stage_time {
  std::string name;
  double seconds = 0;
};

/// What one or more calls did. Each call adds to it.
struct run_report {
  /// The backend of the latest call.
  backend ran_on = backend::cpu;
  /// The algorithms that ran, in order of first use.
  std::vector<std::string> path;
  std::vector<stage_time> stages;
  std::size_t peak_device_bytes = 0;
  /// The GPU's samples, which decide speed and never a result, follow from this. The first call to
  /// need one sets it. Set it beforehand to replay a run.
  std::optional<std::uint32_t> seed = std::nullopt;
};

struct execution {
  execution(backend choice = backend::automatic, run_report* report_to = nullptr)
      : where(choice), report(report_to) {}

  backend where;
  run_report* report;
  /// For kvtool's own tests, which drive small inputs down every route.
  const detail::tuning* thresholds = nullptr;
};

struct gpu_info {
  std::string name;
  std::string architecture;
  std::size_t total_bytes = 0;
  std::size_t free_bytes = 0;
};

/// Whether this library was built with its CUDA backend.
bool built_with_cuda();
/// The current GPU, if there is one that this build can use.
std::optional<gpu_info> find_gpu();

/// The strings of two inputs as integers in the same order.
struct dictionary_encoding {
  /// The distinct strings of both, ascending.
  column dictionary;
  /// For each row of each input, the i64 row of its string in `dictionary`.
  column a;
  column b;
};

/// Keys may be strings, except in the calls that have bins.
namespace host {

/// The distinct keys in ascending order, and their counts as i64.
column_table histogram(column_view keys, input_order order = input_order::any, execution how = {});

/// The same for a range of strings, such as a std::vector<std::string>.
template <class Range, detail::if_strings<Range> = 0>
column_table histogram(const Range& strings, input_order order = input_order::any,
                       execution how = {}) {
  return histogram(column(strings), order, how);
}

/// The words or lines of `text`, in their order.
column tokenize(std::string_view text, const token_options& options = {}, execution how = {});

/// The histogram of the words or lines of `text`, without making a column of them.
column_table count_tokens(std::string_view text, const token_options& options = {},
                          execution how = {});

dictionary_encoding encode(column_view a, column_view b = {}, execution how = {});

/// The elements of `dictionary` that the i64 `codes` name.
column decode(column_view dictionary, column_view codes);

/// One i64 count for each integer from `options.min` upwards.
column dense_histogram(column_view keys, const dense_options& options = {}, execution how = {});

/// Each value, as many times as its count says.
column expand(column_view values, column_view counts, execution how = {});

/// For each of `rows`, the value of the first table row with that key. Where there is none the
/// result holds `fill`, one element of the values' type, or zero if `fill` is empty.
column expand_by_key(table_view source, column_view rows, column_view fill = {},
                     execution how = {});

/// a minus b by key. Keys of different types are compared by exact value.
column_table diff(table_view a, table_view b, const diff_options& options = {}, execution how = {});

/// Each distinct key, and `op` of its values.
column_table reduce(table_view rows, reduce_op op, input_order order = input_order::any,
                    execution how = {});

/// For each of `keys`, the value of the first table row with that key or zero, and a u8 flag.
lookup_result<column, column> lookup(table_view source, column_view keys, execution how = {});

/// The `wanted` most frequent keys and their counts, by falling count and then by key.
column_table top(column_view keys, std::size_t wanted, input_order order = input_order::any,
                 execution how = {});

/// The distinct keys, and for each input row the i64 number of its key among them.
column_table inverse_index(column_view keys, execution how = {});

/// The distinct keys, and the first row that has each.
column_table first_occurrence(column_view keys, execution how = {});

/// A dense histogram in which each row adds its value.
column weighted_histogram(table_view rows, const dense_options& options = {}, execution how = {});

/// One i64 count for each bin of `range`.
column binned_histogram(column_view values, const equal_bins& range, execution how = {});
/// The same where each row's key picks the bin, which gets the sum of such rows' values.
column binned_histogram(table_view rows, const equal_bins& range, execution how = {});

}  // namespace host
}  // namespace kvtool
