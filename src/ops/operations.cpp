// The host calls: check the arguments, bring them to common types, and hand them to an engine.
#include <kvtool/detail/fail.hpp>
#include <kvtool/detail/trace.hpp>
#include <kvtool/host.hpp>

#include <array>

#include "columns/convert.hpp"
#include "columns/dtypes.hpp"
#include "columns/select_rows.hpp"
#include "columns/string_layout.hpp"
#include "ops/backends.hpp"
#include "ops/string_keys.hpp"

namespace kvtool::host {
namespace {

using detail::choose_engine;
using detail::converted;
using detail::is_text;
using detail::require_numbers;
using detail::table_work;

void require_table(table_view rows) {
  detail::require_same_size(rows.keys.size(), rows.values.size());
  require_numbers(rows.values, "values");
}

/// Integers meet floats as f64, where that is exact.
converted subtractable(column_view values, dtype other) {
  const bool mixed = detail::is_integer(values.type()) && detail::is_float(other);
  return {values, mixed ? dtype::f64 : values.type()};
}

}  // namespace

column_table histogram(column_view keys, input_order order, execution how) {
  return detail::traced_call("host::histogram", [&] {
    if (is_text(keys.type())) return detail::count_strings(keys, order, how);
    return choose_engine(how, table_work({keys, {}}, order))->histogram(keys, order);
  });
}

column dense_histogram(column_view keys, const dense_options& options, execution how) {
  return detail::traced_call("host::dense_histogram", [&] {
    require_numbers(keys, "keys with bins");
    return choose_engine(how, table_work({keys, {}}))->dense_histogram(keys, options);
  });
}

column expand(column_view values, column_view counts, execution how) {
  return detail::traced_call("host::expand", [&] {
    require_table({values, counts});
    if (!detail::is_integer(counts.type())) {
      throw invalid_argument("counts must be integers, not " + std::string(name_of(counts.type())));
    }
    if (is_text(values.type()))
      return decode(values, expand(detail::row_numbers(values.size()), counts, how));
    // The CPU writes the rows faster than they could be downloaded.
    return choose_engine(how, {})->expand(values, counts);
  });
}

column expand_by_key(table_view source, column_view rows, column_view fill, execution how) {
  return detail::traced_call("host::expand_by_key", [&] {
    require_table(source);
    if (fill.size() > 1) throw invalid_argument("the fill value must be a single element");
    alignas(8) constexpr std::array<std::byte, 8> zero{};
    const dtype value_type = source.values.type();
    const converted filler(fill.empty() ? column_view(value_type, zero.data(), 1) : fill,
                           value_type);
    const dtype key_type = detail::common_key_type(source.keys.type(), rows.type());
    if (is_text(key_type)) {
      const dictionary_encoding coded = encode(source.keys, rows, how);
      return expand_by_key({coded.a, source.values}, coded.b, filler, how);
    }
    return choose_engine(how, {source.keys.size() + rows.size(),
                               detail::footprint(source) + rows.size_bytes()})
        ->expand_by_key({converted(source.keys, key_type), source.values},
                        converted(rows, key_type), filler);
  });
}

column_table reduce(table_view rows, reduce_op op, input_order order, execution how) {
  return detail::traced_call("host::reduce", [&] {
    require_table(rows);
    if (op == reduce_op::count) return histogram(rows.keys, order, how);
    if (is_text(rows.keys.type())) {
      return detail::through_codes(encode(rows.keys, {}, how), [&](column_view codes, column_view) {
        return reduce({codes, rows.values}, op, order, how);
      });
    }
    return choose_engine(how, table_work(rows, order))->reduce(rows, op, order);
  });
}

column_table diff(table_view a, table_view b, const diff_options& options, execution how) {
  return detail::traced_call("host::diff", [&] {
    require_table(a);
    require_table(b);
    const dtype key_type = detail::common_key_type(a.keys.type(), b.keys.type());
    if (is_text(key_type)) {
      return detail::through_codes(encode(a.keys, b.keys, how),
                                   [&](column_view left, column_view right) {
                                     return diff({left, a.values}, {right, b.values}, options, how);
                                   });
    }
    return choose_engine(how, table_work(a, options.order) + table_work(b, options.order))
        ->diff({converted(a.keys, key_type), subtractable(a.values, b.values.type())},
               {converted(b.keys, key_type), subtractable(b.values, a.values.type())}, options);
  });
}

}  // namespace kvtool::host
