// The operations as Python calls them. The Python layer has checked that a call's arguments lie in
// its place.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>
#include <kvtool/detail/fail.hpp>

#include "columns/folds.hpp"
#include "cpu/cpu_site.hpp"
#include "cpu/groups.hpp"
#include "site.hpp"

namespace kvtool::python {
namespace {

namespace ops = detail::ops;
using detail::fold_spec;
using detail::group_fact;
using detail::value_rows;
using type_name = std::optional<std::string_view>;

value_rows rows_in(const array& values) { return {values.elements, values.width}; }

detail::key_columns columns_of(std::span<const array> keys) {
  detail::key_columns all;
  for (const array& part : keys) all.parts.emplace_back(rows_in(part));
  return all;
}

std::optional<dtype> type_named(type_name name) {
  return name ? std::optional(dtype_named(*name)) : std::nullopt;
}

/// Runs `operation(call, site)`.
template <class Operation>
outcome run(const place& where, fixed_size size, Operation operation) {
  const std::unique_ptr<call> now = where.begin(size);
  operation(*now, now->site());
  return now->finish();
}

outcome unique(const place& where, const arrays& keys, bool counts, bool inverse, bool first_rows,
               fixed_size size, bool first_seen) {
  return run(where, size, [&](call& now, detail::site& on) {
    ops::unique(on, columns_of(keys), first_seen ? key_order::first_seen : key_order::ascending,
                {&now.keys_like(keys),
                 {counts ? &now.output(&outcome::values) : nullptr},
                 {inverse ? &now.output(&outcome::inverse, true) : nullptr},
                 {first_rows ? &now.output(&outcome::first_rows) : nullptr}});
  });
}

outcome top(const place& where, const arrays& keys, std::size_t wanted) {
  return run(where, std::nullopt, [&](call& now, detail::site& on) {
    ops::top(on, columns_of(keys), wanted, input_order::any,
             {now.keys_like(keys), now.output(&outcome::values)});
  });
}

outcome reduce(const place& where, const arrays& keys, const array& values, reduce_op op,
               fixed_size size, type_name type) {
  return run(where, size, [&](call& now, detail::site& on) {
    ops::reduce(on, {columns_of(keys), rows_in(values)}, {op, type_named(type)}, input_order::any,
                {now.keys_like(keys), now.output(&outcome::values)});
  });
}

outcome diff(const place& where, const arrays& a_keys, const array& a_values, const arrays& b_keys,
             const array& b_values, join_kind join, fixed_size size) {
  if (where.is_gpu() && detail::is_float(a_values.type()) != detail::is_float(b_values.type()))
    throw unsupported_type(
        "b_values: on a GPU, both sides' values must be integers or both floats");
  return run(where, size, [&](call& now, detail::site& on) {
    ops::diff(on, {columns_of(a_keys), rows_in(a_values)}, {columns_of(b_keys), rows_in(b_values)},
              {join}, {now.keys_like(a_keys), now.output(&outcome::values)});
  });
}

outcome expand(const place& where, const array& values, const array& counts, fixed_size size) {
  return run(where, size, [&](call& now, detail::site& on) {
    ops::expand(on, rows_in(values), counts.elements, now.output(&outcome::values));
  });
}

outcome search(const place& where, const arrays& keys, const std::optional<array>& values,
               const arrays& queries, fixed_size size, const std::optional<array>& fill,
               bool is_sorted) {
  return run(where, size, [&](call& now, detail::site& on) {
    ops::lookup(on, {columns_of(keys), values ? rows_in(*values) : value_rows()},
                columns_of(queries), {fill ? fill->elements : column_view(), is_sorted},
                values ? &now.output(&outcome::values) : nullptr, &now.output(&outcome::found));
  });
}

outcome join(const place& where, const arrays& left, const arrays& right, join_kind kind,
             fixed_size size) {
  return run(where, size, [&](call& now, detail::site& on) {
    ops::join(on, columns_of(left), columns_of(right), kind, now.output(&outcome::values),
              now.output(&outcome::inverse));
  });
}

outcome dense_reduce(const place& where, const array& keys, const std::optional<array>& values,
                     reduce_op op, std::uint64_t min_bits, bool min_is_negative, fixed_size bins,
                     bool drop_outside, fixed_size size, type_name type) {
  const any_integer min =
      min_is_negative ? any_integer(static_cast<std::int64_t>(min_bits)) : any_integer(min_bits);
  const value_rows cells = values ? rows_in(*values) : value_rows();
  return run(where, size, [&](call& now, detail::site& on) {
    ops::dense_reduce(on, keys.elements, values ? &cells : nullptr, {op, type_named(type)},
                      {min, bins ? bins : size, drop_outside}, now.output(&outcome::values, true));
  });
}

std::optional<array> binned_histogram(const place& where, const array& values,
                                      const std::optional<array>& weights, double low, double high,
                                      std::size_t bins, bool drop_outside, type_name type) {
  const value_rows cells = weights ? rows_in(*weights) : value_rows();
  const auto count = [&](call& now, detail::site& on) {
    ops::binned_histogram(on, values.elements, weights ? &cells : nullptr,
                          {low, high, bins, drop_outside}, now.output(&outcome::values),
                          type_named(type));
  };
  return run(where, std::nullopt, count).values;
}

array concatenate(const place& where, const arrays& parts, fixed_size size) {
  std::size_t rows = 0;
  for (const array& part : parts) {
    detail::require_type(parts.front().type(), part.type());
    if (part.width != parts.front().width) throw invalid_argument("the rows must have one width");
    rows += part.rows();
  }
  rows = size.value_or(rows);
  if (rows > SIZE_MAX / parts.at(0).width) detail::fail_allocation(SIZE_MAX, "memory");
  return where.joined(parts, rows);
}

/// Rows grouped once. Each question may name another stream of the same device.
class grouping {
 public:
  /// `numbers` are each row's group on the CPU, where the offsets may be left out, and each group's
  /// rows on a GPU.
  grouping(std::size_t size, std::optional<array> offsets, array numbers, arrays keys)
      : offsets_(std::move(offsets)), numbers_(std::move(numbers)), keys_(std::move(keys)) {
    rows_ = numbers_.device == array::on_host
                ? detail::numbered_rows(numbers_.elements, size)
                : detail::grouped{size, numbers_.rows(), nullptr, offsets_.value().elements,
                                  numbers_.elements};
  }

  static grouping of_keys(const place& where, const arrays& keys) {
    std::size_t size = 0;
    outcome made = run(where, std::nullopt, [&](call& now, detail::site& on) {
      detail::group_sinks out{&now.keys_like(keys)};
      detail::column_sink* numbers = &now.output(&outcome::inverse);
      if (where.is_gpu()) {
        out.offsets = &now.output(&outcome::values);
        out.members = {numbers, keys.at(0).rows() >> 31 == 0 ? dtype::i32 : dtype::i64};
      } else {
        out.inverse = {numbers};
      }
      size = ops::group(on, columns_of(keys), input_order::any, out);
    });
    return {size, made.values, made.inverse.value(), made.keys};
  }

  /// `parts` may have the keys after them, which then name a group that overflows.
  static grouping of_parts(const place& /*where*/, const arrays& parts) {
    if (parts.size() < 2 || parts[0].rows() == 0 || parts[0].type() != dtype::i64)
      throw invalid_argument("these are not the parts of a grouping");
    return {parts[0].rows() - 1, parts[0], parts[1], {parts.begin() + 2, parts.end()}};
  }

  /// The offsets and the numbers. Neither these nor the keys are copies.
  [[nodiscard]] arrays parts() const {
    return {offsets_ ? *offsets_ : array(column(rows_.numbered->offsets().view())), numbers_};
  }
  [[nodiscard]] arrays keys() const { return keys_; }

  [[nodiscard]] std::optional<array> describe(const place& where, group_fact fact) const {
    return ask(where, fact == group_fact::stable_order ? waiting::unless_captured : waiting::never,
               [&](detail::site& on, detail::column_sink& out) {
                 ops::describe(on, rows_, fact, {&out});
               });
  }

  [[nodiscard]] std::optional<array> reduce(const place& where, const array& values, reduce_op op,
                                            type_name type) const {
    return fold(where, values, {op, type_named(type)});
  }

  [[nodiscard]] std::optional<array> quantile(const place& where, const array& values,
                                              double share) const {
    fold_spec what(reduce_op::median);
    what.share = share;
    return fold(where, values, what);
  }

  [[nodiscard]] std::optional<array> rank(const place& where, const std::optional<array>& by,
                                          bool descending) const {
    return ask(where, waiting::unless_captured, [&](detail::site& on, detail::column_sink& out) {
      ops::rank(on, rows_, by ? &by->elements : nullptr, descending, out);
    });
  }

  [[nodiscard]] std::optional<array> cumsum(const place& where, const array& values,
                                            type_name name) const {
    const std::optional<dtype> type = type_named(name);
    return ask(
        where,
        detail::is_float(type.value_or(values.type())) ? waiting::unless_captured : waiting::always,
        [&](detail::site& on, detail::column_sink& out) {
          ops::cumsum(on, rows_, columns_of(keys_), rows_in(values), type, out);
        });
  }

  [[nodiscard]] std::optional<array> expand(const place& where, const array& of_groups) const {
    return ask(where, waiting::never, [&](detail::site& on, detail::column_sink& out) {
      ops::spread(on, rows_, rows_in(of_groups), out);
    });
  }

 private:
  /// Runs `question(site, sink)`. A call that could find a fault must wait, and a sort gains by it.
  template <class Question>
  static std::optional<array> ask(const place& where, waiting waits, Question question) {
    const std::unique_ptr<call> now = where.begin(std::nullopt, waits);
    question(now->site(), now->output(&outcome::values));
    return now->finish().values;
  }

  [[nodiscard]] std::optional<array> fold(const place& where, const array& values,
                                          const fold_spec& what) const {
    const bool may_overflow =
        what.op == reduce_op::sum && !detail::is_float(what.type.value_or(values.type()));
    const bool sorts = detail::kind_of_reduction(what.op) == detail::reduction_kind::ranks;
    return ask(where,
               may_overflow ? waiting::always
               : sorts      ? waiting::unless_captured
                            : waiting::never,
               [&](detail::site& on, detail::column_sink& out) {
                 ops::fold(on, rows_, columns_of(keys_), {{rows_in(values), what, &out}});
               });
  }

  std::optional<array> offsets_;
  array numbers_;
  arrays keys_;
  detail::grouped rows_;
};

}  // namespace

void bind_calls(nb::module_& module) {
  const nb::arg given;
  const auto maybe = nb::arg().none();
  const auto left_out = nb::arg().none() = nb::none();
  const auto off = nb::arg() = false;
  const nb::call_guard<gil_released> unlocked;
  const auto copied = nb::rv_policy::copy;
  nb::class_<outcome>(module, "Outcome")
      .def_ro("keys", &outcome::keys, copied)
      .def_ro("values", &outcome::values, copied)
      .def_ro("inverse", &outcome::inverse, copied)
      .def_ro("first_rows", &outcome::first_rows, copied)
      .def_ro("found", &outcome::found, copied)
      .def_ro("status", &outcome::status, copied);
  nb::class_<grouping>(module, "Grouped")
      .def("parts", &grouping::parts, unlocked)
      .def("keys", &grouping::keys)
      .def("describe", &grouping::describe, unlocked)
      .def("reduce", &grouping::reduce, given, given, given, left_out, unlocked)
      .def("quantile", &grouping::quantile, unlocked)
      .def("rank", &grouping::rank, given, maybe, given, unlocked)
      .def("cumsum", &grouping::cumsum, given, given, left_out, unlocked)
      .def("expand", &grouping::expand, unlocked);
  nb::class_<place>(module, "Site")
      .def("unique", &unique, given, given, given, given, maybe, off, unlocked)
      .def("group_by", &grouping::of_keys, unlocked)
      .def("regroup", &grouping::of_parts, unlocked)
      .def("top", &top, unlocked)
      .def("reduce", &reduce, given, given, given, maybe, left_out, unlocked)
      .def("diff", &diff, given, given, given, given, given, maybe, unlocked)
      .def("expand", &expand, given, given, maybe, unlocked)
      .def("search", &search, given, maybe, given, maybe, left_out, off, unlocked)
      .def("join", &join, given, given, given, maybe, unlocked)
      .def("dense_reduce", &dense_reduce, given, maybe, given, given, given, maybe, given, maybe,
           left_out, unlocked)
      .def("binned_histogram", &binned_histogram, given, maybe, given, given, given, given, maybe,
           unlocked)
      .def("concatenate", &concatenate, given, maybe, unlocked)
      .def("check", &place::check, unlocked);
  module.def("cpu_site", make_cpu_place);
  module.def("gpu_site", make_gpu_place, given, given, maybe);
}

}  // namespace kvtool::python
