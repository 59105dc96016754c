// Arrow arrays and streams, in and out by the PyCapsule interface.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <kvtool/host.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <span>

#include "array.hpp"
#include "arrow_abi.hpp"
#include "base/text_escape.hpp"
#include "columns/build_strings.hpp"
#include "columns/convert.hpp"

namespace kvtool::python {
namespace {

using shared_batch = std::shared_ptr<released<arrow_array>>;
/// A column's name, its format string and its rows.
using arrow_field = std::tuple<std::string, std::string, array>;
using field_names = std::optional<std::vector<std::string>>;

/// Dates, times and durations are the integers that they are stored as.
dtype type_of_format(std::string_view format) {
  static constexpr std::array<std::pair<std::string_view, dtype>, 24> by_prefix{
      {{"b", dtype::boolean}, {"c", dtype::i8},    {"C", dtype::u8},    {"s", dtype::i16},
       {"S", dtype::u16},     {"i", dtype::i32},   {"I", dtype::u32},   {"l", dtype::i64},
       {"L", dtype::u64},     {"e", dtype::f16},   {"f", dtype::f32},   {"g", dtype::f64},
       {"u", dtype::str},     {"U", dtype::str},   {"z", dtype::str},   {"Z", dtype::str},
       {"v", dtype::str},     {"tdD", dtype::i32}, {"tts", dtype::i32}, {"ttm", dtype::i32},
       {"tdm", dtype::i64},   {"tt", dtype::i64},  {"ts", dtype::i64},  {"tD", dtype::i64}}};
  for (const auto& [prefix, type] : by_prefix) {
    if (format.starts_with(prefix)) return type;
  }
  throw unsupported_type("Arrow's format " + detail::quote(format) +
                         " is not a number, a time or a string");
}

template <class T>
T element_at(const void* buffer, std::size_t index) {
  T element;
  std::memcpy(&element, static_cast<const std::byte*>(buffer) + index * sizeof(T), sizeof(T));
  return element;
}

bool bit_at(const void* bitmap, std::size_t index) {
  return (element_at<std::uint8_t>(bitmap, index / 8) >> index % 8 & 1) != 0;
}

/// The rows of an array that its parent shows.
struct arrow_rows {
  const arrow_array& source;
  std::size_t first;
  std::size_t size;
  /// The rows of a stream's earlier batches.
  std::size_t before;
};

bool may_have_nulls(arrow_rows rows) {
  return rows.source.null_count != 0 && rows.source.buffer_count != 0 &&
         rows.source.buffers[0] != nullptr;
}

bool is_null(arrow_rows rows, std::size_t row) {
  return may_have_nulls(rows) && !bit_at(rows.source.buffers[0], rows.first + row);
}

template <class IsNull>
void require_no_nulls(arrow_rows rows, IsNull is_null_at) {
  for (std::size_t row = 0; row < rows.size; ++row) {
    if (!is_null_at(row)) continue;
    throw invalid_argument("row " + std::to_string(rows.before + row + 1) + " (index " +
                           std::to_string(rows.before + row) +
                           ") is null; fill or drop the nulls first");
  }
}

void require_no_nulls(arrow_rows rows) {
  if (may_have_nulls(rows))
    require_no_nulls(rows, [&](std::size_t row) { return is_null(rows, row); });
}

/// An extension type gives its storage a meaning that only its own library knows. The metadata is a
/// number of pairs of strings, each with its length before it.
void require_no_extension(const arrow_schema& schema) {
  if (schema.metadata == nullptr) return;
  const char* next = schema.metadata + sizeof(std::int32_t);
  const auto next_string = [&next] {
    const std::string_view text(next + sizeof(std::int32_t), element_at<std::int32_t>(next, 0));
    next = text.data() + text.size();
    return text;
  };
  for (auto pairs = element_at<std::int32_t>(schema.metadata, 0); pairs > 0; --pairs) {
    const std::string_view key = next_string();
    const std::string_view name = next_string();
    if (key != "ARROW:extension:name") continue;
    throw unsupported_type("kvtool does not know Arrow's extension type " + detail::quote(name) +
                           "; pass its storage, if that compares as you mean");
  }
}

template <class Offset>
array read_strings(arrow_rows rows, const shared_batch& batch) {
  const auto* offsets =
      static_cast<const std::byte*>(rows.source.buffers[1]) + rows.first * sizeof(Offset);
  struct widened {
    shared_batch batch;
    std::vector<std::int64_t> offsets;
  };
  const auto kept = std::make_shared<widened>(widened{batch, {}});
  const auto* wide = reinterpret_cast<const std::int64_t*>(offsets);
  if (sizeof(Offset) == 4 || reinterpret_cast<std::uintptr_t>(offsets) % 8 != 0) {
    kept->offsets.resize(rows.size + 1);
    for (std::size_t i = 0; i <= rows.size; ++i) kept->offsets[i] = element_at<Offset>(offsets, i);
    wide = kept->offsets.data();
  }
  const std::string_view chars(static_cast<const char*>(rows.source.buffers[2]),
                               std::max<std::int64_t>(wide[rows.size], 0));
  return {{chars, wide, rows.size}, 1, array::on_host, kept};
}

/// Each view is a length and then up to 12 bytes, or else 4 bytes, a buffer's number and an offset.
array read_string_views(arrow_rows rows) {
  constexpr std::uint32_t most_inline = 12;
  return array(detail::collect_strings(rows.size, [&](std::size_t row) {
    const char* view = static_cast<const char*>(rows.source.buffers[1]) + 16 * (rows.first + row);
    const auto size = is_null(rows, row) ? 0 : element_at<std::uint32_t>(view, 0);
    if (size <= most_inline) return std::string_view(view + 4, size);
    const void* buffer = rows.source.buffers[2 + element_at<std::uint32_t>(view, 2)];
    return std::string_view(static_cast<const char*>(buffer) + element_at<std::uint32_t>(view, 3),
                            size);
  }));
}

array read_plain(std::string_view format, arrow_rows rows, const shared_batch& batch) {
  const dtype type = type_of_format(format);
  if (rows.size == 0) return array(column(type, 0));
  if (format == "u" || format == "z") return read_strings<std::int32_t>(rows, batch);
  if (format == "U" || format == "Z") return read_strings<std::int64_t>(rows, batch);
  if (type == dtype::str) return read_string_views(rows);
  if (type == dtype::boolean) {
    column flags(type, rows.size);
    detail::parallel_rows(rows.size, [&, out = flags.as<bool>()](std::size_t row) {
      out[row] = bit_at(rows.source.buffers[1], rows.first + row);
    });
    return array(std::move(flags));
  }
  const column_view numbers(
      type, static_cast<const std::byte*>(rows.source.buffers[1]) + rows.first * size_of(type),
      rows.size);
  if (reinterpret_cast<std::uintptr_t>(numbers.bytes()) % size_of(type) != 0)
    return array(column(numbers));
  return {numbers, 1, array::on_host, batch};
}

arrow_rows all_of(const arrow_array& source, std::size_t before) {
  return {source, static_cast<std::size_t>(source.offset), static_cast<std::size_t>(source.length),
          before};
}

arrow_field read_field(const arrow_schema& schema, arrow_rows rows, const shared_batch& batch) {
  const std::string name = schema.name != nullptr ? schema.name : "";
  require_no_extension(schema);
  array plain = read_plain(schema.format, rows, batch);
  require_no_nulls(rows);
  if (schema.dictionary == nullptr) return {name, schema.format, std::move(plain)};
  const arrow_schema& of_entries = *schema.dictionary;
  require_no_extension(of_entries);
  if (of_entries.dictionary != nullptr) throw unsupported_type("its dictionary has a dictionary");
  const arrow_array none{};
  const arrow_rows entries = all_of(rows.size == 0 ? none : *rows.source.dictionary, 0);
  const auto codes = detail::converted(plain.elements, dtype::i64);
  array decoded(host::decode(read_plain(of_entries.format, entries, batch).elements, codes));
  if (may_have_nulls(entries)) {
    const auto* code = column_view(codes).as<std::int64_t>();
    require_no_nulls(rows, [&](std::size_t row) { return is_null(entries, code[row]); });
  }
  return {name, of_entries.format, std::move(decoded)};
}

/// The columns of a table that `names` picks, or all of them. A plain array is one column.
std::vector<arrow_field> read_fields(const arrow_schema& schema, const shared_batch& batch,
                                     const field_names& names, std::size_t before) {
  const arrow_rows rows = all_of(batch->record, before);
  if (std::string_view(schema.format) != "+s") {
    if (names) throw invalid_argument("it is one array, so it has no columns to pick by name");
    return {read_field(schema, rows, batch)};
  }
  require_no_extension(schema);
  require_no_nulls(rows);
  const std::span children(schema.children, schema.child_count);
  std::vector<arrow_field> fields;
  for (std::size_t i = 0; i < (names ? names->size() : children.size()); ++i) {
    const auto is_wanted = [&](const arrow_schema* child) {
      return child->name != nullptr && child->name == (*names)[i];
    };
    if (names && std::ranges::count_if(children, is_wanted) != 1)
      throw invalid_argument("it must have exactly one column named " + detail::quote((*names)[i]));
    const std::size_t at = names ? std::ranges::find_if(children, is_wanted) - children.begin() : i;
    const arrow_array& child = rows.size == 0 ? rows.source : *rows.source.children[at];
    try {
      fields.push_back(
          read_field(*children[at], {child, rows.first + child.offset, rows.size, before}, batch));
    } catch (const invalid_argument& problem) {
      throw invalid_argument(
          "in column " + detail::quote(children[at]->name != nullptr ? children[at]->name : "") +
          ", " + problem.what());
    }
  }
  return fields;
}

template <class Record>
Record& record_in(const nb::capsule& capsule) {
  auto* record = static_cast<Record*>(PyCapsule_GetPointer(capsule.ptr(), Record::capsule_name));
  if (record == nullptr) throw nb::python_error();
  if (record->release == nullptr) throw invalid_argument("its Arrow data was consumed already");
  return *record;
}

class stream_reader {
 public:
  explicit stream_reader(const nb::capsule& capsule) : stream_(record_in<arrow_stream>(capsule)) {
    check(stream_.record.get_schema(&stream_.record, &schema_.record));
  }

  /// The columns with no rows, which tell their types.
  [[nodiscard]] std::vector<arrow_field> empty(const field_names& names) const {
    return read_fields(schema_.record, std::make_shared<released<arrow_array>>(), names, 0);
  }

  std::optional<std::vector<arrow_field>> next(const field_names& names) {
    const std::scoped_lock lock(guard_);
    const auto batch = std::make_shared<released<arrow_array>>();
    check(stream_.record.get_next(&stream_.record, &batch->record));
    if (batch->record.release == nullptr) return std::nullopt;
    return read_fields(schema_.record, batch, names,
                       std::exchange(rows_, rows_ + batch->record.length));
  }

 private:
  void check(int code) {
    if (code == 0) return;
    const char* message = stream_.record.get_last_error(&stream_.record);
    throw io_error("its Arrow stream failed: " +
                   (message != nullptr ? message : "error " + std::to_string(code)));
  }

  released<arrow_stream> stream_;
  released<arrow_schema> schema_;
  std::size_t rows_ = 0;
  std::mutex guard_;
};

/// What an exported array's buffers lie in.
struct exported_buffers {
  array source;
  std::vector<std::uint8_t> bits = {};
  std::vector<std::int32_t> offsets = {};
  std::array<const void*, 3> pointers = {};
};

template <class Record>
nb::capsule capsule_of(Record record) {
  // The record is the first member, so both have one address.
  auto held = std::make_unique<released<Record>>(record);
  nb::capsule capsule(held.get(), Record::capsule_name,
                      [](void* kept) noexcept { delete static_cast<released<Record>*>(kept); });
  (void)held.release();  // NOLINT(bugprone-unused-return-value): the capsule owns it now.
  return capsule;
}

template <class Kept, class Record>
void release_record(Record* record) {
  delete static_cast<Kept*>(record->private_data);
  record->release = nullptr;
}

/// Strings come out large if they were views, or if 32-bit offsets cannot hold them.
std::pair<nb::capsule, nb::capsule> export_array(const array& source, std::string format) {
  if (source.device != array::on_host || source.width != 1)
    throw invalid_argument("Arrow takes one column in host memory");
  detail::require_type(type_of_format(format), source.type());
  const column_view rows = source.elements;
  static constexpr std::int64_t zero = 0;
  auto kept = std::make_unique<exported_buffers>(exported_buffers{source});
  kept->pointers = {nullptr, rows.empty() ? static_cast<const void*>(&zero) : rows.bytes(), &zero};
  if (rows.type() == dtype::str) {
    const bool is_small = (format == "u" || format == "z") &&
                          (rows.empty() || rows.offsets()[rows.size()] <= INT32_MAX);
    if (!is_small) format = format.back() == 'u' || format.back() == 'U' ? "U" : "Z";
    if (!rows.empty()) {
      if (is_small) kept->offsets.assign(rows.offsets(), rows.offsets() + rows.size() + 1);
      kept->pointers[1] =
          is_small ? static_cast<const void*>(kept->offsets.data()) : rows.offsets();
      if (rows.bytes() != nullptr) kept->pointers[2] = rows.bytes();
    }
  } else if (rows.type() == dtype::boolean) {
    kept->bits.resize(rows.size() / 8 + 1);
    for (std::size_t row = 0; row < rows.size(); ++row)
      kept->bits[row / 8] |= (rows.bytes()[row] != std::byte{0} ? 1 : 0) << row % 8;
    kept->pointers[1] = kept->bits.data();
  }
  auto* name = new std::string(std::move(format));
  nb::capsule schema = capsule_of(arrow_schema{name->c_str(), "", nullptr, 0, 0, nullptr, nullptr,
                                               release_record<std::string>, name});
  const void** pointers = kept->pointers.data();
  return {std::move(schema),
          capsule_of(arrow_array{static_cast<std::int64_t>(rows.size()), 0, 0,
                                 rows.type() == dtype::str ? 3 : 2, 0, pointers, nullptr, nullptr,
                                 release_record<exported_buffers>, kept.release()})};
}

}  // namespace

void bind_arrow(nb::module_& module) {
  module.def("read_arrow", [](const nb::capsule& schema, const nb::capsule& rows) {
    const arrow_schema& described = record_in<arrow_schema>(schema);
    const auto batch = std::make_shared<released<arrow_array>>(record_in<arrow_array>(rows));
    const gil_released unlocked;
    return read_fields(described, batch, std::nullopt, 0);
  });
  module.def("export_arrow", export_array);
  nb::class_<stream_reader>(module, "ArrowStream")
      .def(nb::init<const nb::capsule&>())
      .def("empty", &stream_reader::empty, nb::arg("names").none())
      .def("next", &stream_reader::next, nb::arg("names").none(), nb::call_guard<gil_released>());
}

}  // namespace kvtool::python
