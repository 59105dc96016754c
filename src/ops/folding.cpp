// Reductions by key, by group and by bin, the difference, and running sums.
#include <kvtool/detail/fail.hpp>

#include "columns/select_rows.hpp"
#include "ops/call.hpp"
#include "site/steps.hpp"

namespace kvtool::detail::ops {
namespace {

dtype checked_type(const fold_spec& what, column_view values) {
  if (!facts_of(what.op).takes_strings) require_numbers(values, "values");
  require_share(what.share);
  if (what.unrounded) return dtype::i64;
  const dtype own = reduced_type(what.op, is_text(values.type()) ? dtype::i64 : values.type());
  if (!what.type) return own;
  require(what.op == reduce_op::sum || what.op == reduce_op::mean,
          "only a sum or a mean can be given another type");
  require(
      is_float(*what.type) ||
          (is_integer(own) && is_integer(*what.type) && what.type != dtype::boolean),
      "a mean, or a sum of floats, needs a float type, and a sum of integers a type of numbers");
  return *what.type;
}

/// One reduction's values on their way in, and its results on their way out.
class reduction_call {
 public:
  reduction_call(site& on, const fold_request& request, std::size_t most_rows, bool is_exact)
      : what(request.what),
        type(checked_type(what, request.values.elements)),
        values(on, request.values, what.op != reduce_op::first && what.op != reduce_op::last),
        sink_(*request.out) {
    const dtype given = values.rows.elements.type();
    const std::size_t words = what.unrounded ? exact_sum_words(given) : 1;
    out = on.open(&sink_, {type, values.rows.width * words, most_rows, is_exact});
    if (what.type == reduced_type(what.op, given)) what.type.reset();
  }

  [[nodiscard]] bool may_overflow() const { return what.op == reduce_op::sum && !is_float(type); }
  /// Once the result is delivered.
  void restore_strings() const {
    if (result_kind_of(what.op) == result_kind::value) values.restore(sink_);
  }

  fold_spec what;
  dtype type;
  call_values values;
  result_ptr out;

 private:
  column_sink& sink_;
};

/// Keys that have bins.
struct binned_keys {
  bin_rule rule;
  /// As the call was given them, and on the site.
  column_view given;
  counted_view numbers;
  /// If the bins are a grouping's groups, their keys.
  const key_columns* names = nullptr;
};

/// `marks` are those of `missing_marks`, or empty. Without `values`, the rows are counted.
std::size_t fill_bins(site& on, const binned_keys& keys, column_view marks,
                      const value_rows* values, const fold_spec& what, column_sink& out) {
  const bin_rule& rule = keys.rule;
  const std::size_t size = keys.given.size();
  const reduction_call call(
      on,
      values != nullptr ? fold_request{*values, what, &out}
                        : fold_request{column_view(dtype::i64, nullptr, 0), reduce_op::count, &out},
      rule.bins, true);
  const value_rows& rows = call.values.rows;
  const reduce_op op = call.what.op;
  const auto found = rule.drop_outside && !call.may_overflow() ? nullptr : on.start_findings();
  const bool is_total = marks.empty() && rows.width == 1 && !call.what.unrounded &&
                        (op == reduce_op::count || kind_of_reduction(op) == reduction_kind::fold);
  if (!is_total ||
      !on.total_bins(rule, keys.numbers, op != reduce_op::count ? &rows.elements : nullptr,
                     call.what, *call.out, found.get())) {
    if (found) found->clear();
    const result_ptr numbers = on.open(nullptr, {on.row_type(rule.bins)});
    on.each_row(keys.numbers.rows(),
                steps::number_bin{keys.numbers.view,
                                  rule.min,
                                  rule.bins,
                                  rule.range.value_or(equal_bins()),
                                  rule.range.has_value(),
                                  rule.drop_outside,
                                  marks.empty() ? nullptr : on.bring(marks).as<std::uint8_t>(),
                                  {numbers->room(size), numbers->shape.type}},
                found.get());
    const fold_task task{rows, call.what, call.out->room(rule.bins), found.get()};
    const bool gives_rows = op == reduce_op::argmin || op == reduce_op::argmax;
    on.each_row(rule.bins * call.out->shape.width,
                steps::fill{{task.out, call.type}, gives_rows ? ~std::uint64_t{0} : 0});
    on.fold_bins({numbers->view(size), keys.numbers.used}, rule.bins, task);
  }
  conclude(on, found.get(), rule.bins, {call.out.get()},
           keys.names != nullptr ? fault_context{*keys.names, call.type}
                                 : fault_context{keys.given, call.type, &rule});
  call.restore_strings();
  return rule.bins;
}

/// The same, passing over missing values. A bin that has rows and no value is missing.
std::size_t fill_bins(site& on, const binned_keys& keys, const value_rows* values,
                      const fold_spec& what, column_sink& out) {
  if (values != nullptr) require_same_size(keys.given.size(), values->rows());
  const bool lacks_values = values != nullptr && has_missing_rows(*values);
  if (!lacks_values && !has_missing(keys.given)) return fill_bins(on, keys, {}, values, what, out);
  const column of_keys = missing_marks(keys.given, {});
  if (!lacks_values) return fill_bins(on, keys, of_keys, values, what, out);
  const column marks = missing_marks(keys.given, values->elements);
  const value_rows plain = values->elements.with_validity(nullptr);
  fill_bins(on, keys, marks, &plain, what, out);
  if (what.op == reduce_op::count || what.op == reduce_op::distinct) return keys.rule.bins;
  host_column present;
  host_column all;
  fill_bins(on, keys, marks, nullptr, what, present);
  fill_bins(on, keys, of_keys, nullptr, what, all);
  mark_missing(*out.kept(), [&](std::size_t bin) {
    return present.rows.as<count_type>()[bin] == 0 && all.rows.as<count_type>()[bin] != 0;
  });
  return keys.rule.bins;
}

/// Values with missing rows, by each row's group in host memory.
void fold_present(site& on, column_view inverse, std::size_t groups, const key_columns& names,
                  const fold_request& request) {
  fill_bins(on, {{0, groups, true}, inverse, {on.bring(inverse)}, &names}, &request.values,
            request.what, *request.out);
}

/// A difference is missing if a side has the key but no value for it.
std::size_t diff_of_present(site& on, const keyed_rows& a, const keyed_rows& b,
                            const diff_options& options, keyed_sink out) {
  const column left = presence_by_side(a.values.elements, 0);
  const column right = presence_by_side(b.values.elements, 1);
  host_table seen;
  diff(on, {a.keys, {left, 4}}, {b.keys, {right, 4}}, options, seen);
  const std::size_t rows = diff(on, {a.keys, filled(a.values.elements).view()},
                                {b.keys, filled(b.values.elements).view()}, options, out);
  mark_missing(*out.values.kept(), [counts = seen.values.rows.as<count_type>()](std::size_t row) {
    const count_type* own = counts + 4 * row;
    return (own[0] == 0 && own[1] != 0) || (own[2] == 0 && own[3] != 0);
  });
  return rows;
}

template <class Fold>
void sum_stretches(site& on, const held_groups& groups, std::size_t width, Fold fold,
                   findings* found) {
  using sum = typename Fold::state;
  const std::size_t size = divide_up(groups.rows, steps::sum_stretch<Fold>::length);
  const scratch<steps::stretch_total<sum>> tree(on, (size + size / 8) * width);
  const indexed_groups indexed(on, groups);
  steps::sum_stretch<Fold> step{indexed.rows, groups.rows, fold, {tree.data(), size, width}, false};
  on.each_row(size * width, step);
  for (auto level = step.lowest; level.above().size != 0; level = level.above())
    on.each_row(level.above().size * width, level);
  step.writes = true;
  on.each_row(size * width, step, found);
}

}  // namespace

std::size_t reduce(site& on, const keyed_rows& rows, const fold_spec& what, input_order order,
                   keyed_sink out) {
  require_same_size(rows.keys.rows(), rows.values.rows());
  if (has_missing_rows(rows.values)) {
    host_column inverse;
    const std::size_t groups =
        group(on, rows.keys, order, {.keys = &out.keys, .inverse = {&inverse}});
    key_columns names;
    for (std::size_t i = 0; i < rows.keys.parts.size(); ++i)
      names.parts.emplace_back(value_rows((*out.keys.kept())[i], rows.keys.parts[i].width));
    fold_present(on, inverse.rows, groups, names, {rows.values, what, &out.values});
    return groups;
  }
  if (what.op == reduce_op::count && rows.values.width == 1 && !what.type)
    return group(on, rows.keys, order, {&out.keys, {&out.values}});
  const reduction_call call(on, {rows.values, what, &out.values}, rows.keys.rows(), false);
  call_keys coded(on, rows.keys, &out.keys);
  const auto found = on.start_findings();
  on.fold_by_key(*coded, order, call.values.rows, call.what, *call.out, *found);
  const std::size_t groups = conclude(on, *found, &coded, {call.out.get()}, call.type);
  call.restore_strings();
  return groups;
}

std::size_t fold(site& on, const grouped& groups, const key_columns& keys,
                 std::initializer_list<fold_request> requests) {
  std::vector<reduction_call> calls;
  std::vector<std::unique_ptr<findings>> overflows;
  std::vector<fold_task> tasks;
  for (const fold_request& request : requests) {
    require_same_size(groups.rows, request.values.rows());
    if (has_missing_rows(request.values)) {
      host_column inverse;
      describe(on, groups, group_fact::inverse, {&inverse});
      fold_present(on, inverse.rows, groups.size, keys, request);
      continue;
    }
    const reduction_call& call = calls.emplace_back(on, request, groups.size, true);
    const auto& found = overflows.emplace_back(call.may_overflow() ? on.start_findings() : nullptr);
    if (found) found->clear();
    tasks.push_back({call.values.rows, call.what, call.out->room(groups.size), found.get()});
  }
  on.fold(groups, tasks);
  for (std::size_t i = 0; i < calls.size(); ++i) {
    conclude(on, overflows[i].get(), groups.size, {calls[i].out.get()}, {keys, calls[i].type});
    calls[i].restore_strings();
  }
  return groups.size;
}

std::size_t diff(site& on, const keyed_rows& a, const keyed_rows& b, const diff_options& options,
                 keyed_sink out) {
  for (const keyed_rows* side : {&a, &b}) {
    require_same_size(side->keys.rows(), side->values.rows());
    require_numbers(side->values.elements, "values");
  }
  const std::size_t width = a.values.width;
  if (width != b.values.width)
    throw invalid_argument("rows of " + std::to_string(width) + " and " +
                           std::to_string(b.values.width) +
                           " values cannot be subtracted; give both sides one width");
  if (has_missing_rows(a.values) || has_missing_rows(b.values))
    return diff_of_present(on, a, b, options, out);
  require(
      on.serves_host() || is_float(a.values.elements.type()) == is_float(b.values.elements.type()),
      "on a GPU, both sides' values must be integers, or both floats");
  const converted left = subtractable(a.values.elements, b.values.elements.type());
  const converted right = subtractable(b.values.elements, a.values.elements.type());
  const dtype type = difference_type(left.view().type(), right.view().type());
  const result_ptr differences = on.open(&out.values, {type, width, a.keys.rows() + b.keys.rows()});
  call_keys coded(on, a.keys, b.keys, &out.keys);
  const auto found = on.start_findings();
  on.subtract(*coded, options, {on.bring(left), width}, {on.bring(right), width}, *differences,
              *found);
  return conclude(on, *found, &coded, {differences.get()}, type);
}

std::size_t dense_reduce(site& on, const key_columns& keys, const value_rows* values,
                         const fold_spec& what, const dense_options& options, column_sink& out) {
  require(keys.is_one_column(), "keys with bins must be one column");
  const column_view given = keys.parts.front().elements;
  require_numbers(given, "keys with bins");
  if (values != nullptr) require_numbers(values->elements, "values with bins");
  const column_view numbers = on.bring(given);
  const wide_int min = options.min.value();
  bin_reach reach{0, true};
  if (!options.bins && has_missing(given)) {
    reach.bins = on.reach(on.bring(gather(given, present_rows(given))), min).bins;
  } else if (!options.bins) {
    reach = on.reach(numbers, min);
  }
  // Where every key has a bin, none need be looked for.
  const bin_rule rule{min, checked_bins(options, reach.bins),
                      options.drop_outside || !reach.has_strays};
  return fill_bins(on, {rule, given, {numbers, keys.used}}, values, what, out);
}

std::size_t binned_histogram(site& on, column_view values, const value_rows* weights,
                             const equal_bins& range, column_sink& out, std::optional<dtype> type) {
  require_numbers(values, "values with bins");
  require_valid(range, arithmetic_type(values.type()) == dtype::f32);
  return fill_bins(on, {{0, range.bins, range.drop_outside, range}, values, {on.bring(values)}},
                   weights, {reduce_op::sum, type}, out);
}

std::size_t cumsum(site& on, const grouped& groups, const key_columns& keys, value_rows values,
                   std::optional<dtype> type, column_sink& out) {
  require_same_size(groups.rows, values.rows());
  if (has_missing_rows(values)) {
    cumsum(on, groups, keys, filled(values.elements).view(), type, out);
    copy_missing(values.elements, *out.kept());
    return groups.rows;
  }
  const reduction_call call(on, {values, {reduce_op::sum, type}, &out}, groups.rows, true);
  const auto found = call.may_overflow() ? on.start_findings() : nullptr;
  if (found) found->clear();
  const held_groups arranged = on.arrange(groups, nullptr, false);
  with_fold(call.what, call.values.rows.elements, call.out->room(groups.rows),
            [&]<class Fold>(Fold fold) {
              if constexpr (!std::is_same_v<Fold, fold_extremes>)
                sum_stretches(on, arranged, values.width, fold, found.get());
            });
  return conclude(on, found.get(), groups.rows, {call.out.get()}, {keys, call.type});
}

}  // namespace kvtool::detail::ops
