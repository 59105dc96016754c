// kvtool._core. The Python layer has checked that a call's arguments lie on its site, and that
// their lengths and widths agree.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>
#include <kvtool/detail/fail.hpp>
#include <kvtool/host.hpp>
#include <kvtool/version.hpp>

#include <cstring>

#include "base/parallel.hpp"
#include "site.hpp"

namespace kvtool::python {

array grouped::expand(const array& /*of_groups*/) const {
  throw invalid_argument("only a grouping on the CPU expands rows itself");
}

void site::check(const array& /*status*/) const {
  throw invalid_argument("only a GPU has a status to check");
}

array site::concatenate(const arrays& parts, fixed_size size) const {
  std::size_t rows = 0;
  for (const array& part : parts) {
    detail::require_type(parts.front().type(), part.type());
    if (part.width != parts.front().width) throw invalid_argument("the rows must have one width");
    rows += part.rows();
  }
  rows = size.value_or(rows);
  if (rows > SIZE_MAX / parts.at(0).width) detail::fail_allocation(SIZE_MAX, "memory");
  return joined(parts, rows);
}

namespace {

template <class Error>
bool is_a(const std::exception& problem) {
  return dynamic_cast<const Error*>(&problem) != nullptr;
}

/// The class in kvtool._errors, or null for an exception that is not kvtool's.
const char* class_of(const std::exception& problem) {
  if (is_a<unsupported_type>(problem)) return "UnsupportedType";
  if (is_a<negative_count>(problem)) return "NegativeCount";
  if (is_a<overflow_error>(problem)) return "Overflow";
  if (is_a<key_out_of_range>(problem)) return "KeyOutOfRange";
  if (is_a<too_many_bins>(problem)) return "TooManyBins";
  if (is_a<out_of_memory>(problem) || is_a<std::bad_alloc>(problem) ||
      is_a<std::length_error>(problem))
    return "OutOfMemory";
  if (is_a<device_error>(problem)) return "DeviceError";
  if (is_a<io_error>(problem)) return "IoError";
  return is_a<error>(problem) ? "InvalidArgument" : nullptr;
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& problem) {
    const char* name = class_of(problem);
    if (name == nullptr) throw;
    const nb::object message = nb::steal(PyUnicode_DecodeUTF8(
        problem.what(), static_cast<Py_ssize_t>(std::strlen(problem.what())), "backslashreplace"));
    const nb::object type = nb::module_::import_("kvtool._errors").attr(name);
    PyErr_SetObject(type.ptr(), message.ptr());
  }
}

void bind_enums(nb::module_& module) {
  nb::enum_<reduce_op>(module, "Op")
      .value("sum", reduce_op::sum)
      .value("min", reduce_op::min)
      .value("max", reduce_op::max)
      .value("mean", reduce_op::mean)
      .value("count", reduce_op::count)
      .value("first", reduce_op::first)
      .value("last", reduce_op::last)
      .value("stddev", reduce_op::stddev)
      .value("median", reduce_op::median)
      .value("distinct", reduce_op::distinct);
  nb::enum_<join_kind>(module, "Join")
      .value("outer", join_kind::outer)
      .value("inner", join_kind::inner)
      .value("left", join_kind::left);
  nb::enum_<fact>(module, "Fact")
      .value("counts", fact::counts)
      .value("inverse", fact::inverse)
      .value("first_rows", fact::first_rows)
      .value("offsets", fact::offsets)
      .value("order", fact::order);
}

void bind_sites(nb::module_& module) {
  using nb::arg;
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  const auto copied = nb::rv_policy::copy;
  nb::class_<outcome>(module, "Outcome")
      .def_ro("keys", &outcome::keys, copied)
      .def_ro("values", &outcome::values, copied)
      .def_ro("inverse", &outcome::inverse, copied)
      .def_ro("first_rows", &outcome::first_rows, copied)
      .def_ro("found", &outcome::found, copied)
      .def_ro("status", &outcome::status, copied);
  nb::class_<grouped>(module, "Grouped")
      .def_prop_ro("size", &grouped::size)
      .def("keys", &grouped::keys, unlocked)
      .def("describe", &grouped::describe, unlocked)
      .def("reduce", &grouped::reduce, unlocked)
      .def("expand", &grouped::expand, unlocked);
  nb::class_<site>(module, "Site")
      .def(
          "unique",
          [](const site& where, const key_arrays& keys, bool counts, bool inverse, bool first_rows,
             fixed_size size) { return where.unique(keys, {counts, inverse, first_rows}, size); },
          arg(), arg(), arg(), arg(), arg().none(), unlocked)
      .def("group_by", &site::group_by, unlocked)
      .def("top", &site::top, unlocked)
      .def("reduce", &site::reduce, arg(), arg(), arg(), arg().none(), unlocked)
      .def("diff", &site::diff, arg(), arg(), arg(), arg(), arg(), arg().none(), unlocked)
      .def("expand", &site::expand, arg(), arg(), arg().none(), unlocked)
      .def("lookup", &site::lookup, arg(), arg(), arg(), arg().none(), unlocked)
      .def(
          "dense_histogram",
          [](const site& where, const array& keys, const std::optional<array>& weights,
             std::uint64_t min_bits, bool min_is_negative, fixed_size bins, bool drop_outside,
             fixed_size size) {
            const any_integer least = min_is_negative
                                          ? any_integer(static_cast<std::int64_t>(min_bits))
                                          : any_integer(min_bits);
            return where.dense_histogram(keys, weights, {least, bins, drop_outside}, size);
          },
          arg(), arg().none(), arg(), arg(), arg().none(), arg(), arg().none(), unlocked)
      .def(
          "binned_histogram",
          [](const site& where, const array& values, const std::optional<array>& weights,
             double low, double high, std::size_t bins, bool drop_outside) {
            return where.binned_histogram(values, weights, {low, high, bins, drop_outside});
          },
          arg(), arg().none(), arg(), arg(), arg(), arg(), unlocked)
      .def("concatenate", &site::concatenate, arg(), arg().none(), unlocked)
      .def("check", &site::check, unlocked);
  module.def("cpu_site", make_cpu_site);
  module.def("gpu_site", make_gpu_site, arg(), arg(), arg().none());
}

}  // namespace
}  // namespace kvtool::python

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_core, module) {
  using namespace kvtool::python;
  // Frameworks keep arrays in caches that outlive the interpreter.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  // Another library may share libgomp and use it first, so forks are made safe from the start.
  (void)kvtool::detail::most_threads();
  module.attr("version") = std::string_view(kvtool::version);
  module.attr("status_words") = status_words;
  module.def("built_with_cuda", kvtool::built_with_cuda);
  bind_enums(module);
  bind_array(module);
  bind_arrow(module);
  bind_sites(module);
  bind_accumulator(module);
}
