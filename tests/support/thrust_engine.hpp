// Presents the public Thrust container forms as an engine, so that one suite tests them too.
#pragma once

#include <kvtool/kvtool.hpp>

#include "columns/convert.hpp"
#include "columns/dtypes.hpp"
#include "columns/folds.hpp"
#include "support/engine.hpp"

namespace kvtool::test {
inline namespace KVTOOL_SYSTEM {

template <class T>
thrust::device_vector<T> upload(column_view rows) {
  const detail::converted typed(rows, dtype_of<T>());
  return thrust::device_vector<T>(typed.view().as<T>(), typed.view().as<T>() + rows.size());
}

template <class T>
column download(const thrust::device_vector<T>& rows) {
  column result(dtype_of<T>(), rows.size());
  thrust::copy(rows.begin(), rows.end(), result.as<T>());
  return result;
}

template <class Keys, class Values>
column_table download(const table<Keys, Values>& rows) {
  return {download(rows.keys), download(rows.values)};
}

/// Keys keep all ten types. Values are widened to four, which bounds the compile time.
class thrust_engine final : public detail::engine {
 public:
  column_table histogram(column_view keys, input_order order) override {
    return with_keys(keys,
                     [&](const auto& typed) { return download(kvtool::histogram(typed, order)); });
  }

  column dense_histogram(column_view keys, const dense_options& options) override {
    return with_keys(
        keys, [&](const auto& typed) { return download(kvtool::dense_histogram(typed, options)); });
  }

  column expand(column_view values, column_view counts) override {
    return with_keys(values, [&](const auto& typed) {
      if (counts.type() == dtype::u64)
        return download(kvtool::expand(typed, upload<std::uint64_t>(counts)));
      return download(kvtool::expand(typed, upload<std::int64_t>(counts)));
    });
  }

  column expand_by_key(table_view source, column_view rows, column_view fill) override {
    const column found = with_keys(rows, [&]<class Key>(const thrust::device_vector<Key>& typed) {
      return with_value_type(fill.type(), [&]<class Value>(Value) {
        return download(kvtool::expand_by_key(upload<Key>(source.keys),
                                              upload<Value>(source.values), typed,
                                              Value(upload<Value>(fill)[0])));
      });
    });
    return column(detail::converted(found, fill.type()).view());
  }

  /// Keys are widened too, to one type for each way of sorting.
  column_table reduce(table_view rows, reduce_op op, input_order order) override {
    const auto reduce_as = [&]<class Key>(Key) {
      return with_value_type(
          detail::reduced_type(reduce_op::sum, rows.values.type()), [&]<class Value>(Value) {
            const auto run = [&](auto operation) {
              return download(kvtool::reduce(upload<Key>(rows.keys), upload<Value>(rows.values),
                                             operation, order));
            };
            if (op == reduce_op::min || op == reduce_op::max)
              return op == reduce_op::min ? run(kvtool::min) : run(kvtool::max);
            return op == reduce_op::sum ? run(kvtool::sum) : run(kvtool::mean);
          });
    };
    const dtype key_type = rows.keys.type();
    const column_table result = detail::is_float(key_type) ? reduce_as(double{})
                                : key_type == dtype::u64   ? reduce_as(std::uint64_t{})
                                                           : reduce_as(std::int64_t{});
    return {
        column(detail::converted(result.keys, key_type).view()),
        column(
            detail::converted(result.values, detail::reduced_type(op, rows.values.type())).view())};
  }

  column_table diff(table_view a, table_view b, const diff_options& options) override {
    return with_keys(a.keys, [&]<class Key>(const thrust::device_vector<Key>& a_keys) {
      const dtype common =
          detail::common_type(a.values.type(), b.values.type()).value_or(dtype::i64);
      return with_value_type(common, [&]<class Value>(Value) {
        return download(kvtool::diff(a_keys, upload<Value>(a.values), upload<Key>(b.keys),
                                     upload<Value>(b.values), options));
      });
    });
  }

 private:
  template <class Work>
  static std::invoke_result_t<Work, thrust::device_vector<float>> with_keys(column_view keys,
                                                                            Work work) {
    return detail::with_type(keys.type(), [&]<class Key>(Key) { return work(upload<Key>(keys)); });
  }

  template <class Work>
  static std::invoke_result_t<Work, float> with_value_type(dtype type, Work work) {
    if (type == dtype::f32) return work(float{});
    if (type == dtype::f64) return work(double{});
    return type == dtype::u64 ? work(std::uint64_t{}) : work(std::int64_t{});
  }
};

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::test
