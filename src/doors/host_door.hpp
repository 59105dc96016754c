// What the host calls share.
#pragma once

#include <kvtool/detail/bridge/operations.hpp>
#include <kvtool/detail/trace.hpp>
#include <kvtool/host_group_by.hpp>

#include "ops/backends.hpp"
#include "ops/host_sinks.hpp"

namespace kvtool {
namespace host {

inline detail::value_rows rows_in(matrix_view values) {
  return {values.elements(), values.width()};
}

inline detail::key_columns columns_of(const key_view& keys) {
  detail::key_columns all;
  for (const matrix_view& part : keys.parts()) all.parts.emplace_back(rows_in(part));
  return all;
}

}  // namespace host

namespace detail {

inline work_estimate keys_work(column_view keys) { return table_work({keys, {}}); }

inline work_estimate keys_work(const host::key_view& keys) {
  work_estimate all;
  for (const host::matrix_view& part : keys.parts()) all = all + keys_work(part.elements());
  return all;
}

/// Runs `call(site)` as the public call `name`.
template <class Call>
auto on_site(const char* name, execution how, work_estimate work, Call call) {
  return traced_call(name, [&] { return call(*choose_site(how, work)); });
}

}  // namespace detail
}  // namespace kvtool
