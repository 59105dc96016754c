// This program replaces operator new, so that any one allocation can be made to fail.
#pragma once

#include <cstdint>

namespace kvtool::test {

/// Lets `allocations` succeed, fails the next, and lets all later ones succeed.
void fail_after(std::int64_t allocations);
/// Calls the failure off. Returns whether it had already happened.
bool stop_failing();
std::int64_t live_blocks();

}  // namespace kvtool::test
