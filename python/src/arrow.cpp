#include "arrow.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <kvtool/error.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <span>

#include "base/text_escape.hpp"
#include "columns/build_strings.hpp"
#include "columns/missing.hpp"

namespace kvtool::python {
namespace {

using shared_batch = std::shared_ptr<released<arrow_array>>;

/// Elements of one size that no dtype has. They are read as strings that sort as they do.
struct wide_format {
  std::size_t bytes;
  /// An integer's bytes are reversed, and a signed one's highest bit is flipped.
  bool is_integer;
  bool is_signed;

  [[nodiscard]] char* convert(std::string_view from, char* to, bool is_import) const {
    if (!is_integer) return std::ranges::copy(from, to).out;
    std::ranges::reverse_copy(from, to);
    if (is_signed) to[is_import ? 0 : bytes - 1] ^= static_cast<char>(0x80);
    return to + bytes;
  }
};

/// Binary is "w:bytes", and a decimal "d:precision,scale" with perhaps ",bits". Polars has names of
/// its own for 128-bit integers.
std::optional<wide_format> wide_format_of(std::string_view format) {
  if (format == "_pli128" || format == "_plu128") return wide_format{16, true, format[3] == 'i'};
  const bool is_decimal = format.starts_with("d:");
  if (!is_decimal && !format.starts_with("w:")) return std::nullopt;
  std::size_t last = 0;
  std::from_chars(format.data() + format.find_last_of(":,") + 1, format.end(), last);
  if (!is_decimal) return wide_format{last, false, false};
  return wide_format{std::ranges::count(format, ',') == 1 ? 16 : std::max<std::size_t>(last / 8, 1),
                     true, true};
}

/// Dates, times and durations are the integers that they are stored as.
dtype type_of_format(std::string_view format) {
  if (wide_format_of(format)) return dtype::str;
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

  /// Null if no row is.
  [[nodiscard]] const std::uint8_t* validity() const {
    if (size == 0 || source.null_count == 0 || source.buffer_count == 0) return nullptr;
    return static_cast<const std::uint8_t*>(source.buffers[0]);
  }
  [[nodiscard]] bool is_null(std::size_t row) const {
    return validity() != nullptr && !bit_at(validity(), first + row);
  }
};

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
    const auto size = rows.is_null(row) ? 0 : element_at<std::uint32_t>(view, 0);
    if (size <= most_inline) return std::string_view(view + 4, size);
    const void* buffer = rows.source.buffers[2 + element_at<std::uint32_t>(view, 2)];
    return std::string_view(static_cast<const char*>(buffer) + element_at<std::uint32_t>(view, 3),
                            size);
  }));
}

array read_elements(std::string_view format, arrow_rows rows, const shared_batch& batch) {
  const dtype type = type_of_format(format);
  if (rows.size == 0) return array(column(type, 0));
  if (format == "u" || format == "z") return read_strings<std::int32_t>(rows, batch);
  if (format == "U" || format == "Z") return read_strings<std::int64_t>(rows, batch);
  if (const auto wide = wide_format_of(format)) {
    const char* first = static_cast<const char*>(rows.source.buffers[1]) + rows.first * wide->bytes;
    return array(detail::build_strings(
        rows.size, [&](std::size_t /*row*/) { return wide->bytes; },
        [&](std::size_t row, char* out) {
          return wide->convert({first + row * wide->bytes, wide->bytes}, out, true);
        }));
  }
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

array read_plain(const arrow_schema& schema, arrow_rows rows, const shared_batch& batch) {
  require_no_extension(schema);
  array plain = read_elements(schema.format, rows, batch);
  if (rows.validity() == nullptr) return plain;
  return {plain.elements.with_validity(rows.validity(), rows.first), 1, array::on_host,
          std::make_shared<std::pair<array, shared_batch>>(plain, batch)};
}

arrow_rows all_of(const arrow_array& source) {
  return {source, static_cast<std::size_t>(source.offset), static_cast<std::size_t>(source.length)};
}

arrow_field read_field(const arrow_schema& schema, arrow_rows rows, const shared_batch& batch) {
  constexpr std::int64_t is_ordered = 1;
  array plain = read_plain(schema, rows, batch);
  if (schema.dictionary == nullptr) return {schema.format, std::move(plain), std::nullopt};
  if (schema.dictionary->dictionary != nullptr)
    throw unsupported_type("its dictionary has a dictionary");
  const arrow_array none{};
  const arrow_array* entries = rows.source.dictionary;
  return {schema.dictionary->format, std::move(plain),
          arrow_dictionary(
              read_plain(*schema.dictionary, all_of(entries != nullptr ? *entries : none), batch),
              (schema.flags & is_ordered) != 0)};
}

/// The columns of a table that `names` picks, or all of them. A plain array is one column.
std::vector<arrow_field> read_fields(const arrow_schema& schema, const shared_batch& batch,
                                     const field_names& names) {
  const arrow_rows rows = all_of(batch->record);
  if (std::string_view(schema.format) != "+s") {
    if (names) throw invalid_argument("it is one array, so it has no columns to pick by name");
    return {read_field(schema, rows, batch)};
  }
  require_no_extension(schema);
  for (std::size_t row = 0; rows.validity() != nullptr && row < rows.size; ++row) {
    if (rows.is_null(row)) throw invalid_argument("a whole row of its struct is null; flatten it");
  }
  const std::span children(schema.children, schema.child_count);
  std::vector<arrow_field> fields;
  for (std::size_t i = 0; i < (names ? names->size() : children.size()); ++i) {
    const auto is_wanted = [&](const arrow_schema* child) {
      return child->name != nullptr && child->name == (*names)[i];
    };
    if (names && std::ranges::count_if(children, is_wanted) != 1)
      throw invalid_argument("it must have exactly one column named " + detail::quote((*names)[i]));
    const std::size_t at = names ? std::ranges::find_if(children, is_wanted) - children.begin() : i;
    const arrow_array& child =
        rows.source.children == nullptr ? rows.source : *rows.source.children[at];
    fields.push_back(
        read_field(*children[at], {child, rows.first + child.offset, rows.size}, batch));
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

/// What an exported array's buffers lie in.
struct exported_buffers {
  array source;
  std::vector<std::uint8_t> validity = {};
  /// Booleans, or elements of a wide format.
  std::vector<std::uint8_t> converted = {};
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

template <class IsSet>
std::vector<std::uint8_t> bitmap(std::size_t size, IsSet is_set) {
  std::vector<std::uint8_t> bits(size / 8 + 1);
  for (std::size_t row = 0; row < size; ++row) bits[row / 8] |= (is_set(row) ? 1 : 0) << row % 8;
  return bits;
}

/// The empty strings of padding become zeros.
std::vector<std::uint8_t> wide_elements(column_view rows, wide_format wide) {
  std::vector<std::uint8_t> all(rows.size() * wide.bytes + 1);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::string_view element = rows.string_at(row);
    if (element.empty()) continue;
    if (element.size() != wide.bytes)
      throw invalid_argument("a result does not have the " + std::to_string(wide.bytes) +
                             " bytes of its type");
    (void)wide.convert(element, reinterpret_cast<char*>(&all[row * wide.bytes]), false);
  }
  return all;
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
  const auto wide = wide_format_of(format);
  const bool has_offsets = rows.type() == dtype::str && !wide;
  if (has_offsets) {
    const bool is_small = (format == "u" || format == "z") &&
                          (rows.empty() || rows.offsets()[rows.size()] <= INT32_MAX);
    if (!is_small) format = format.back() == 'u' || format.back() == 'U' ? "U" : "Z";
    if (!rows.empty()) {
      if (is_small) kept->offsets.assign(rows.offsets(), rows.offsets() + rows.size() + 1);
      kept->pointers[1] =
          is_small ? static_cast<const void*>(kept->offsets.data()) : rows.offsets();
      if (rows.bytes() != nullptr) kept->pointers[2] = rows.bytes();
    }
  } else if (wide || rows.type() == dtype::boolean) {
    kept->converted = wide ? wide_elements(rows, *wide) : bitmap(rows.size(), [&](std::size_t row) {
      return rows.bytes()[row] != std::byte{0};
    });
    kept->pointers[1] = kept->converted.data();
  }
  const bool has_nulls = detail::has_missing(rows);
  if (has_nulls) {
    kept->validity = bitmap(rows.size(), [&](std::size_t row) { return !rows.is_missing(row); });
    kept->pointers[0] = kept->validity.data();
  }
  constexpr std::int64_t is_nullable = 2;
  constexpr std::int64_t uncounted = -1;
  auto* name = new std::string(std::move(format));
  nb::capsule schema = capsule_of(arrow_schema{name->c_str(), "", nullptr, is_nullable, 0, nullptr,
                                               nullptr, release_record<std::string>, name});
  const void** pointers = kept->pointers.data();
  return {std::move(schema),
          capsule_of(arrow_array{static_cast<std::int64_t>(rows.size()), has_nulls ? uncounted : 0,
                                 0, has_offsets ? 3 : 2, 0, pointers, nullptr, nullptr,
                                 release_record<exported_buffers>, kept.release()})};
}

}  // namespace

stream_reader::stream_reader(const nb::capsule& capsule)
    : stream_(record_in<arrow_stream>(capsule)) {
  check(stream_.record.get_schema(&stream_.record, &schema_.record));
}

std::vector<arrow_field> stream_reader::empty(const field_names& names) const {
  return read_fields(schema_.record, std::make_shared<released<arrow_array>>(), names);
}

std::optional<std::vector<arrow_field>> stream_reader::next(const field_names& names) {
  const std::scoped_lock lock(guard_);
  const auto batch = std::make_shared<released<arrow_array>>();
  check(stream_.record.get_next(&stream_.record, &batch->record));
  if (batch->record.release == nullptr) return std::nullopt;
  return read_fields(schema_.record, batch, names);
}

void stream_reader::check(int code) {
  if (code == 0) return;
  const char* message = stream_.record.get_last_error(&stream_.record);
  throw io_error("its Arrow stream failed: " +
                 (message != nullptr ? message : "error " + std::to_string(code)));
}

void bind_arrow(nb::module_& module) {
  module.def("read_arrow", [](const nb::capsule& schema, const nb::capsule& rows) {
    const arrow_schema& described = record_in<arrow_schema>(schema);
    const auto batch = std::make_shared<released<arrow_array>>(record_in<arrow_array>(rows));
    const gil_released unlocked;
    return read_fields(described, batch, std::nullopt);
  });
  module.def("export_arrow", export_array);
  nb::class_<stream_reader>(module, "ArrowStream")
      .def(nb::init<const nb::capsule&>())
      .def("empty", &stream_reader::empty, nb::arg("names").none())
      .def("next", &stream_reader::next, nb::arg("names").none(), nb::call_guard<gil_released>());
}

}  // namespace kvtool::python
