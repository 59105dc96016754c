// A grouping that moves no row, for keys whose ranks are one read away: in a bitmap of a narrow
// range, or in a sorted sample that has shown them all. It gives the distinct keys, the inverse,
// counts, sums, means and differences. A key without a rank, or values that no one scale holds
// exactly, leave the job to the partition. The device decides all that.
#pragma once

#include "cuda/leaf/group_writer.cuh"
#include "cuda/partition/plan.cuh"

namespace kvtool::detail::gpu {

/// Whether the job is one for it, if its keys turn out to be.
bool may_group_in_place(const context& ctx, const grouping& job);

/// Sets all of the plan but its state.
void lay_out_in_place(const grouping& job, in_place_plan& plan, carver& memory);

/// It follows the first plan.
template <class Code>
void group_in_place(context& ctx, const grouping& job, const key_lists<Code>& input,
                    const in_place_plan& plan, const leaf_outputs<Code>& out);

}  // namespace kvtool::detail::gpu
