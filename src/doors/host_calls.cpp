// The host calls on numbers and strings: each picks a site, and keeps what an operation gives.
#include <kvtool/detail/trace.hpp>
#include <kvtool/host_group_by.hpp>

#include "columns/string_layout.hpp"
#include "doors/host_door.hpp"

namespace kvtool::host {
namespace {

namespace ops = detail::ops;
using detail::host_column;
using detail::host_table;
using detail::keys_work;
using detail::on_site;
using detail::site;
using detail::table_work;
using detail::value_rows;

column taken(host_column& out) { return std::move(out.rows); }
column_table taken(host_table& out) { return out.take(); }

/// Runs `operation(site, sink)`, and gives what the sink kept.
template <class Sink, class Operation>
auto kept(const char* name, execution how, detail::work_estimate work, Operation operation) {
  return on_site(name, how, work, [&](site& on) {
    Sink out;
    operation(on, out);
    return taken(out);
  });
}

/// `rows` are those of both sides.
template <class Keys>
detail::work_estimate search_work(const Keys& table, const Keys& queries, std::size_t rows) {
  detail::work_estimate work = keys_work(table) + keys_work(queries);
  work.rows_to_order = std::max(work.rows_to_order, rows);
  return work;
}

detail::work_estimate search_work(const key_view& table, const key_view& queries) {
  return search_work(table, queries, table.rows() + queries.rows());
}

column as_u8(column flags) { return detail::retyped(std::move(flags), dtype::u8); }

}  // namespace

column_table histogram(column_view keys, input_order order, execution how) {
  // Comparing neighbouring strings takes less time than an upload.
  if (keys.type() == dtype::str && order == input_order::sorted) how.where = backend::cpu;
  return kept<host_table>(
      "host::histogram", how, table_work({keys, {}}, order),
      [&](site& on, host_table& out) { ops::group(on, keys, order, {&out.keys, {&out.values}}); });
}

column_table top(column_view keys, std::size_t wanted, input_order order, execution how) {
  return kept<host_table>(
      "host::top", how, table_work({keys, {}}, order),
      [&](site& on, host_table& out) { ops::top(on, keys, wanted, order, out); });
}

column_table inverse_index(column_view keys, execution how) {
  return kept<host_table>(
      "host::inverse_index", how, keys_work(keys), [&](site& on, host_table& out) {
        ops::group(on, keys, input_order::any, {.keys = &out.keys, .inverse = {&out.values}});
      });
}

column_table first_occurrence(column_view keys, execution how) {
  return kept<host_table>(
      "host::first_occurrence", how, keys_work(keys), [&](site& on, host_table& out) {
        ops::group(on, keys, input_order::any, {.keys = &out.keys, .first_rows = {&out.values}});
      });
}

unique_result<std::vector<column>, column> unique(const key_view& keys, key_order order,
                                                  execution how) {
  return on_site("host::unique", how, keys_work(keys), [&](site& on) {
    detail::host_keys distinct;
    host_column counts;
    host_column inverse;
    host_column first_rows;
    ops::unique(on, columns_of(keys), order, {&distinct, {&counts}, {&inverse}, {&first_rows}});
    return unique_result<std::vector<column>, column>{
        std::move(distinct.rows), std::move(counts.rows), std::move(inverse.rows),
        std::move(first_rows.rows)};
  });
}

column_table reduce(matrix_table rows, reduce_op op, input_order order, execution how) {
  detail::work_estimate work = table_work({rows.keys, rows.values.elements()}, order);
  // Sorting the values within their groups takes this much for each row, whatever their type.
  if (detail::kind_of_reduction(op) == detail::reduction_kind::ranks)
    work.extra_device_bytes += 64 * rows.keys.size();
  return kept<host_table>("host::reduce", how, work, [&](site& on, host_table& out) {
    ops::reduce(on, {rows.keys, rows_in(rows.values)}, op, order, out);
  });
}

column_table reduce(table_view rows, reduce_op op, input_order order, execution how) {
  return reduce({rows.keys, rows_of(rows.values, 1)}, op, order, how);
}

column_table diff(matrix_table a, matrix_table b, const diff_options& options, execution how) {
  return kept<host_table>("host::diff", how,
                          table_work({a.keys, a.values.elements()}, options.order) +
                              table_work({b.keys, b.values.elements()}, options.order),
                          [&](site& on, host_table& out) {
                            ops::diff(on, {a.keys, rows_in(a.values)}, {b.keys, rows_in(b.values)},
                                      options, out);
                          });
}

column_table diff(table_view a, table_view b, const diff_options& options, execution how) {
  return diff({a.keys, rows_of(a.values, 1)}, {b.keys, rows_of(b.values, 1)}, options, how);
}

column dense_histogram(column_view keys, const dense_options& options, execution how) {
  return kept<host_column>("host::dense_histogram", how, keys_work(keys),
                           [&](site& on, host_column& out) {
                             ops::dense_reduce(on, keys, nullptr, reduce_op::count, options, out);
                           });
}

column dense_reduce(matrix_table rows, reduce_op op, const dense_options& options, execution how) {
  const value_rows values = rows_in(rows.values);
  return kept<host_column>("host::dense_reduce", how, table_work({rows.keys, values.elements}),
                           [&](site& on, host_column& out) {
                             ops::dense_reduce(on, rows.keys, &values, op, options, out);
                           });
}

column dense_reduce(table_view rows, reduce_op op, const dense_options& options, execution how) {
  return dense_reduce({rows.keys, rows_of(rows.values, 1)}, op, options, how);
}

column weighted_histogram(table_view rows, const dense_options& options, execution how) {
  return dense_reduce(rows, reduce_op::sum, options, how);
}

column binned_histogram(column_view values, const equal_bins& range, execution how) {
  return kept<host_column>(
      "host::binned_histogram", how, {.bytes = values.size_bytes()},
      [&](site& on, host_column& out) { ops::binned_histogram(on, values, nullptr, range, out); });
}

column binned_histogram(table_view rows, const equal_bins& range, execution how) {
  const value_rows weights = rows.values;
  return kept<host_column>("host::binned_histogram", how, {.bytes = detail::footprint(rows)},
                           [&](site& on, host_column& out) {
                             ops::binned_histogram(on, rows.keys, &weights, range, out);
                           });
}

column expand(matrix_view values, column_view counts, execution how) {
  // The CPU writes the rows faster than they could be downloaded.
  return kept<host_column>("host::expand", how, {}, [&](site& on, host_column& out) {
    ops::expand(on, rows_in(values), counts, out);
  });
}

column expand(column_view values, column_view counts, execution how) {
  return expand(rows_of(values, 1), counts, how);
}

column expand_by_key(table_view source, column_view rows, column_view fill, execution how) {
  return kept<host_column>(
      "host::expand_by_key", how, search_work(source.keys, rows, source.keys.size() + rows.size()),
      [&](site& on, host_column& out) {
        ops::lookup(on, {source.keys, source.values}, rows, {fill}, &out, nullptr);
      });
}

lookup_result<column, column> lookup(const key_view& keys, matrix_view values,
                                     const key_view& queries, column_view fill, execution how) {
  return on_site("host::lookup", how, search_work(keys, queries), [&](site& on) {
    host_column answers;
    host_column found;
    ops::lookup(on, {columns_of(keys), rows_in(values)}, columns_of(queries), {fill}, &answers,
                &found);
    return lookup_result<column, column>{std::move(answers.rows), as_u8(std::move(found.rows))};
  });
}

lookup_result<column, column> lookup(table_view source, column_view keys, execution how) {
  // Making a `key_view` allocates.
  return detail::traced_call("host::lookup", [&] {
    return lookup(source.keys, rows_of(source.values, 1), keys, {}, how);
  });
}

column isin(const key_view& queries, const key_view& keys, execution how) {
  return as_u8(kept<host_column>(
      "host::isin", how, search_work(keys, queries), [&](site& on, host_column& out) {
        ops::lookup(on, {columns_of(keys), {}}, columns_of(queries), {}, nullptr, &out);
      }));
}

join_result<column> join(const key_view& left, const key_view& right, join_kind kind,
                         execution how) {
  return on_site("host::join", how, search_work(right, left), [&](site& on) {
    host_column left_rows;
    host_column right_rows;
    ops::join(on, columns_of(left), columns_of(right), kind, left_rows, right_rows);
    return join_result<column>{std::move(left_rows.rows), std::move(right_rows.rows)};
  });
}

}  // namespace kvtool::host

kvtool::column_table kvtool::detail::exact_sums(table_view rows, execution how) {
  fold_spec states(reduce_op::sum);
  states.unrounded = true;
  return host::kept<host_table>(
      "exact_sums", how, table_work(rows), [&](site& on, host_table& out) {
        ops::reduce(on, {rows.keys, rows.values}, states, input_order::any, out);
      });
}
