// What the command line asked for.
#pragma once

#include <kvtool/accumulator.hpp>

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "data/shapes.hpp"
#include "io/source.hpp"
#include "io/writer.hpp"
#include "stream/peers.hpp"
#include "stream/row_join.hpp"

namespace kvtool::cli {

namespace stream = detail::stream;

/// Options that are each fine but do not go together. The exit status is 2.
struct usage_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One `--agg`. A count may have no column.
struct wanted_result {
  reduce_op op;
  std::string column;
  /// The operation as it was typed, and for a median the share of the values below it.
  std::string name;
  double quantile = 0.5;
};

struct arguments {
  std::vector<std::string> inputs;
  std::vector<std::string> value_files;
  /// How many of the inputs, at the end, are keys to look up and not tables.
  std::size_t query_inputs = 0;
  std::vector<std::string> query_keys;
  /// The second input's columns, where they have other names than the first's.
  io::chosen_names b_columns;
  /// What all inputs share.
  io::input_options reading;

  std::string output;
  std::optional<io::file_format> format;
  io::precision digits;
  bool spreadsheet = false;
  std::string plot;

  backend where = backend::automatic;
  resources limits;
  bool stats = false;
  std::optional<std::uint32_t> sampling_seed;

  bool sorted = false;
  bool dense = false;
  dense_options bins;
  std::optional<std::pair<double, double>> range;
  std::optional<std::size_t> top;
  bool percent = false;
  bool with_counts = false;
  join_kind join = join_kind::outer;
  stream::pairing pairs = stream::pairing::inner;
  bool changed = false;
  double tolerance = 0;
  bool exit_code = false;
  bool sides = false;
  reduce_op op = reduce_op::sum;
  std::vector<wanted_result> results;
  std::optional<std::string> fallback;

  data::recipe recipe{.rows = 1000000};
  std::uint64_t largest_value = 100;
};

/// All but those that give the numbers of rows.
inline std::vector<std::pair<std::string, reduce_op>> reduction_names() {
  std::vector<std::pair<std::string, reduce_op>> names;
  for (const detail::reduction_facts& each : detail::all_reductions) {
    if (each.op != reduce_op::argmin && each.op != reduce_op::argmax)
      names.emplace_back(each.name, each.op);
  }
  return names;
}

}  // namespace kvtool::cli
