// Reduction without moving any row, for columns whose keys all fit a dictionary.
#pragma once

#include <kvtool/reduce_op.hpp>

#include <optional>

#include "cuda/block/block.cuh"

namespace kvtool::detail::gpu {

struct reduced {
  std::size_t rows;
  /// The first row of the result that does not fit its type.
  lowest_report overflow;
};

/// Gives up, having written nothing, if some key is not in the dictionary. `codes` are the keys,
/// widened. Waits for the stream.
template <class Code>
std::optional<reduced> reduce_frequent(context& ctx, key_span<Code> codes, table_view rows,
                                       reduce_op op, table_sink out);

}  // namespace kvtool::detail::gpu
