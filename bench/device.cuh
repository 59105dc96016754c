// The stream, pooled allocator and device arrays that kvtool and its baselines share.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>

namespace kvtool::bench {

using i32 = std::int32_t;
using i64 = std::int64_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

void check(cudaError_t status);
cudaStream_t stream();
void wait_for_stream();
std::size_t multiprocessors();

/// Keeps freed blocks and hands them out again by size, so a warm call never reaches the driver.
class pool {
 public:
  using value_type = char;

  static pool& instance();
  char* allocate(std::ptrdiff_t bytes);
  void deallocate(char* block, std::size_t bytes);
  void trim();

  /// The most bytes held at once during `work`, beyond those held before it.
  std::size_t peak_during(const std::function<void()>& work);

 private:
  std::multimap<std::size_t, char*> free_;
  std::map<char*, std::size_t> taken_;
  std::size_t held_ = 0;
  std::size_t peak_ = 0;
};

inline constexpr std::size_t mailbox_bytes = 32;
/// Pinned memory, the quickest way for a small result to reach the host.
std::byte* mailbox();

template <class T>
T read(const T* element) {
  static_assert(sizeof(T) <= mailbox_bytes);
  check(cudaMemcpyAsync(mailbox(), element, sizeof(T), cudaMemcpyDeviceToHost, stream()));
  wait_for_stream();
  T value;
  std::memcpy(&value, mailbox(), sizeof(T));
  return value;
}

template <class Function>
__global__ void each_row_kernel(std::size_t rows, Function function) {
  const std::size_t row = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (row < rows) function(row);
}

/// Enqueues `function(row)` for each row.
template <class Function>
void for_each_row(std::size_t rows, Function function) {
  constexpr unsigned block = 256;
  if (rows == 0) return;
  each_row_kernel<<<static_cast<unsigned>((rows + block - 1) / block), block, 0, stream()>>>(
      rows, function);
  check(cudaGetLastError());
}

/// The whole warp calls it.
__device__ inline void or_across_warp(unsigned long long* target, unsigned long long bits) {
  for (int distance = 16; distance != 0; distance /= 2)
    bits |= __shfl_xor_sync(~0U, bits, distance);
  if (threadIdx.x % 32 == 0 && (bits & ~*target) != 0) atomicOr(target, bits);
}

template <class T, class Function>
struct store_row {
  __device__ void operator()(std::size_t row) const { out[row] = element_at(row); }

  T* out;
  Function element_at;
};

struct own_number {
  __device__ i32 operator()(std::size_t row) const { return static_cast<i32>(row); }
};

/// The expected value is first rounded to the type of the one found, if that is a float.
struct exactly {
  template <class Found, class Expected>
  __device__ bool operator()(Found found, Expected expected) const {
    if constexpr (std::is_floating_point_v<Found>) {
      return found == static_cast<Found>(expected);
    } else {
      return static_cast<i64>(found) == static_cast<i64>(expected);
    }
  }
};

template <class Found, class Expected, class Same>
struct flag_difference {
  __device__ void operator()(std::size_t row) const {
    if (!same(found[row], expected[row])) *differs = 1;
  }

  const Found* found;
  const Expected* expected;
  Same same;
  u32* differs;
};

/// Uninitialised memory from the pool.
template <class T>
class array {
 public:
  explicit array(std::size_t size)
      : size_(size),
        data_(
            reinterpret_cast<T*>(pool::instance().allocate(static_cast<std::ptrdiff_t>(bytes())))) {
  }
  template <class Function>
  array(std::size_t size, Function element_at) : array(size) {
    for_each_row(size, store_row<T, Function>{data_, element_at});
  }
  array(const array&) = delete;
  array& operator=(const array&) = delete;
  ~array() { pool::instance().deallocate(reinterpret_cast<char*>(data_), bytes()); }

  [[nodiscard]] T* begin() const { return data_; }
  [[nodiscard]] T* end() const { return data_ + size_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }

  void clear() const { check(cudaMemsetAsync(data_, 0, bytes(), stream())); }
  /// Overwrites the leading rows, so that a call that leaves them alone is found out.
  void poison(std::size_t rows = SIZE_MAX) const {
    check(cudaMemsetAsync(data_, 0xA5, std::min(rows, size_) * sizeof(T), stream()));
  }

  [[nodiscard]] T read(std::size_t index) const { return bench::read(data_ + index); }

  template <class Expected, class Same = exactly>
  [[nodiscard]] bool starts_like(const array<Expected>& other, std::size_t rows,
                                 Same same = {}) const;

 private:
  std::size_t size_;
  T* data_;
};

template <class Found, class Expected, class Same = exactly>
bool same_rows(const Found* found, const Expected* expected, std::size_t rows, Same same = {}) {
  const array<u32> differs(1);
  differs.clear();
  for_each_row(rows,
               flag_difference<Found, Expected, Same>{found, expected, same, differs.begin()});
  return differs.read(0) == 0;
}

template <class T>
template <class Expected, class Same>
bool array<T>::starts_like(const array<Expected>& other, std::size_t rows, Same same) const {
  return same_rows(data_, other.begin(), rows, same);
}

/// Room for a result of keys and values, of which the first `rows` are in use.
template <class Key, class Value>
struct keyed_rows {
  explicit keyed_rows(std::size_t capacity) : keys(capacity), values(capacity) {}

  void poison(std::size_t most_rows = SIZE_MAX) const {
    keys.poison(most_rows);
    values.poison(most_rows);
  }

  template <class Expected, class Same = exactly>
  [[nodiscard]] bool equals(const keyed_rows<Key, Expected>& expected, Same same = {}) const {
    return rows == expected.rows && keys.starts_like(expected.keys, rows) &&
           values.starts_like(expected.values, rows, same);
  }

  array<Key> keys;
  array<Value> values;
  std::size_t rows = 0;
};

/// Runs a CUB call with scratch from the pool.
template <class Call>
void run_cub(Call call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  const array<char> scratch(bytes);
  check(call(scratch.begin(), bytes));
}

}  // namespace kvtool::bench
