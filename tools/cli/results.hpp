// The way from a command's finished rows to its output: all of them in key order, or the top ones.
#pragma once

#include "cli/session.hpp"

namespace kvtool::cli {

/// The key and then the results of this rank's next rows, in key order. No columns at the end.
using result_source = std::function<io::batch()>;

/// What --top ranks by: the first result, or its distance from zero.
enum class ranking : std::uint8_t { value, magnitude };

/// `has_counts` says that the first result is one, and so can be drawn as a bar.
void write_results(session& run, const io::schema& fields, const result_source& next,
                   bool has_counts, ranking order = ranking::value);

/// A source of just these rows.
result_source only(io::batch rows);

}  // namespace kvtool::cli
