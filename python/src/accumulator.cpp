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

using access = detail::accumulator_access;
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
    if (type) access::round_to(rows, dtype_named(*type));
  }

  host::accumulator rows;
  std::mutex guard;
};

/// `work` as a method that holds the lock.
template <class Result, class... Arguments>
auto locking(Result (*work)(host::accumulator&, Arguments...)) {
  return [work](shared_accumulator& totals, Arguments... given) {
    const std::scoped_lock lock(totals.guard);
    return work(totals.rows, given...);
  };
}

void add(host::accumulator& rows, const array& keys, const std::optional<array>& values) {
  if (values) return rows.add({keys.elements, values->elements});
  rows.add(keys.elements);
}

void merge(shared_accumulator& totals, shared_accumulator& other) {
  if (&totals == &other) throw invalid_argument("other: an accumulator cannot merge with itself");
  const std::scoped_lock lock(totals.guard, other.guard);
  totals.rows.merge(other.rows);
}

array_pair finish(host::accumulator& rows) { return arrays_in(rows.finish()); }

void finish_into(shared_accumulator& totals, const nb::callable& consume) {
  // The lock is not held while `consume` runs, which may use this accumulator.
  locking(access::take)(totals).finish([&](table_view batch) {
    array_pair copy = arrays_in({column(batch.keys), column(batch.values)});
    const gil_held gil;
    consume(std::move(copy.first), std::move(copy.second));
  });
}

array_pair save(host::accumulator& rows) { return arrays_in(access::save(rows)); }

void restore(host::accumulator& rows, const array& keys, const array& states,
             std::string_view value_type) {
  access::restore(rows, {keys.elements, states.elements}, dtype_named(value_type));
}

}  // namespace

void bind_accumulator(nb::module_& module) {
  const nb::call_guard<outside_handlers, gil_released> unlocked;
  const nb::call_guard<outside_handlers, gil_released, interruptible> stoppable;
  nb::class_<shared_accumulator>(module, "Accumulator")
      .def(nb::init<reduce_op, std::optional<std::size_t>, std::string,
                    std::optional<std::string_view>>(),
           nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none())
      .def("add", locking(add), nb::arg(), nb::arg().none(), stoppable)
      .def("merge", merge, unlocked)
      .def("finish", locking(finish), stoppable)
      .def("finish_into", finish_into, stoppable)
      .def("save", locking(save), unlocked)
      .def("restore", locking(restore), unlocked);

  module.def("parse_quantity", io::parse_quantity);
  module.def("pack_keys", pack_keys, unlocked);
  module.def("unpack_keys", unpack_keys, unlocked);
}

}  // namespace kvtool::python
