// The rows of a Parquet or Arrow file, which pyarrow decodes and hands over as Arrow streams.
#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <deque>

#include "arrow.hpp"
#include "base/parallel.hpp"
#include "columns/missing.hpp"
#include "columns/select_rows.hpp"
#include "command.hpp"
#include "stream/budget.hpp"

namespace kvtool::python {
namespace {

/// A batch stays in the cache, and yet Python's part in making it is small.
constexpr std::size_t most_batch_bytes = std::size_t{1} << 20;
/// What a stream may hold for one column: a page, packed and unpacked, and a dictionary.
constexpr std::size_t stream_bytes_per_column = std::size_t{4} << 20;

/// pyarrow reads from the end, and so needs a plain file.
io::descriptor unpacked_copy(io::input_file& file, const std::string& directory) {
  io::descriptor copy = io::descriptor::temporary(directory);
  for (std::string part; !(part = file.take(most_batch_bytes)).empty();)
    copy.write(std::as_bytes(std::span(part)));
  return copy;
}

class arrow_source final : public io::source {
 public:
  arrow_source(io::input_file file, io::findings found, const io::input_options& options)
      : source(file.name(), std::move(found)), options_(options) {
    if (!file.is_named_file() || found_.packed) copy_ = unpacked_copy(file, options.temp_directory);
    with_pyarrow(name_, [&](const nb::module_& files) {
      file_ = share_object(files.attr("Decoder")(
          io::format_name(found_.format),
          bytes_of(copy_.is_open() ? fmt::format("/proc/self/fd/{}", copy_.handle()) : name_)));
      std::vector<std::string> names;
      for (const nb::handle name : file_->attr("names"))
        names.push_back(nb::cast<std::string>(name));
      if (names.empty()) throw format_error(name_ + ": it has no columns");
      for (const std::size_t place : choose(names, options.columns)) add_field(names, place);
      rows_left_ = nb::cast<std::optional<std::uint64_t>>(file_->attr("rows")).value_or(0);
    });
    workers_ = std::clamp<std::size_t>(
        options.memory_bytes / 4 / (fields_.size() * stream_bytes_per_column), 1,
        detail::most_threads());
    found_.missing_cells.resize(fields_.size());
    // Keys that may be missing are slower, so they are first taken to have no null.
    is_guessed_ = options.may_guess && rows_left_ != 0;
    if (!is_guessed_) survey();
    for (io::field& each : fields_) each.vacant = rows_left_ == 0;
  }

  [[nodiscard]] bool is_guessed() const override { return is_guessed_; }
  /// How well the file is packed says nothing of the work, so a cell counts as a number.
  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const override {
    return rows_left_ * fields_.size() * sizeof(std::int64_t);
  }

  io::batch read(std::size_t most_bytes) override {
    open_streams(1, most_bytes / 4);
    io::batch all = no_rows();
    const auto append = [&](const io::batch_view& rows) {
      for (std::size_t i = 0; i < all.size(); ++i) all[i].append(rows[i]);
    };
    // A column that grows may take twice its size.
    while ((all.front().empty() || 2 * detail::stream::footprint(io::view_of(all)) < most_bytes) &&
           pass_on(0, append) != 0) {
    }
    return all;
  }

  [[nodiscard]] bool can_scan() const override { return true; }

  bool scan(std::size_t file_bytes, const io::row_consumer& consume) override {
    open_streams(workers_, most_batch_bytes);
    // The caller allows for text, whose cells grow more than this when they are parsed.
    const std::size_t wanted = 4 * file_bytes;
    std::atomic<std::size_t> done = 0;
    detail::parallel_for(workers_, [&](std::size_t worker) {
      const auto give = [&](const io::batch_view& rows) { consume(worker, rows); };
      for (std::size_t bytes = 1; bytes != 0 && done < wanted; done += bytes)
        bytes = pass_on(worker, give);
    });
    return done >= wanted;
  }

 private:
  /// Tells Python what the next column is for, and learns what it will be.
  void add_field(const std::vector<std::string>& names, std::size_t place) {
    const std::string& name = names[place];
    const io::column_request& request = options_.columns;
    const std::span keys(places_.data(), key_count_);
    const bool is_key = fields_.size() < key_count_ ||
                        (request.passes_rows_on() && std::ranges::count(keys, place) != 0);
    const bool is_passed_on = request.wanted == io::column_request::kind::everything ||
                              (request.passes_rows_on() && !is_key);
    const io::value_kind kind = is_key || is_passed_on
                                    ? io::value_kind::picked
                                    : request.kind_of_value(fields_.size() - key_count_);
    nb::object given = nb::none();
    if (const auto& type = is_key ? options_.key_type : options_.value_type)
      given = nb::cast(name_of(*type));
    // As in a text, the value of a whole row is its last column.
    if (!is_key && request.passes_rows_on() && request.values.empty() && place + 1 != names.size())
      given = nb::none();
    for (const io::column_type& each : options_.column_types) {
      if (io::lower_case(each.name) == io::lower_case(name) ||
          io::column_number(each.name) == place + 1)
        given = nb::cast(name_of(each.type));
    }
    const nb::object made = file_->attr("add")(place,
                                               is_passed_on                     ? "passed"
                                               : is_key                         ? "key"
                                               : kind == io::value_kind::picked ? "picked"
                                                                                : "computed",
                                               given);
    const auto text_of = [&](const char* fact) { return nb::cast<std::string>(made.attr(fact)); };
    fields_.push_back({.name = name,
                       .type = dtype_named(text_of("dtype")),
                       .binary = nb::cast<bool>(made.attr("is_binary")),
                       .time_type = text_of("time_type"),
                       .is_numeral = !text_of("decimal").empty(),
                       .decimal = text_of("decimal")});
    if (fields_.back().type == dtype::str && kind == io::value_kind::number) {
      throw format_error(
          name_ + ": column " + io::quote(name) +
          " holds strings, and values must be numbers; choose another, or give --value-type");
    }
  }

  /// Starts at the first row, unless streams are open. A batch will have no more than about
  /// `bytes`.
  void open_streams(std::size_t count, std::size_t bytes) {
    if (!streams_.empty()) return;
    bytes = std::min({bytes, most_batch_bytes, options_.memory_bytes / 64 / count});
    with_pyarrow(name_, [&](const nb::module_& /*files*/) {
      for (const nb::handle each : file_->attr("streams")(count, bytes))
        streams_.emplace_back(nb::cast<nb::capsule>(each));
    });
  }

  /// No columns at the end.
  arrays next_of(std::size_t worker) {
    arrays columns;
    for (arrow_field& each :
         streams_[worker].next(std::nullopt).value_or(std::vector<arrow_field>()))
      columns.push_back(std::move(std::get<array>(each)));
    if (columns.empty())
      with_pyarrow(name_, [&](const nb::module_& /*files*/) { file_->attr("check")(); });
    return columns;
  }

  /// Reads it all once, so that damage shows before any row is written.
  void survey() {
    std::atomic<std::uint64_t> rows = 0;
    open_streams(workers_, most_batch_bytes);
    detail::parallel_for(workers_, [&](std::size_t worker) {
      for (arrays columns; !(columns = next_of(worker)).empty();) {
        rows += columns.front().rows();
        for (std::size_t i = 0; i < key_count_; ++i) {
          if (detail::has_missing(columns[i].elements) && !is_skipped_for(i))
            std::atomic_ref(fields_[i].may_be_missing) = true;
        }
      }
    });
    streams_.clear();
    rows_left_ = rows.load();
  }

  [[nodiscard]] bool is_skipped_for(std::size_t index) const {
    return options_.text.skip_missing && fields_[index].type != dtype::str;
  }

  /// Gives the next batch to `take`, and returns its bytes, or 0 at the end.
  std::size_t pass_on(std::size_t worker, const std::function<void(const io::batch_view&)>& take) {
    const arrays columns = next_of(worker);
    if (columns.empty()) return 0;
    io::batch_view rows;
    for (const array& each : columns) rows.push_back(each.elements);
    const std::size_t taken = detail::stream::footprint(rows);
    rows_left_ -= rows.front().size();
    const io::batch kept = without_skipped(rows);
    if (!kept.empty()) rows = io::view_of(kept);
    for (std::size_t i = 0; i < rows.size(); ++i) note_nulls(rows[i], i);
    if (!rows.front().empty()) take(rows);
    return taken;
  }

  /// No columns if no row is to be skipped.
  io::batch without_skipped(const io::batch_view& rows) {
    io::batch kept;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const io::batch_view now = kept.empty() ? rows : io::view_of(kept);
      if (!is_skipped_for(i) || !detail::has_missing(now[i])) continue;
      const std::vector<std::int64_t> present = detail::present_rows(now[i]);
      if (std::atomic_ref(found_.skipped_rows).fetch_add(now[i].size() - present.size()) == 0)
        found_.first_skipped = "one has a null in " + io::quote(fields_[i].name);
      io::batch fewer;
      for (const column_view& each : now) fewer.push_back(detail::gather(each, present));
      kept = std::move(fewer);
    }
    return kept;
  }

  /// A column without nulls loses its validity bits, which would send it a slower way.
  void note_nulls(column_view& rows, std::size_t index) {
    std::uint64_t nulls = 0;
    for (std::size_t row = 0; rows.validity() != nullptr && row < rows.size(); ++row)
      nulls += rows.is_missing(row) ? 1 : 0;
    if (nulls == 0) {
      rows = rows.with_validity(nullptr);
    } else if (index < key_count_) {
      if (!fields_[index].may_be_missing) throw io::wrong_guess();
    } else if (options_.columns.needs_every_value) {
      throw format_error(name_ + ": column " + io::quote(fields_[index].name) +
                         " has a null; give --skip-missing to leave out such rows");
    } else {
      std::atomic_ref(found_.missing_cells[index]) += nulls;
    }
  }

  io::input_options options_;
  io::descriptor copy_;
  std::shared_ptr<const nb::object> file_;
  /// The threads of a scan, each of which has a stream.
  std::size_t workers_ = 1;
  std::deque<stream_reader> streams_;
  std::atomic<std::uint64_t> rows_left_ = 0;
  bool is_guessed_ = false;
};

}  // namespace

std::unique_ptr<io::source> open_arrow_file(io::input_file file, io::findings found,
                                            const io::input_options& options) {
  return std::make_unique<arrow_source>(std::move(file), std::move(found), options);
}

}  // namespace kvtool::python
