// The command, and the writer that it is lent.
#include "command.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "cli/run.hpp"
#include "columns/convert.hpp"
#include "columns/missing.hpp"
#include "io/npy/time_text.hpp"
#include "stream/budget.hpp"

namespace kvtool::python {
namespace {

/// Collects rows into groups, and writes the bytes that pyarrow makes of each.
class arrow_writer final : public io::writer {
 public:
  arrow_writer(const io::output_file& file, io::schema fields, const io::output_options& options)
      : file_(file),
        fields_(std::move(fields)),
        group_bytes_(std::clamp<std::size_t>(options.memory_bytes / 16, 1 << 20, 32 << 20)) {
    with_pyarrow(file.file().name(), [&](const nb::module_& files) {
      nb::list columns;
      for (const io::field& each : fields_)
        columns.append(
            nb::make_tuple(bytes_of(each.name), each.binary, each.time_type, each.decimal));
      encoder_ = share_object(files.attr("Encoder")(io::format_name(options.format), columns));
    });
    for (const io::field& each : fields_)
      group_.emplace_back(each.type == dtype::bf16 ? dtype::f32 : each.type, 0);
  }

  void write(const io::batch_view& columns) override {
    for (std::size_t first = 0, size = columns.front().size(); first < size;) {
      const auto bytes_of_rows = [&](std::size_t rows) {
        return cli::stream::footprint(io::view_of(group_)) +
               cli::stream::footprint(detail::slice(columns, first, rows));
      };
      const std::size_t rows = cli::stream::rows_within(size - first, group_bytes_, bytes_of_rows);
      for (std::size_t i = 0; i < group_.size(); ++i)
        group_[i].append(detail::converted(columns[i].slice(first, rows), group_[i].type()));
      first += rows;
      if (first < size) encode_group(false);
    }
  }

  void finish() override { encode_group(true); }

 private:
  void encode_group(bool is_last) {
    arrays columns;
    for (std::size_t i = 0; i < group_.size(); ++i) {
      column rows = std::exchange(group_[i], column(group_[i].type(), 0));
      if (!fields_[i].time_type.empty()) {
        detail::mark_missing(rows, [ticks = rows.as<std::int64_t>()](std::size_t row) {
          return ticks[row] == io::not_a_time;
        });
      }
      columns.emplace_back(std::move(rows));
    }
    with_pyarrow(file_.file().name(), [&](const nb::module_& /*files*/) {
      for (const nb::handle part : encoder_->attr("encode")(columns, is_last)) {
        const auto bytes = nb::cast<nb::bytes>(part);
        file_.write({bytes.c_str(), bytes.size()});
      }
    });
  }

  const io::output_file& file_;
  io::schema fields_;
  std::size_t group_bytes_;
  std::shared_ptr<const nb::object> encoder_;
  io::batch group_;
};

bool load_pyarrow() {
  try {
    return with_pyarrow("pyarrow", [](const nb::module_& /*files*/) { return true; });
  } catch (const format_error&) {
    return false;
  }
}

int run_command(const std::vector<nb::bytes>& given) {
  static constexpr io::arrow_files files{
      load_pyarrow, open_arrow_file,
      [](const io::output_file& file, const io::schema& fields,
         const io::output_options& options) -> std::unique_ptr<io::writer> {
        return std::make_unique<arrow_writer>(file, fields, options);
      }};
  io::arrow_files::lent = &files;
  std::vector<const char*> words(given.size());
  std::ranges::transform(given, words.begin(), &nb::bytes::c_str);
  const gil_released unlocked;
  const int status = cli::run_alone(words);
  std::fflush(nullptr);
  return status;
}

}  // namespace

void bind_command(nb::module_& module) { module.def("run_command", run_command); }

}  // namespace kvtool::python
