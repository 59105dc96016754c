#include "cli/session.hpp"

#include <bit>
#include <cstdio>

#include "cli/shared_input.hpp"
#include "cli/summary.hpp"

namespace kvtool::cli {
namespace {

std::optional<double> share_of(std::uint64_t done, std::optional<std::uint64_t> total) {
  return total > 0U ? std::optional(static_cast<double>(done) / static_cast<double>(*total))
                    : std::nullopt;
}

/// Each of these parts doubles the readings that it takes to report unsorted input.
constexpr std::size_t most_reordered_parts = 3;
/// Keeping every layout of thousands of files would only slow their opening.
constexpr std::size_t most_earlier_layouts = 64;

io::chosen_names names_in(const io::source& file) {
  io::chosen_names names;
  for (const io::field& each : file.fields())
    (names.keys.size() < file.key_count() ? names.keys : names.values).push_back(each.name);
  return names;
}

void require_typed_columns(const io::input_options& reading, std::span<const input> inputs) {
  for (const io::column_type& each : reading.column_types) {
    const auto has_it = [&](const input& one) {
      return std::ranges::any_of(one.source().fields(), [&](const io::field& field) {
        return io::column_number(each.name) != 0 ||
               io::lower_case(field.name) == io::lower_case(each.name);
      });
    };
    if (std::ranges::none_of(inputs, has_it))
      throw usage_error("a type is given for " + detail::quote(each.name) +
                        ", but no column of that name is read");
  }
}

}  // namespace

session::session(const arguments& given, stream::peers& team)
    : given_(given),
      team_(team),
      room_(given.limits, team.neighbours()),
      output_(given, team, room_),
      progress_(team.is_alone()) {
  report_.ran_on = given.where == backend::cuda ? backend::cuda : backend::cpu;
  report_.seed = given.sampling_seed;
}

void session::attempt(void (*command)(session&)) {
  for (std::exception_ptr unsorted;; inputs_.clear(), rows_in_ = bytes_in_ = 0) {
    try {
      return command(*this);
    } catch (const io::wrong_guess&) {
      if (!std::exchange(may_guess_, false)) throw;
    } catch (const unsorted_input&) {
      if (!unsorted) unsorted = std::current_exception();
      if (team_.sum(output_.has_begun() ? 1 : 0) != 0 || !try_other_order())
        std::rethrow_exception(unsorted);
    }
  }
}

bool session::try_other_order() {
  // Tables of the second release have NaT first, and are sorted again.
  if (team_.sum(std::ranges::count_if(inputs_, &input::has_early_nat)) != 0)
    return std::exchange(order_, input_order::any) == input_order::sorted;
  // The subsets of the integer parts in turn, which come round to the empty one.
  parts_as_text_ = (parts_as_text_ - integer_parts_) & integer_parts_;
  return parts_as_text_ != 0;
}

io::column_request session::request(wanted columns, io::value_kind values) const {
  io::column_request request = given_.reading.columns;
  request.wanted = columns;
  request.unnamed_values = values;
  request.is_verbatim = output_.is_plain_text();
  for (io::value_request& each : request.values) each.kind = values;
  return request;
}

io::input_options session::options_of(std::size_t index, const io::column_request& columns,
                                      writing when) const {
  io::input_options options = given_.reading;
  options.path = given_.inputs.at(index);
  options.columns = columns;
  options.needs_order = columns.wanted != wanted::keys || given_.sorted;
  // Ranks must agree on the types before any starts, and order depends on them.
  options.may_guess =
      may_guess_ && when == writing::afterwards && team_.is_alone() && !given_.sorted;
  options.memory_bytes = room_.bytes;
  options.temp_directory = room_.temp_directory;
  const token_options& tokens = options.text.tokens;
  if (!options.key_type &&
      (tokens.kind == token_kind::words || tokens.fold_case || tokens.strip_punctuation))
    options.key_type = dtype::str;
  if (const auto& [keys, values] = given_.b_columns; index == 1) {
    io::column_request& own = options.columns;
    if (!keys.empty()) own.keys = keys;
    if (!values.empty()) own.values.clear();
    for (const std::string& name : values) own.values.push_back({name, own.unnamed_values});
    if (!keys.empty()) own.earlier.front().keys.clear();
    if (!values.empty()) own.earlier.front().values.clear();
  }
  if (index + given_.query_inputs < given_.inputs.size()) {
    if (!given_.value_files.empty()) options.values_path = given_.value_files.at(index);
    return options;
  }
  options.value_type.reset();
  const std::vector<std::string>& table_keys = given_.reading.columns.keys;
  options.columns = {
      .keys = given_.query_keys.empty() && table_keys.size() > 1 ? table_keys : given_.query_keys,
      .usual_key = table_keys.empty() ? "" : table_keys.front(),
      .earlier = given_.query_keys.empty() ? columns.earlier : std::vector<io::chosen_names>()};
  return options;
}

std::span<input> session::open_inputs(const io::column_request& columns, writing when) {
  const detail::stage_timer timer(&report_, "read");
  total_bytes_ = 0;
  io::column_request request = columns;
  for (std::size_t index = 0; index < given_.inputs.size(); ++index) {
    const io::input_options options = options_of(index, request, when);
    input& opened = inputs_.emplace_back(open_share(options, opener_, team_));
    if (given_.inputs.size() > 1 && !options.text.encoding) opened.watch_encoding();
    const auto bytes = opened.source().bytes_left();
    total_bytes_ = total_bytes_ && bytes ? std::optional(*total_bytes_ + *bytes) : std::nullopt;
    if (const io::chosen_names names = names_in(opened.source());
        request.earlier.size() < most_earlier_layouts &&
        std::ranges::find(request.earlier, names) == request.earlier.end())
      request.earlier.push_back(names);
  }
  require_typed_columns(given_.reading, inputs_);
  if (columns.wanted != wanted::everything) {
    for (std::size_t part = 0;
         given_.sorted && part < std::min(inputs_.front().key_parts(), most_reordered_parts);
         ++part) {
      if (!std::ranges::all_of(inputs_, [&](const input& each) {
            return part < each.key_parts() && each.field(part).inferred &&
                   each.types()[part] != dtype::str;
          }))
        continue;
      integer_parts_ |= 1U << part;
      for (input& each : inputs_) {
        if ((parts_as_text_ >> part & 1U) != 0) each.convert_to(part, dtype::str);
      }
    }
    keys_ = key_columns(unify_keys(inputs_), !given_.results.empty());
    for (input& each : inputs_) each.encode_as(keys_);
    // A GPU that was asked for must be there, even if no row comes to need it.
    if (given_.where == backend::cuda) (void)detail::choose_site(how(), {});
  }
  if (integer_parts_ == 0 && !(given_.sorted && keys_.has_times()) &&
      std::ranges::none_of(inputs_, [](const input& each) { return each.source().is_guessed(); }))
    opener_.stop_keeping();
  return inputs_;
}

std::uint64_t session::first_position(const input& of) const {
  const std::size_t share = (&of - inputs_.data()) * team_.size() + team_.rank();
  return share << (63 - std::bit_width(inputs_.size() * team_.size()));
}

void session::require_numeric_keys(dtype type) {
  if (keys_.is_compound()) throw usage_error("bins need a key of one column");
  io::field numbers = keys_.fields().front();
  if (numbers.type == dtype::str) {
    for (input& each : inputs_) {
      if (const io::field& key = each.field(0); !key.inferred && !key.vacant)
        throw format_error(each.name() + ": its keys are strings, and bins need numbers");
      each.convert_to(0, type);
    }
    numbers.type = type;
  }
  keys_ = key_columns::plain(numbers);
  for (input& each : inputs_) each.encode_as(keys_);
}

std::optional<std::size_t> session::spell(std::span<input> inputs, std::size_t value) const {
  const auto has = [&](io::spelling which) {
    return std::ranges::any_of(inputs, [&](const input& each) {
      return each.field(each.key_parts() + value).as_typed == which;
    });
  };
  if (output_.is_binary() || given_.digits ||
      inputs.front().types()[inputs.front().key_parts() + value] == dtype::str ||
      has(io::spelling::none) || !has(io::spelling::changed))
    return std::nullopt;
  std::size_t place = 0;
  for (input& each : inputs) place = each.add_spelling(each.key_parts() + value);
  return place;
}

void session::advance(std::uint64_t rows, std::uint64_t file_bytes) {
  rows_in_ += rows;
  bytes_in_ += file_bytes;
  if (output_.rows() == 0 || !output_.is_terminal())
    progress_.show("reading", rows_in_, share_of(bytes_in_, total_bytes_));
}

void session::begin_output(const key_columns& keys, result_columns others) {
  require_one_encoding(inputs_, team_);
  total_rows_out_ = others.rows;
  if (given_.percent) {
    all_rows_in_ = std::max<std::uint64_t>(team_.sum(rows_in_), 1);
    others.fields.push_back({"percent", dtype::f64});
  }
  output_.begin(keys, std::move(others));
}

void session::write_untimed(io::batch_view columns) {
  column shares(dtype::f64, given_.percent ? columns.back().size() : 0);
  if (given_.percent) {
    std::ranges::transform(std::span(columns.back().as<count_type>(), shares.size()),
                           shares.as<double>(),
                           [all = static_cast<double>(all_rows_in_)](count_type count) {
                             return 100 * static_cast<double>(count) / all;
                           });
    columns.push_back(shares);
  }
  // Rows that go to a pipe may be on their way to this terminal.
  if (!output_.is_file()) progress_.clear();
  output_.write(columns);
  if (!output_.is_terminal() && (bytes_in_ >= total_bytes_.value_or(0) || total_rows_out_))
    progress_.show("writing", output_.rows(), share_of(output_.rows(), total_rows_out_));
}

int session::finish() {
  progress_.clear();
  require_one_encoding(inputs_, team_);
  timed("write", [&] { output_.complete(); });
  std::vector<std::string> notes;
  for (const input& each : inputs_) add_notes(each.source(), team_, notes);
  if (parts_as_text_ != 0)
    notes.emplace_back(
        "the keys are in order as text and not as numbers, so they were read as text; give "
        "--key-type to say which they are");
  const run_figures figures{team_.sum(rows_in_), team_.sum(output_.rows()),
                            team_.all_gather(team_.bytes_sent())};
  timed("write", [&] { output_.commit(); });
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start_;
  report_.stages.push_back({"total", seconds.count()});
  std::string said;
  for (const std::string& note : notes) said += "kvtool: " + note + "\n";
  if (given_.stats) said = stats_json(report_, figures, notes, inputs_);
  if (team_.is_first()) std::fputs(said.c_str(), stderr);
  return given_.exit_code && team_.sum(has_differed_ ? 1 : 0) != 0 ? 3 : 0;
}

}  // namespace kvtool::cli
