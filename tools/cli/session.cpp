#include "cli/session.hpp"

#include <cstdio>

#include "cli/shared_input.hpp"
#include "cli/summary.hpp"

namespace kvtool::cli {
namespace {

std::optional<double> share_of(std::uint64_t done, std::optional<std::uint64_t> total) {
  return total > 0U ? std::optional(static_cast<double>(done) / static_cast<double>(*total))
                    : std::nullopt;
}

}  // namespace

session::session(const arguments& given, stream::peers& team)
    : given_(given),
      team_(team),
      room_(given.limits, team.neighbours()),
      output_(given, team, room_.temp_directory),
      progress_(team.is_alone()) {
  report_.ran_on = given.where == backend::cuda ? backend::cuda : backend::cpu;
}

stream::aggregator session::make_aggregator(stream::fold_rule rule, dtype key_type) {
  return {rule, key_type, room_, {how(), room_, total_bytes_.value_or(0)}};
}

io::input_options session::options_of(std::size_t index, wanted columns) const {
  io::input_options options = given_.reading;
  options.path = given_.inputs.at(index);
  options.columns.wanted = columns;
  options.temp_directory = room_.temp_directory;
  options.needs_order = columns != wanted::keys || given_.sorted;
  const token_options& tokens = options.text.tokens;
  if (!options.key_type &&
      (tokens.kind == token_kind::words || tokens.fold_case || tokens.strip_punctuation))
    options.key_type = dtype::str;
  if (index + given_.query_inputs < given_.inputs.size()) {
    if (!given_.value_files.empty()) options.values_path = given_.value_files.at(index);
    return options;
  }
  options.value_type.reset();
  const std::vector<std::string>& table_keys = given_.reading.columns.keys;
  options.columns = {
      .keys = given_.query_keys.empty() && table_keys.size() > 1 ? table_keys : given_.query_keys,
      .value = {},
      .usual_key = table_keys.empty() ? "" : table_keys.front()};
  return options;
}

std::span<input> session::open_inputs(wanted columns) {
  const detail::stage_timer timer(&report_, "read");
  total_bytes_ = 0;
  for (std::size_t index = 0; index < given_.inputs.size(); ++index) {
    const io::input_options options = options_of(index, columns);
    input& opened = inputs_.emplace_back(options, open_share(options, team_));
    if (columns == wanted::keys_and_value && given_.inputs.size() > 1 && !options.text.encoding)
      opened.watch_encoding();
    const auto bytes = opened.source().bytes_left();
    total_bytes_ = total_bytes_ && bytes ? std::optional(*total_bytes_ + *bytes) : std::nullopt;
  }
  if (columns != wanted::everything) keys_ = unify_keys(inputs_);
  // A GPU that was asked for must be there, even if no row comes to need it.
  if (given_.where == backend::cuda && columns != wanted::everything)
    (void)detail::choose_engine(how(), {});
  return inputs_;
}

void session::require_numeric_keys(dtype type) {
  if (keys_.is_compound()) throw usage_error("bins need a key of one column");
  if (keys_.type() != dtype::str) return;
  for (input& each : inputs_) {
    if (!each.source().fields().front().inferred)
      throw format_error(each.source().name() + ": its keys are strings, and bins need numbers");
    each.convert_to(0, type);
  }
  keys_ = key_columns({{"key", type}});
}

void session::advance(std::uint64_t rows, std::uint64_t file_bytes) {
  rows_in_ += rows;
  bytes_in_ += file_bytes;
  if (output_.rows() == 0 || !output_.is_terminal())
    progress_.show("reading", rows_in_, share_of(bytes_in_, total_bytes_));
}

void session::begin_output(const key_columns& keys, const io::schema& others,
                           std::optional<std::uint64_t> rows, bool bars) {
  total_rows_out_ = rows;
  output_.begin(keys, others, rows, bars);
}

void session::write_untimed(const io::batch_view& columns) {
  // Rows that go to a pipe may be on their way to this terminal.
  if (!output_.is_file()) progress_.clear();
  output_.write(columns);
  if (!output_.is_terminal() && (bytes_in_ >= total_bytes_.value_or(0) || total_rows_out_))
    progress_.show("writing", output_.rows(), share_of(output_.rows(), total_rows_out_));
}

void session::finish() {
  progress_.clear();
  timed("write", [&] { output_.complete(); });
  const run_summary summary(team_, inputs_, rows_in_, output_.rows());
  timed("write", [&] { output_.commit(); });
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start_;
  if (team_.is_first())
    std::fputs((given_.stats ? summary.json(report_, seconds.count()) : summary.notes()).c_str(),
               stderr);
}

}  // namespace kvtool::cli
