// Sinks in host memory.
#pragma once

#include <kvtool/detail/bridge/operands.hpp>

#include "columns/batch.hpp"

namespace kvtool::detail {

template <class Place, class Kept>
struct host_sink final : sink<Place, Kept> {
  void open(const result_shape& shape) override { width = shape.width; }
  [[nodiscard]] Kept* kept() override { return &rows; }

  Kept rows;
  std::size_t width = 1;
};

using host_column = host_sink<std::byte*, column>;
using host_keys = host_sink<key_places, batch>;

struct host_table {
  operator keyed_sink() { return {keys, values}; }
  /// For keys of one part.
  column_table take() { return {std::move(keys.rows.front()), std::move(values.rows)}; }

  host_keys keys;
  host_column values;
};

}  // namespace kvtool::detail
