// The host calls: check the arguments, bring them to common types, and hand them to an engine.
#include <kvtool/detail/fail.hpp>
#include <kvtool/detail/trace.hpp>
#include <kvtool/host_group_by.hpp>

#include <array>

#include "columns/convert.hpp"
#include "columns/dtypes.hpp"
#include "columns/folds.hpp"
#include "columns/select_rows.hpp"
#include "columns/string_layout.hpp"
#include "ops/backends.hpp"
#include "ops/string_keys.hpp"

namespace kvtool::host {
namespace {

using detail::choose_engine;
using detail::computable;
using detail::converted;
using detail::is_text;
using detail::require_numbers;
using detail::table_work;

void require_table(table_view rows) {
  detail::require_same_size(rows.keys.size(), rows.values.size());
  require_numbers(rows.values, "values");
}

/// An engine's result, with the types that the inputs call for.
column_table narrowed(column_table result, dtype keys, dtype values) {
  return {detail::narrowed(std::move(result.keys), keys),
          detail::narrowed(std::move(result.values), values)};
}

/// Runs `call` on an engine, for keys of any number type and a result of i64 values.
template <class Call>
column_table with_engine(column_view keys, input_order order, execution how, Call call) {
  const converted wide = computable(keys);
  return narrowed(call(*choose_engine(how, table_work({wide, {}}, order)), wide.view()),
                  keys.type(), dtype::i64);
}

/// Elements that are only moved, as unsigned integers of their width.
column_view as_bits(column_view elements) {
  if (detail::arithmetic_type(elements.type()) == elements.type()) return elements;
  return {detail::is_half(elements.type()) ? dtype::u16 : dtype::u8, elements.bytes(),
          elements.size()};
}

}  // namespace

column_table histogram(column_view keys, input_order order, execution how) {
  return detail::traced_call("host::histogram", [&] {
    if (is_text(keys.type())) return detail::count_strings(keys, order, how);
    return with_engine(keys, order, how, [&](auto& engine, column_view wide) {
      return engine.histogram(wide, order);
    });
  });
}

column_table top(column_view keys, std::size_t wanted, input_order order, execution how) {
  return detail::traced_call("host::top", [&] {
    if (is_text(keys.type()))
      return detail::most_frequent(view_of(histogram(keys, order, how)), wanted);
    return with_engine(keys, order, how, [&](auto& engine, column_view wide) {
      return engine.top(wide, wanted, order);
    });
  });
}

column_table inverse_index(column_view keys, execution how) {
  return detail::traced_call("host::inverse_index", [&]() -> column_table {
    if (is_text(keys.type())) {
      dictionary_encoding coded = encode(keys, {}, how);
      return {std::move(coded.dictionary), std::move(coded.a)};
    }
    return with_engine(keys, input_order::any, how,
                       [](auto& engine, column_view wide) { return engine.inverse_index(wide); });
  });
}

column_table first_occurrence(column_view keys, execution how) {
  return detail::traced_call("host::first_occurrence", [&] {
    if (is_text(keys.type())) {
      return detail::through_codes(encode(keys, {}, how), [&](column_view codes, column_view) {
        return first_occurrence(codes, how);
      });
    }
    return with_engine(keys, input_order::any, how, [](auto& engine, column_view wide) {
      return engine.first_occurrence(wide);
    });
  });
}

column dense_histogram(column_view keys, const dense_options& options, execution how) {
  return detail::traced_call("host::dense_histogram", [&] {
    require_numbers(keys, "keys with bins");
    return choose_engine(how, table_work({keys, {}}))->dense_histogram(computable(keys), options);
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
    return detail::narrowed(choose_engine(how, {})->expand(as_bits(values), computable(counts)),
                            values.type());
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
    const dtype compared = detail::arithmetic_type(key_type);
    return detail::narrowed(
        choose_engine(
            how, {source.keys.size() + rows.size(), detail::footprint(source) + rows.size_bytes()})
            ->expand_by_key({converted(source.keys, compared), as_bits(source.values)},
                            converted(rows, compared), as_bits(filler)),
        value_type);
  });
}

column_table reduce(table_view rows, reduce_op op, input_order order, execution how) {
  return detail::traced_call("host::reduce", [&] {
    require_table(rows);
    switch (detail::kind_of_reduction(op)) {
      case detail::reduction_kind::tally: return histogram(rows.keys, order, how);
      case detail::reduction_kind::position:
      case detail::reduction_kind::spread:
      case detail::reduction_kind::ranks:
        return reduce({rows.keys, rows_of(rows.values, 1)}, op, order, how);
      case detail::reduction_kind::fold: break;
    }
    if (is_text(rows.keys.type())) {
      return detail::through_codes(encode(rows.keys, {}, how), [&](column_view codes, column_view) {
        return reduce({codes, rows.values}, op, order, how);
      });
    }
    return narrowed(choose_engine(how, table_work(rows, order))
                        ->reduce({computable(rows.keys), computable(rows.values)}, op, order),
                    rows.keys.type(), detail::reduced_type(op, rows.values.type()));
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
    const converted left = detail::subtractable(a.values, b.values.type());
    const converted right = detail::subtractable(b.values, a.values.type());
    const dtype result = detail::difference_type(left.view().type(), right.view().type());
    // A difference of 16-bit floats is found as an f64, so that it is rounded only once.
    const auto widened = [result](column_view values) {
      return detail::is_half(result) ? converted(values, dtype::f64) : computable(values);
    };
    const dtype compared = detail::arithmetic_type(key_type);
    return narrowed(choose_engine(how, table_work(a, options.order) + table_work(b, options.order))
                        ->diff({converted(a.keys, compared), widened(left)},
                               {converted(b.keys, compared), widened(right)}, options),
                    key_type, result);
  });
}

}  // namespace kvtool::host
