// The pooled allocator, device arrays and timing that kvtool and its baselines share.
#pragma once

#include <kvtool/kvtool.hpp>

#include <thrust/equal.h>
#include <thrust/tabulate.h>

#include "data/shapes.hpp"
#include "workload.hpp"

namespace kvtool::bench {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

void check(cudaError_t status);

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

cudaStream_t stream();
inline auto policy() { return thrust::cuda::par(pool::instance()).on(stream()); }
/// For baselines, which need not wait between their steps.
inline auto nosync() { return thrust::cuda::par_nosync(pool::instance()).on(stream()); }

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
    thrust::tabulate(policy(), begin(), end(), element_at);
  }
  array(const array&) = delete;
  array& operator=(const array&) = delete;
  ~array() { pool::instance().deallocate(reinterpret_cast<char*>(data_), bytes()); }

  [[nodiscard]] T* begin() const { return data_; }
  [[nodiscard]] T* end() const { return data_ + size_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t bytes() const { return size_ * sizeof(T); }

  void poison() const { check(cudaMemsetAsync(data_, 0xA5, bytes(), stream())); }

  [[nodiscard]] T read(std::size_t index) const {
    T value;
    check(cudaMemcpyAsync(&value, data_ + index, sizeof(T), cudaMemcpyDeviceToHost, stream()));
    check(cudaStreamSynchronize(stream()));
    return value;
  }

  template <class Same = thrust::equal_to<T>>
  [[nodiscard]] bool starts_like(const array& other, std::size_t rows, Same same = {}) const {
    return thrust::equal(policy(), begin(), begin() + rows, other.begin(), same);
  }

 private:
  std::size_t size_;
  T* data_;
};

struct close_to {
  __host__ __device__ bool operator()(double a, double b) const { return fabs(a - b) <= tolerance; }

  double tolerance;
};

template <class Key>
struct key_from {
  __device__ Key operator()(u64 row) const { return recipe.key_at<Key>(row); }

  data::recipe recipe;
};

struct value_from {
  __device__ double operator()(u64 row) const { return recipe.value_at<double>(row, 1000); }

  data::recipe recipe;
};

/// Runs a CUB call with scratch from the pool.
template <class Call>
void run_cub(Call call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  const array<char> scratch(bytes);
  check(call(scratch.begin(), bytes));
}

/// The median of `repeats` timed runs after one to warm up. `before` and `after` are not timed.
double median_ms(int repeats, const std::function<void()>& work,
                 const std::function<void()>& before = {}, const std::function<void()>& after = {});

struct contest {
  std::function<void()> baseline;
  std::function<void()> kvtool;
  /// Overwrites kvtool's outputs.
  std::function<void()> poison;
  /// Whether kvtool's latest result is the baseline's.
  std::function<bool()> agree;
};

measurement measure(const settings& options, const contest& sides);

/// Room for a result of keys and values, of which the first `rows` are in use.
template <class Key, class Value>
struct keyed_rows {
  explicit keyed_rows(std::size_t capacity) : keys(capacity), values(capacity) {}

  array<Key> keys;
  array<Value> values;
  std::size_t rows = 0;
};

/// A contest whose result is a table. `baseline` fills `expected` and returns its rows.
/// `ours(keys, values)` returns the ends of what it wrote.
template <class Key, class Value, class Baseline, class Ours, class Same = thrust::equal_to<Value>>
measurement measure_table(const settings& options, keyed_rows<Key, Value>& expected,
                          Baseline baseline, Ours ours, Same same = {}) {
  keyed_rows<Key, Value> found(expected.keys.size());
  const auto run_ours = [&] {
    found.rows = ours(found.keys.begin(), found.values.begin()).first - found.keys.begin();
  };
  const auto poison = [&] {
    found.keys.poison();
    found.values.poison();
  };
  const auto agree = [&] {
    return found.rows == expected.rows && found.keys.starts_like(expected.keys, found.rows) &&
           found.values.starts_like(expected.values, found.rows, same);
  };
  measurement result =
      measure(options, {[&] { expected.rows = baseline(); }, run_ours, poison, agree});
  result.output_bytes = found.rows * (sizeof(Key) + sizeof(Value));
  return result;
}

}  // namespace kvtool::bench
