// Arrays by DLPack, strings from Python's own objects, missing rows, and the entries of codes.
#include "array.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <kvtool/error.hpp>

#include <algorithm>
#include <array>
#include <string>

#include "columns/build_strings.hpp"
#include "columns/dtypes.hpp"
#include "columns/missing.hpp"

namespace kvtool::python {
namespace {

using tensor = nb::ndarray<nb::ro>;

nb::dlpack::dtype dlpack_type(dtype type) {
  using code = nb::dlpack::dtype_code;
  const code kind = type == dtype::boolean            ? code::Bool
                    : type == dtype::bf16             ? code::Bfloat
                    : detail::is_float(type)          ? code::Float
                    : detail::is_signed_integer(type) ? code::Int
                                                      : code::UInt;
  return {static_cast<std::uint8_t>(kind), static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

dtype type_of(const tensor& source) {
  for (int number = 0; number <= static_cast<int>(dtype::bf16); ++number) {
    const auto type = static_cast<dtype>(number);
    if (type != dtype::str && dlpack_type(type) == source.dtype()) return type;
  }
  throw unsupported_type("its elements must be bool, integers, or floats of 16 to 64 bits");
}

int device_of(const tensor& source) {
  switch (source.device_type()) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value: return array::on_host;
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value: return source.device_id();
    default: throw unsupported_type("it must be in host memory or on a CUDA device");
  }
}

array from_dlpack(nb::handle source, std::optional<std::string_view> as_type) {
  nb::ndarray<nb::ro, nb::c_contig> contiguous;
  if (!nb::try_cast(source, contiguous, false))
    throw unsupported_type("it must be a contiguous array of numbers");
  const auto kept = std::make_shared<const tensor>(contiguous);
  const dtype type = as_type ? dtype_named(*as_type) : type_of(*kept);
  if (size_of(type) != kept->itemsize() ||
      reinterpret_cast<std::uintptr_t>(kept->data()) % size_of(type) != 0)
    throw invalid_argument("its elements must be aligned for their type");
  if (kept->data() == nullptr && kept->size() != 0)
    throw unsupported_type("it has no memory of its own");
  std::size_t width = 1;
  for (std::size_t axis = 1; axis < kept->ndim(); ++axis) width *= kept->shape(axis);
  if (width == 0) throw invalid_argument("its rows must have at least one element");
  return {{type, static_cast<const std::byte*>(kept->data()), kept->size()},
          width,
          device_of(*kept),
          kept};
}

array from_strings(const nb::list& strings, bool is_text) {
  column all(dtype::str, 0);
  for (const nb::handle string : strings) {
    if (!(is_text ? PyUnicode_Check(string.ptr()) : PyBytes_Check(string.ptr())))
      throw unsupported_type("the element at index " + std::to_string(all.size()) + " is not " +
                             (is_text ? "str" : "bytes"));
    Py_ssize_t size = is_text ? 0 : PyBytes_Size(string.ptr());
    const char* chars =
        is_text ? PyUnicode_AsUTF8AndSize(string.ptr(), &size) : PyBytes_AsString(string.ptr());
    if (chars == nullptr) {
      PyErr_Clear();
      throw invalid_argument("the string at index " + std::to_string(all.size()) +
                             " has no UTF-8 form");
    }
    all.push_back({chars, static_cast<std::size_t>(size)});
  }
  return array(std::move(all));
}

nb::list to_strings(const array& source, bool is_text) {
  detail::require_type(dtype::str, source.type());
  nb::list strings;
  for (std::size_t row = 0; row < source.rows(); ++row) {
    if (source.elements.is_missing(row)) {
      strings.append(nb::none());
      continue;
    }
    const std::string_view string = source.elements.string_at(row);
    const auto size = static_cast<Py_ssize_t>(string.size());
    const char* chars = size == 0 ? "" : string.data();
    PyObject* made =
        is_text ? PyUnicode_FromStringAndSize(chars, size) : PyBytes_FromStringAndSize(chars, size);
    if (made == nullptr) throw nb::python_error();
    strings.append(nb::steal(made));
  }
  return strings;
}

/// A bool for each element, or nothing if none is missing.
std::optional<array> missing_mask(const array& source) {
  if (!detail::has_missing(source.elements)) return std::nullopt;
  return array(detail::retyped(detail::missing_flags(source.elements), dtype::boolean));
}

array with_validity(const array& source, const std::optional<array>& given) {
  if (!given)
    return {source.elements.with_validity(nullptr), source.width, source.device, source.owner};
  const array& bits = *given;
  if (bits.elements.size() < detail::divide_up(source.elements.size(), std::size_t{8}))
    throw invalid_argument("there must be a bit for each element");
  return {source.elements.with_validity(bits.elements.as<std::uint8_t>()), source.width,
          source.device, std::make_shared<arrays>(arrays{source, bits})};
}

/// For a code that has no entry. Only a missing row may hold one, and any entry will do for it.
[[gnu::noinline]] std::size_t entry_of_stray(const column_view& codes, std::size_t row) {
  if (codes.is_missing(row)) return 0;
  throw invalid_argument("the code in row " + std::to_string(row + 1) + " has no category");
}

/// Codes keep their own width, since widening them would cost more than counting them.
template <class Code>
column take_entries(column_view entries, column_view codes) {
  const auto entry_of = [&codes, numbers = reinterpret_cast<const Code*>(codes.bytes()),
                         size = entries.size()](std::size_t row) __attribute__((always_inline)) {
    return numbers[row] < size ? numbers[row] : entry_of_stray(codes, row);
  };
  column taken;
  if (entries.type() == dtype::str) {
    taken = detail::collect_strings(
        codes.size(), [=](std::size_t row) { return entries.string_at(entry_of(row)); });
  } else {
    taken = column(entries.type(), codes.size());
    detail::with_bits(entries.type(), [&]<class Bits>(Bits) {
      detail::parallel_rows(codes.size(), [=, in = reinterpret_cast<const Bits*>(entries.bytes()),
                                           out = reinterpret_cast<Bits*>(taken.bytes())](
                                              std::size_t row) { out[row] = in[entry_of(row)]; });
    });
  }
  detail::copy_missing(codes, taken);
  if (entries.validity() != nullptr)
    detail::mark_missing(taken, [&](std::size_t row) { return entries.is_missing(entry_of(row)); });
  return taken;
}

array take(const array& entries, const array& codes) {
  if (!detail::is_integer(codes.type())) throw unsupported_type("its codes must be integers");
  column_view known = entries.elements;
  column stand_in;
  if (known.empty()) {
    stand_in = column(known.type(), 1);
    stand_in.set_missing(0);
    known = stand_in;
  }
  return detail::with_bits(codes.type(), [&]<class Code>(Code) {
    return array(take_entries<Code>(known, codes.elements));
  });
}

/// The elements' bytes, by the buffer protocol. It is NumPy's quickest way to take them.
int lend_bytes(PyObject* self, Py_buffer* buffer, int flags) {
  alignas(64) static std::array<std::byte, 1> nothing;
  const array& source = *nb::inst_ptr<array>(self);
  if (source.device != array::on_host || source.type() == dtype::str) {
    PyErr_SetString(PyExc_BufferError, "only numbers in host memory are a buffer");
    buffer->obj = nullptr;
    return -1;
  }
  const std::byte* bytes = source.elements.empty() ? nothing.data() : source.elements.bytes();
  return PyBuffer_FillInfo(buffer, self, const_cast<std::byte*>(bytes),
                           static_cast<Py_ssize_t>(source.elements.size_bytes()), 0, flags);
}

/// Flat, and without a copy.
nb::ndarray<nb::array_api> to_dlpack(nb::pointer_and_handle<array> self) {
  const array& source = *self.p;
  if (source.device == array::on_host) throw invalid_argument("this column is not on a GPU");
  return {const_cast<std::byte*>(source.elements.bytes()),
          {source.elements.size()},
          self.h,
          {},
          dlpack_type(source.type()),
          nb::device::cuda::value,
          source.device};
}

}  // namespace

array::array(column own, std::size_t columns)
    : elements(own), width(columns), owner(std::make_shared<column>(std::move(own))) {}

array array::slice(std::size_t first, std::size_t size) const {
  if (first > rows() || size > rows() - first)
    throw invalid_argument("slice is outside its column");
  return {elements.slice(first * width, size * width), width, device, owner};
}

std::shared_ptr<const nb::object> share_object(nb::object object) {
  return {new nb::object(std::move(object)), [](const nb::object* held) {
            const gil_held gil;
            delete held;
          }};
}

dtype dtype_named(std::string_view name) {
  if (const auto type = parse_dtype(name)) return *type;
  throw unsupported_type("there is no type " + std::string(name));
}

void bind_array(nb::module_& module) {
  static const std::array<PyType_Slot, 2> slots{
      {{Py_bf_getbuffer, reinterpret_cast<void*>(lend_bytes)}, {}}};
  nb::class_<array>(module, "Column", nb::type_slots(slots.data()))
      .def_static("from_dlpack", from_dlpack, nb::arg("source"), nb::arg("as_type") = nb::none())
      .def_static("from_strings", from_strings)
      .def_prop_ro("type", [](const array& self) { return name_of(self.type()); })
      .def_prop_ro("rows", &array::rows)
      .def_ro("width", &array::width)
      .def_ro("device", &array::device)
      .def_prop_ro("allocated",
                   [](const array& self) {
                     return self.allocated ? nb::borrow(self.allocated) : nb::none();
                   })
      .def("slice", &array::slice)
      .def("missing", missing_mask)
      .def("with_validity", with_validity, nb::arg().none())
      .def("take", take, nb::call_guard<gil_released>())
      .def("to_strings", to_strings)
      .def("to_dlpack", to_dlpack);
}

}  // namespace kvtool::python
