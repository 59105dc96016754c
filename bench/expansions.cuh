// The two baselines of an expansion, for fewer than 2^32 rows out. Each returns their number.
#pragma once

#include "device.cuh"

namespace kvtool::bench {

/// A scan of the counts, then cub::DeviceCopy::Batched from constant iterators.
template <class Value, class Count>
std::size_t expand_by_batched_copy(const Value* values, const Count* counts, std::size_t rows,
                                   Value* out);

/// A scan of the counts, a scatter of each run's number to its start, a max-scan and a gather.
template <class Value, class Count>
std::size_t expand_by_scans(const Value* values, const Count* counts, std::size_t rows, Value* out);

}  // namespace kvtool::bench
