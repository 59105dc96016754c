// The distinct keys and the inverse of a narrow range, with no row moved: a bit for each code in a
// window, a count of the bits before each word, and then one read for each row.
#pragma once

#include "cuda/partition/grouping.cuh"

namespace kvtool::detail::gpu {

/// Whether the job is one for a bitmap, if its keys turn out to be narrow.
bool may_rank_by_presence(const context& ctx, const grouping& job);

std::size_t presence_bytes(const grouping& job);

/// Sets `*ranked` to whether it has done the job. A sample decides whether it tries, and one key
/// outside the window ends the try before any output is written.
void rank_by_presence(context& ctx, const grouping& job, u32 seed, std::byte* scratch, u32* ranked,
                      outcome_ref outcome);

}  // namespace kvtool::detail::gpu
