#pragma once

#include <cstddef>
#include <utility>

namespace kvtool::detail {

/// Uninitialised host bytes. Large blocks are mapped from the kernel on huge pages, so they fault
/// in quickly, grow without a copy and go back to the system when freed.
class host_memory {
 public:
  host_memory() = default;
  explicit host_memory(std::size_t bytes) { resize(bytes); }
  host_memory(host_memory&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), capacity_(std::exchange(other.capacity_, 0)) {}
  host_memory& operator=(host_memory&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  host_memory(const host_memory&) = delete;
  host_memory& operator=(const host_memory&) = delete;
  ~host_memory();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

  /// Keeps the leading bytes. Throws out_of_memory, and then changes nothing.
  void resize(std::size_t bytes);
  /// Grows geometrically until `bytes` fit.
  void reserve(std::size_t bytes) {
    if (bytes > capacity_) resize(bytes > 2 * capacity_ ? bytes : 2 * capacity_);
  }

 private:
  std::byte* data_ = nullptr;
  std::size_t capacity_ = 0;
};

}  // namespace kvtool::detail
