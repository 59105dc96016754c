#include "heap/failing_heap.hpp"

#include <atomic>
#include <cstdlib>
#include <new>

namespace kvtool::test {
namespace {

std::atomic<std::int64_t> until_failure = -1;
std::atomic<std::int64_t> blocks = 0;

}  // namespace

void fail_after(std::int64_t allocations) { until_failure = allocations; }
bool stop_failing() { return until_failure.exchange(-1) < 0; }
std::int64_t live_blocks() { return blocks; }

}  // namespace kvtool::test

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  void* block = kvtool::test::until_failure-- == 0 ? nullptr : std::malloc(bytes == 0 ? 1 : bytes);
  if (block != nullptr) ++kvtool::test::blocks;
  return block;
}

void* operator new(std::size_t bytes) {
  void* block = operator new(bytes, std::nothrow);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept {
  if (block != nullptr) --kvtool::test::blocks;
  std::free(block);
}

void operator delete(void* block, std::size_t /*bytes*/) noexcept { operator delete(block); }
