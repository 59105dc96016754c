// kvtool._core: its errors, its enums and its parts.
#include <nanobind/stl/string_view.h>
#include <kvtool/host.hpp>
#include <kvtool/version.hpp>

#include <cstring>

#include "forks.hpp"
#include "site.hpp"

namespace kvtool::python {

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
  using detail::group_fact;
  nb::enum_<reduce_op> reductions(module, "Op");
  for (const detail::reduction_facts& each : detail::all_reductions)
    reductions.value(std::string(each.name).c_str(), each.op);
  nb::enum_<join_kind>(module, "Join")
      .value("outer", join_kind::outer)
      .value("inner", join_kind::inner)
      .value("left", join_kind::left);
  nb::enum_<group_fact>(module, "Fact")
      .value("counts", group_fact::counts)
      .value("inverse", group_fact::inverse)
      .value("first_rows", group_fact::first_rows)
      .value("offsets", group_fact::offsets)
      .value("order", group_fact::stable_order);
}

}  // namespace
}  // namespace kvtool::python

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_core, module) {
  using namespace kvtool::python;
  // Frameworks keep arrays in caches that outlive the interpreter.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  prepare_for_forks();
  module.attr("version") = std::string_view(kvtool::version);
  module.attr("status_words") = status_words;
  module.def("built_with_cuda", kvtool::built_with_cuda);
  bind_enums(module);
  bind_array(module);
  bind_arrow(module);
  bind_calls(module);
  bind_accumulator(module);
#if defined(KVTOOL_HAS_COMMAND)
  bind_command(module);
#endif
}
