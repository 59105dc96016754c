// How the host calls take strings as keys.
#pragma once

#include <kvtool/host.hpp>

#include <functional>

namespace kvtool::detail {

column_table count_strings(column_view strings, input_order order, execution how);

/// Runs `operation` on the codes of both inputs, and turns the keys of its result, or of its
/// overflow, back into strings.
column_table through_codes(const dictionary_encoding& coded,
                           const std::function<column_table(column_view, column_view)>& operation);

}  // namespace kvtool::detail
