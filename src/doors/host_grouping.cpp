// A grouping in host memory. Its backend numbers the rows, and the CPU answers its questions.
#include <kvtool/detail/fail.hpp>

#include "columns/convert.hpp"
#include "columns/select_rows.hpp"
#include "cpu/cpu_site.hpp"
#include "cpu/groups.hpp"
#include "doors/host_door.hpp"

namespace kvtool {

class detail::host_groups {
 public:
  host_groups(site& on, const host::key_view& source, const tuning* own_thresholds)
      : thresholds(own_thresholds != nullptr ? *own_thresholds : tuning()) {
    host_table out;
    const std::size_t size = ops::group(on, columns_of(source), input_order::any,
                                        {.keys = &out.keys, .inverse = {&out.values}});
    rows = numbered_rows(std::move(out.values.rows), size, thresholds);
    keys = std::move(out.keys.rows);
    for (std::size_t i = 0; i < keys.size(); ++i)
      names.parts.emplace_back(value_rows(keys[i], source.parts()[i].width()));
  }

  /// Runs `question(site, sink)`.
  template <class Question>
  column ask(const char* name, Question question) const {
    return traced_call(name, [&] {
      host_column out;
      question(*make_cpu_site(nullptr, thresholds), out);
      return std::move(out.rows);
    });
  }

  [[nodiscard]] column fold(host::matrix_view values, const fold_spec& what) const {
    return ask("host::grouping::reduce", [&](site& on, host_column& out) {
      ops::fold(on, rows, names, {{rows_in(values), what, &out}});
    });
  }

  [[nodiscard]] const column& fact(const column& (cpu::groups::*which)() const) const {
    return *traced_call("host::grouping", [&] { return &(*rows.numbered.*which)(); });
  }

  tuning thresholds;
  grouped rows;
  batch keys;
  key_columns names;
};

namespace host {

using detail::host_column;
using detail::site;
using detail::cpu::groups;

matrix_view::matrix_view(column_view elements, std::size_t width)
    : elements_(elements), width_(width) {
  if (width == 0 || elements.size() % width != 0)
    throw invalid_argument(std::to_string(elements.size()) +
                           " elements do not make whole rows of " + std::to_string(width));
  if (width > 1) detail::require_numbers(elements, "the elements of a matrix");
}

grouping::grouping(const key_view& keys, execution how)
    : rows_(detail::on_site("host::group_by", how, detail::keys_work(keys), [&](site& on) {
        return std::make_unique<detail::host_groups>(on, keys, how.thresholds);
      })) {}

grouping::grouping(grouping&& other) noexcept = default;
grouping& grouping::operator=(grouping&& other) noexcept = default;
grouping::~grouping() = default;

std::size_t grouping::size() const { return rows_->rows.size; }

const column& grouping::keys(std::size_t part) const {
  if (part < rows_->keys.size()) return rows_->keys[part];
  throw invalid_argument("the keys have no column " + std::to_string(part) + "; they count from 0");
}

const column& grouping::inverse() const { return rows_->rows.numbered->own_inverse(); }
const column& grouping::counts() const { return rows_->fact(&groups::counts); }
const column& grouping::first_rows() const { return rows_->fact(&groups::first_rows); }
const column& grouping::offsets() const { return rows_->fact(&groups::offsets); }
const column& grouping::order() const { return rows_->fact(&groups::order); }

column grouping::reduce(matrix_view values, reduce_op op) const { return rows_->fold(values, op); }

column grouping::quantile(matrix_view values, double share) const {
  detail::fold_spec what(reduce_op::median);
  what.share = share;
  return rows_->fold(values, what);
}

column grouping::cumsum(matrix_view values) const {
  return rows_->ask("host::grouping::cumsum", [&](site& on, host_column& out) {
    detail::ops::cumsum(on, rows_->rows, rows_->names, rows_in(values), std::nullopt, out);
  });
}

column grouping::rank(std::optional<column_view> by, bool descending) const {
  return rows_->ask("host::grouping::rank", [&](site& on, host_column& out) {
    detail::ops::rank(on, rows_->rows, by ? &*by : nullptr, descending, out);
  });
}

column grouping::expand(matrix_view of_groups) const {
  return detail::traced_call("host::grouping::expand", [&] {
    detail::require_same_size(size(), of_groups.rows());
    return detail::gather_rows(of_groups.elements(), of_groups.width(), detail::as_rows(inverse()));
  });
}

}  // namespace host
}  // namespace kvtool
