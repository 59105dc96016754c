#include <kvtool/detail/fail.hpp>
#include <kvtool/detail/host_memory.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>

namespace kvtool::detail {
namespace {

/// Below this, the heap's reuse beats a system call and fresh page faults.
constexpr std::size_t least_mapped_bytes = std::size_t{24} << 20;

bool is_mapped(std::size_t bytes) { return bytes >= least_mapped_bytes; }

std::byte* advised(void* mapping, std::size_t bytes) {
  if (mapping == MAP_FAILED) fail_allocation(bytes, "host memory");
  madvise(mapping, bytes, MADV_HUGEPAGE);  // Only a wish: small pages work too.
  return static_cast<std::byte*>(mapping);
}

std::byte* allocate(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  if (is_mapped(bytes)) {
    return advised(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                   bytes);
  }
  auto* block = static_cast<std::byte*>(::operator new(bytes, std::nothrow));
  if (block == nullptr) fail_allocation(bytes, "host memory");
  return block;
}

void release(std::byte* block, std::size_t bytes) {
  if (is_mapped(bytes)) {
    munmap(block, bytes);
  } else {
    ::operator delete(block);
  }
}

}  // namespace

host_memory::~host_memory() { release(data_, capacity_); }

void host_memory::resize(std::size_t bytes) {
  if (bytes == capacity_) return;
  if (is_mapped(capacity_) && is_mapped(bytes)) {
    data_ = advised(mremap(data_, capacity_, bytes, MREMAP_MAYMOVE), bytes);
  } else {
    std::byte* block = allocate(bytes);
    if (block != nullptr && data_ != nullptr) std::memcpy(block, data_, std::min(bytes, capacity_));
    release(data_, capacity_);
    data_ = block;
  }
  capacity_ = bytes;
}

}  // namespace kvtool::detail
