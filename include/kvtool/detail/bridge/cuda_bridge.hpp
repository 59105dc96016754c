// Presents a Thrust policy, input iterators and outputs to the compiled CUDA engine. Contiguous
// ranges pass as they are; other iterators go through one staging copy.
#pragma once

#include <kvtool/detail/bridge/cuda_calls.hpp>
#include <kvtool/detail/pipeline/outputs.hpp>
#include <kvtool/detail/pipeline/thrust_system.hpp>
#include <kvtool/key_order.hpp>

#include <thrust/copy.h>
#include <thrust/functional.h>
#include <thrust/memory.h>
#include <thrust/type_traits/is_contiguous_iterator.h>

#include <cstddef>
#include <optional>
#include <type_traits>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

/// Whether the tuned engine serves elements of these types under this policy.
template <class Policy, class... Ts>
inline constexpr bool is_tuned_v = is_cuda_v<Policy> && (is_numeric_v<Ts> && ...);

template <class Iterator>
auto* address_of(Iterator contiguous) {
  return thrust::raw_pointer_cast(&*contiguous);
}

template <class Policy>
class policy_call final : public scratch_resource {
 public:
  explicit policy_call(Policy& policy) : policy_(policy) {}

  operator cuda_call() {
    cuda_call call;
#if KVTOOL_THRUST_CUDA
    call.stream = thrust::cuda_cub::stream(policy_);
    // These policies bring no allocator. Thrust would use cudaFree, which stalls every stream.
    namespace cuda = thrust::cuda_cub;
    constexpr bool plain = std::is_same_v<Policy, cuda::tag> ||
                           std::is_same_v<Policy, std::decay_t<decltype(cuda::par)>> ||
                           std::is_same_v<Policy, std::decay_t<decltype(cuda::par_nosync)>> ||
                           std::is_same_v<Policy, cuda::execute_on_stream> ||
                           std::is_same_v<Policy, cuda::execute_on_stream_nosync>;
    if (!plain) call.scratch = this;
#endif
    return call;
  }

  std::byte* allocate(std::size_t bytes) override {
    const auto block =
        thrust::get_temporary_buffer<char>(policy_, static_cast<std::ptrdiff_t>(bytes));
    if (block.first.get() == nullptr) fail_allocation(bytes, "the policy's allocator");
    return reinterpret_cast<std::byte*>(block.first.get());
  }

  void deallocate(std::byte* block, std::size_t bytes) noexcept override {
    thrust::return_temporary_buffer(policy_,
                                    thrust::pointer<char, Policy>(reinterpret_cast<char*>(block)),
                                    static_cast<std::ptrdiff_t>(bytes));
  }

 private:
  Policy& policy_;
};

template <class Policy, class Iterator, class T = value_t<Iterator>>
class staged_input {
 public:
  staged_input([[maybe_unused]] Policy& policy, Iterator first, std::size_t rows)
      : view_(static_cast<const T*>(nullptr), 0) {
    if (rows == 0) return;
    if constexpr (thrust::is_contiguous_iterator<Iterator>::value &&
                  std::is_same_v<T, value_t<Iterator>>) {
      view_ = column_view(address_of(first), rows);
    } else {
      T* copy = raw(staging_.emplace(policy, rows));
      thrust::copy(policy, first, detail::advanced(first, rows), copy);
      view_ = column_view(copy, rows);
    }
  }

  operator column_view() const { return view_; }

 private:
  std::optional<temporary<T, Policy>> staging_;
  column_view view_;
};

/// Takes rows of type `T` from the engine on behalf of `Output`. A column of `Counts` is never
/// negative, so unsigned 64-bit storage takes it directly too.
template <class T, class Policy, class Output, bool Counts = false>
class staged_output final : public column_sink {
  using iterator = typename Output::iterator;

  static constexpr bool is_direct() {
    using stored = value_t<iterator>;
    if constexpr (thrust::is_contiguous_iterator<iterator>::value && is_numeric_v<stored>) {
      return dtype_of<stored>() == dtype_of<T>() || (Counts && dtype_of<stored>() == dtype::u64);
    } else {
      return false;
    }
  }

 public:
  staged_output(Policy& policy, Output output) : policy_(policy), output_(output) {}

  std::byte* reserve(std::size_t most_rows) override {
    if (most_rows == 0) return nullptr;
    if constexpr (is_direct()) {
      rows_ = reinterpret_cast<T*>(address_of(output_.reserve(most_rows)));
    } else {
      rows_ = raw(staging_.emplace(policy_, most_rows));
    }
    return reinterpret_cast<std::byte*>(rows_);
  }

  /// What the engine wrote. Valid until `finish`.
  [[nodiscard]] const T* written() const { return rows_; }

  void finish(std::size_t rows) {
    if constexpr (!is_direct()) thrust::copy(policy_, rows_, rows_ + rows, output_.reserve(rows));
    output_.finish(rows);
  }

  /// For computed values: one that the output cannot hold is an error naming its key.
  template <class Keys>
  void finish_exactly(std::size_t rows, [[maybe_unused]] Keys keys) {
    if constexpr (!is_direct()) copy_exactly(policy_, keys, rows_, rows, output_.reserve(rows));
    output_.finish(rows);
  }

 private:
  Policy& policy_;
  Output output_;
  std::optional<temporary<T, Policy>> staging_;
  T* rows_ = nullptr;
};

/// Gives `call` a table_sink, and delivers the rows it reports to the two outputs.
template <class Key, class Value, bool Counts = false, class Policy, class KeysOut, class ValuesOut,
          class Call>
std::size_t collect_table(Policy& policy, KeysOut keys_out, ValuesOut values_out, Call call) {
  staged_output<Key, Policy, KeysOut> keys(policy, keys_out);
  staged_output<Value, Policy, ValuesOut, Counts> values(policy, values_out);
  const std::size_t rows = call(table_sink{keys, values});
  values.finish_exactly(rows, keys.written());
  keys.finish(rows);
  return rows;
}

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
