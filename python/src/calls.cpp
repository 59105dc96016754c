// The operations as Python calls them. The Python layer has checked that a call's arguments lie in
// its place.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/variant.h>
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

outcome unique(const place& where, const arrays& keys, bool counts, bool inverse, bool first_rows,
               fixed_size size, bool first_seen) {
  const auto now = where.begin(size);
  ops::unique(now->site(), columns_of(keys),
              first_seen ? key_order::first_seen : key_order::ascending,
              {&now->keys_like(keys),
               {counts ? &now->output() : nullptr},
               {inverse ? &now->output(true) : nullptr},
               {first_rows ? &now->output() : nullptr}});
  return now->finish();
}

outcome top(const place& where, const arrays& keys, std::size_t wanted) {
  const auto now = where.begin(std::nullopt);
  ops::top(now->site(), columns_of(keys), wanted, input_order::any,
           {now->keys_like(keys), now->output()});
  return now->finish();
}

outcome reduce(const place& where, const arrays& keys, const array& values, reduce_op op,
               fixed_size size, type_name type) {
  const auto now = where.begin(size);
  ops::reduce(now->site(), {columns_of(keys), rows_in(values)}, {op, type_named(type)},
              input_order::any, {now->keys_like(keys), now->output()});
  return now->finish();
}

outcome diff(const place& where, const arrays& a_keys, const array& a_values, const arrays& b_keys,
             const array& b_values, join_kind join, fixed_size size) {
  if (a_values.device != array::on_host &&
      detail::is_float(a_values.type()) != detail::is_float(b_values.type()))
    throw unsupported_type(
        "b_values: on a GPU, both sides' values must be integers or both floats");
  const auto now = where.begin(size);
  ops::diff(now->site(), {columns_of(a_keys), rows_in(a_values)},
            {columns_of(b_keys), rows_in(b_values)}, {join},
            {now->keys_like(a_keys), now->output()});
  return now->finish();
}

outcome expand(const place& where, const array& values, const array& counts, fixed_size size) {
  const auto now = where.begin(size);
  ops::expand(now->site(), rows_in(values), counts.elements, now->output());
  return now->finish();
}

outcome search(const place& where, const arrays& keys, const std::optional<array>& values,
               const arrays& queries, fixed_size size, const std::optional<array>& fill,
               bool is_sorted) {
  const auto now = where.begin(size);
  detail::column_sink* answers = values ? &now->output() : nullptr;
  ops::lookup(now->site(), {columns_of(keys), values ? rows_in(*values) : value_rows()},
              columns_of(queries), {fill ? fill->elements : column_view(), is_sorted}, answers,
              &now->output());
  return now->finish();
}

outcome join(const place& where, const arrays& left, const arrays& right, join_kind kind,
             fixed_size size) {
  const auto now = where.begin(size);
  detail::column_sink& left_rows = now->output();
  ops::join(now->site(), columns_of(left), columns_of(right), kind, left_rows, now->output());
  return now->finish();
}

outcome dense_reduce(const place& where, const array& keys, const std::optional<array>& values,
                     reduce_op op, std::variant<std::int64_t, std::uint64_t> min, fixed_size bins,
                     bool drop_outside, fixed_size size, type_name type) {
  const any_integer least = std::visit([](auto number) { return any_integer(number); }, min);
  const value_rows cells = values ? rows_in(*values) : value_rows();
  const auto now = where.begin(size);
  ops::dense_reduce(now->site(), keys.elements, values ? &cells : nullptr, {op, type_named(type)},
                    {least, bins, drop_outside}, now->output(true));
  return now->finish();
}

array binned_histogram(const place& where, const array& values, const std::optional<array>& weights,
                       double low, double high, std::size_t bins, bool drop_outside,
                       type_name type) {
  const value_rows cells = weights ? rows_in(*weights) : value_rows();
  const auto now = where.begin(std::nullopt);
  ops::binned_histogram(now->site(), values.elements, weights ? &cells : nullptr,
                        {low, high, bins, drop_outside}, now->output(), type_named(type));
  return now->result();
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

/// Rows grouped once. Each question may name another stream of the same device. One that could find
/// a fault must wait, and a sort gains by it.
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
    const auto now = where.begin(std::nullopt);
    detail::group_sinks out{&now->keys_like(keys)};
    if (keys.at(0).device == array::on_host) {
      out.inverse = {&now->output()};
    } else {
      out.members = {&now->output(), keys[0].rows() >> 31 == 0 ? dtype::i32 : dtype::i64};
      out.offsets = &now->output();
    }
    const std::size_t size = ops::group(now->site(), columns_of(keys), input_order::any, out);
    const auto [distinct, parts, status] = now->finish();
    return {size, parts.size() > 1 ? std::optional(parts[1]) : std::nullopt, parts[0], distinct};
  }

  /// `parts` may have the keys after them, which then name a group that overflows.
  static grouping of_parts(const arrays& parts) {
    if (parts.size() < 2 || parts[0].rows() == 0 || parts[0].type() != dtype::i64)
      throw invalid_argument("these are not the parts of a grouping");
    return {parts[0].rows() - 1, parts[0], parts[1], {parts.begin() + 2, parts.end()}};
  }

  /// The offsets and the numbers. Neither these nor the keys are copies.
  [[nodiscard]] arrays parts() const {
    return {offsets_ ? *offsets_ : array(column(rows_.numbered->offsets().view())), numbers_};
  }
  [[nodiscard]] arrays keys() const { return keys_; }

  [[nodiscard]] array describe(const place& where, group_fact fact) const {
    const bool sorts = fact == group_fact::stable_order;
    const auto now = where.begin(std::nullopt, sorts ? waiting::unless_captured : waiting::never);
    ops::describe(now->site(), rows_, fact, {&now->output()});
    return now->result();
  }

  /// `share` makes the median any quantile.
  [[nodiscard]] array reduce(const place& where, const array& values, reduce_op op, type_name type,
                             double share) const {
    fold_spec what(op, type_named(type));
    what.share = share;
    const bool may_overflow =
        op == reduce_op::sum && !detail::is_float(what.type.value_or(values.type()));
    const bool sorts = detail::kind_of_reduction(op) == detail::reduction_kind::ranks;
    const auto now = where.begin(std::nullopt, may_overflow ? waiting::always
                                               : sorts      ? waiting::unless_captured
                                                            : waiting::never);
    ops::fold(now->site(), rows_, columns_of(keys_), {{rows_in(values), what, &now->output()}});
    return now->result();
  }

  [[nodiscard]] array rank(const place& where, const std::optional<array>& by,
                           bool descending) const {
    const auto now = where.begin(std::nullopt, waiting::unless_captured);
    ops::rank(now->site(), rows_, by ? &by->elements : nullptr, descending, now->output());
    return now->result();
  }

  [[nodiscard]] array cumsum(const place& where, const array& values, type_name name) const {
    const std::optional<dtype> type = type_named(name);
    const bool may_overflow = !detail::is_float(type.value_or(values.type()));
    const auto now =
        where.begin(std::nullopt, may_overflow ? waiting::always : waiting::unless_captured);
    ops::cumsum(now->site(), rows_, columns_of(keys_), rows_in(values), type, now->output());
    return now->result();
  }

  [[nodiscard]] array expand(const place& where, const array& of_groups) const {
    const auto now = where.begin(std::nullopt, waiting::never);
    ops::spread(now->site(), rows_, rows_in(of_groups), now->output());
    return now->result();
  }

 private:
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
  nb::class_<grouping>(module, "Grouped")
      .def_static("of_parts", &grouping::of_parts, unlocked)
      .def("parts", &grouping::parts, unlocked)
      .def("keys", &grouping::keys)
      .def("describe", &grouping::describe, unlocked)
      .def("reduce", &grouping::reduce, given, given, given, maybe, nb::arg() = 0.5, unlocked)
      .def("rank", &grouping::rank, given, maybe, given, unlocked)
      .def("cumsum", &grouping::cumsum, given, given, maybe, unlocked)
      .def("expand", &grouping::expand, unlocked);
  nb::class_<place>(module, "Site")
      .def("unique", &unique, given, given, given, given, maybe, off, unlocked)
      .def("group_by", &grouping::of_keys, unlocked)
      .def("top", &top, unlocked)
      .def("reduce", &reduce, given, given, given, maybe, left_out, unlocked)
      .def("diff", &diff, given, given, given, given, given, maybe, unlocked)
      .def("expand", &expand, given, given, maybe, unlocked)
      .def("search", &search, given, maybe, given, maybe, left_out, off, unlocked)
      .def("join", &join, given, given, given, maybe, unlocked)
      .def("dense_reduce", &dense_reduce, given, maybe, given, given, maybe, given, maybe, maybe,
           unlocked)
      .def("binned_histogram", &binned_histogram, given, maybe, given, given, given, given, maybe,
           unlocked)
      .def("concatenate", &concatenate, given, maybe, unlocked)
      .def("check", &place::check, unlocked);
  module.def("cpu_site", make_cpu_place);
  module.def("gpu_site", make_gpu_place, given, given, maybe);
}

}  // namespace kvtool::python
