#include <kvtool/detail/fail.hpp>
#include <kvtool/detail/trace.hpp>
#include <kvtool/host_group_by.hpp>

#include "columns/convert.hpp"
#include "columns/select_rows.hpp"
#include "cpu/codes.hpp"
#include "ops/host_groups.hpp"

namespace kvtool::host {
namespace {

using detail::traced_call;

grouping grouping_of(const auto& make_keys, execution how) {
  return traced_call("host::group_by", [&] {
    return grouping(std::make_unique<detail::host_groups>(make_keys(), how));
  });
}

const column& fact_of(const detail::host_groups& rows,
                      const column& (detail::cpu::groups::*fact)() const) {
  return *traced_call("host::grouping", [&] { return &(rows.groups.*fact)(); });
}

void check_hint(column_view keys, input_order order, detail::operand which) {
  if (order != input_order::sorted) return;
  if (const auto row = detail::cpu::first_descent({}, keys)) detail::fail_unsorted(*row, which);
}

}  // namespace

matrix_view::matrix_view(column_view elements, std::size_t width)
    : elements_(elements), width_(width) {
  if (width == 0 || elements.size() % width != 0)
    throw invalid_argument(std::to_string(elements.size()) +
                           " elements do not make whole rows of " + std::to_string(width));
  if (width > 1) detail::require_numbers(elements, "the elements of a matrix");
}

grouping::grouping(std::unique_ptr<detail::host_groups> rows) : rows_(std::move(rows)) {}
grouping::grouping(grouping&& other) noexcept = default;
grouping& grouping::operator=(grouping&& other) noexcept = default;
grouping::~grouping() = default;

std::size_t grouping::size() const { return rows_->groups.size(); }

const column& grouping::keys(std::size_t part) const {
  if (part < rows_->keys.size()) return rows_->keys[part];
  throw invalid_argument("the keys have no column " + std::to_string(part) + "; they count from 0");
}

const column& grouping::inverse() const { return rows_->groups.inverse(); }
const column& grouping::counts() const { return fact_of(*rows_, &detail::cpu::groups::counts); }
const column& grouping::first_rows() const {
  return fact_of(*rows_, &detail::cpu::groups::first_rows);
}
const column& grouping::offsets() const { return fact_of(*rows_, &detail::cpu::groups::offsets); }
const column& grouping::order() const { return fact_of(*rows_, &detail::cpu::groups::order); }

column grouping::reduce(column_view values, reduce_op op) const {
  return reduce(rows_of(values, 1), op);
}

column grouping::reduce(matrix_view values, reduce_op op) const {
  return traced_call("host::grouping::reduce", [&] { return rows_->reduce(values, op); });
}

column grouping::expand(column_view of_groups) const { return expand(rows_of(of_groups, 1)); }

column grouping::expand(matrix_view of_groups) const {
  return traced_call("host::grouping::expand", [&] { return rows_->expand(of_groups); });
}

grouping group_by(column_view keys, execution how) {
  return grouping_of([&] { return detail::key_set{{keys}}; }, how);
}

grouping group_by(const std::vector<column_view>& columns, execution how) {
  if (columns.empty()) throw invalid_argument("a key needs at least one column");
  return grouping_of([&] { return detail::key_set{columns}; }, how);
}

grouping group_by(matrix_view keys, execution how) {
  return grouping_of([&] { return detail::key_set{{keys.elements()}, keys.width()}; }, how);
}

column_table reduce(matrix_table rows, reduce_op op, input_order order, execution how) {
  return traced_call("host::reduce", [&]() -> column_table {
    detail::require_same_size(rows.keys.size(), rows.values.rows());
    check_hint(rows.keys, order, detail::operand::only);
    detail::host_groups grouped({{rows.keys}}, how);
    column results = grouped.reduce(rows.values, op);
    return {std::move(grouped.keys.front()), std::move(results)};
  });
}

column_table diff(matrix_table a, matrix_table b, const diff_options& options, execution how) {
  return traced_call("host::diff", [&]() -> column_table {
    check_hint(a.keys, options.order, detail::operand::first);
    check_hint(b.keys, options.order, detail::operand::second);
    auto [keys, differences] =
        detail::subtract_rows({{a.keys}}, a.values, {{b.keys}}, b.values, options.join, how);
    return {std::move(keys.front()), std::move(differences)};
  });
}

column expand(matrix_view values, column_view counts, execution how) {
  return traced_call("host::expand", [&] {
    if (values.width() == 1) return expand(values.elements(), counts, how);
    const column rows = expand(detail::row_numbers(values.rows()), counts, how);
    return detail::gather_rows(values.elements(), values.width(), detail::as_rows(rows));
  });
}

}  // namespace kvtool::host
