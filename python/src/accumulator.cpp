#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <mutex>

#include "array.hpp"
#include "base/parallel.hpp"
#include "columns/compound_key.hpp"
#include "columns/missing.hpp"
#include "io/quantity.hpp"
#include "stream/accumulator_access.hpp"

namespace kvtool::python {
namespace {

using array_pair = std::pair<array, array>;

array_pair arrays_in(column_table rows) {
  return {array(std::move(rows.keys)), array(std::move(rows.values))};
}

/// Any batch may have a missing row, so each part has a flag before it.
array pack_keys(const arrays& parts) {
  detail::batch copies;
  detail::batch_view views;
  for (const array& part : parts) {
    const column_view rows = part.elements;
    views.push_back(copies.emplace_back(detail::missing_flags(rows)));
    views.push_back(rows.validity() == nullptr ? rows : copies.emplace_back(detail::filled(rows)));
  }
  return array(detail::pack_keys(views));
}

arrays unpack_keys(const array& packed, const std::vector<std::string>& names, bool has_flags) {
  std::vector<dtype> types;
  for (const std::string& name : names) {
    if (has_flags) types.push_back(dtype::u8);
    types.push_back(dtype_named(name));
  }
  detail::batch columns = detail::unpack_keys(packed.elements, types);
  arrays parts;
  for (auto next = columns.begin(); next != columns.end(); ++next) {
    if (has_flags) {
      const auto* flags = (next++)->as<std::uint8_t>();
      detail::mark_missing(*next, [flags](std::size_t row) { return flags[row] != 0; });
    }
    parts.emplace_back(std::move(*next));
  }
  return parts;
}

thread_local bool is_in_handler = false;

/// Lets the handlers of signals run during a call, and stop it by raising.
struct interruptible : detail::interruption_point {
  interruptible() : interruption_point(run_handlers) {}

  static void run_handlers() {
    const gil_held gil;
    is_in_handler = true;
    const bool has_raised = PyErr_CheckSignals() != 0;
    is_in_handler = false;
    if (has_raised) throw nb::python_error();
  }
};

/// A call from such a handler would wait for ever for the lock that its own thread holds.
struct outside_handlers {
  outside_handlers() {
    if (is_in_handler)
      throw invalid_argument("a signal's handler that interrupts an accumulator cannot use one");
  }
};

/// Python's threads may share one, since calls give up the GIL.
struct shared_accumulator {
  shared_accumulator(reduce_op op, std::optional<std::size_t> memory_limit,
                     std::string temp_directory, std::optional<std::string_view> type)
      : rows(op, {memory_limit, std::move(temp_directory)}, backend::cpu) {
    if (type) detail::accumulator_access::round_to(rows, dtype_named(*type));
  }

  host::accumulator rows;
  std::mutex guard;
};

}  // namespace

void bind_accumulator(nb::module_& module) {
  const nb::call_guard<outside_handlers, gil_released> unlocked;
  const nb::call_guard<outside_handlers, gil_released, interruptible> stoppable;
  using self = shared_accumulator;
  nb::class_<self>(module, "Accumulator")
      .def(nb::init<reduce_op, std::optional<std::size_t>, std::string,
                    std::optional<std::string_view>>(),
           nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none())
      .def(
          "add",
          [](self& totals, const array& keys, const std::optional<array>& values) {
            const std::scoped_lock lock(totals.guard);
            if (values) return totals.rows.add({keys.elements, values->elements});
            totals.rows.add(keys.elements);
          },
          nb::arg(), nb::arg().none(), stoppable)
      .def(
          "merge",
          [](self& totals, self& other) {
            if (&totals == &other)
              throw invalid_argument("other: an accumulator cannot merge with itself");
            const std::scoped_lock lock(totals.guard, other.guard);
            totals.rows.merge(other.rows);
          },
          unlocked)
      .def(
          "finish",
          [](self& totals) {
            const std::scoped_lock lock(totals.guard);
            return arrays_in(totals.rows.finish());
          },
          stoppable)
      .def(
          "finish_into",
          [](self& totals, const nb::callable& consume) {
            // Not held while `consume` runs, which may use this accumulator.
            std::unique_lock lock(totals.guard);
            host::accumulator all = detail::accumulator_access::take(totals.rows);
            lock.unlock();
            all.finish([&](table_view batch) {
              array_pair copy = arrays_in({column(batch.keys), column(batch.values)});
              const gil_held gil;
              consume(std::move(copy.first), std::move(copy.second));
            });
          },
          stoppable)
      .def(
          "save",
          [](self& totals) {
            const std::scoped_lock lock(totals.guard);
            return arrays_in(detail::accumulator_access::save(totals.rows));
          },
          unlocked)
      .def(
          "restore",
          [](self& totals, const array& keys, const array& states, std::string_view value_type) {
            const std::scoped_lock lock(totals.guard);
            detail::accumulator_access::restore(totals.rows, {keys.elements, states.elements},
                                                dtype_named(value_type));
          },
          unlocked);

  module.def("parse_quantity", io::parse_quantity);
  module.def("pack_keys", pack_keys, unlocked);
  module.def("unpack_keys", unpack_keys, unlocked);
}

}  // namespace kvtool::python
