// Presents a Thrust policy, input iterators and outputs to the compiled CUDA engine. Contiguous
// ranges pass as they are; other iterators go through one staging copy.
#pragma once

#include <kvtool/detail/bridge/operations.hpp>
#include <kvtool/detail/pipeline/outputs.hpp>
#include <kvtool/detail/pipeline/thrust_system.hpp>
#include <kvtool/key_order.hpp>

#include <thrust/copy.h>
#include <thrust/memory.h>

#include <cstddef>
#include <type_traits>

namespace kvtool::detail {
inline namespace KVTOOL_SYSTEM {

/// Whether the tuned engine serves elements of these types under this policy.
template <class Policy, class... Ts>
inline constexpr bool is_tuned_v = is_cuda_v<Policy> && (has_dtype_v<Ts> && ...);

/// Whether `Iterator` walks over `T`s that lie side by side in memory.
template <class Iterator, class T>
constexpr bool is_array_of() {
  if constexpr (!thrust::is_contiguous_iterator<Iterator>::value) {
    return false;
  } else if constexpr (has_dtype_v<T> && has_dtype_v<value_t<Iterator>>) {
    return dtype_of<T>() == dtype_of<value_t<Iterator>>();
  } else {
    return std::is_same_v<T, value_t<Iterator>>;
  }
}

/// A policy's stream and allocator, as the site of one operation.
template <class Policy>
class policy_site final : scratch_resource {
 public:
  explicit policy_site(Policy& policy) : policy_(policy), site_(call_of_policy()) {}

  operator site&() const { return site_; }

 private:
  cuda_call call_of_policy() {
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

  Policy& policy_;
  cuda_site site_;
};

/// The engine may ask for room by a bound on the rows. Of memory that is there already, only the
/// first element is then sure to be written, and the rest is checked when the rows are known.
template <class Output>
auto reserve_up_to(const Output& output, std::size_t rows, std::size_t width, bool is_exact) {
  if (Output::room == room_kind::given && !is_exact) return output.reserve(rows != 0 ? 1 : 0);
  return output.reserve(cells_in(rows, width));
}

/// A column or a matrix, as the engine reads it.
template <class Policy, class Iterator>
class staged_input {
  using cell = cell_t<Iterator>;

 public:
  staged_input(Policy& policy, Iterator first, std::size_t rows)
      : staging_(policy), size_(rows * width_of(first)), width_(width_of(first)) {
    const auto cells = cells_of(first);
    if (rows == 0) return;
    if constexpr (is_array_of<decltype(cells_of(first)), cell>()) {
      data_ = address_of(cells);
    } else {
      cell* copy = staging_.renew(size_);
      thrust::copy(policy, cells, detail::advanced(cells, size_), copy);
      data_ = copy;
    }
  }

  [[nodiscard]] column_view cells() const { return {data_, size_}; }
  [[nodiscard]] value_rows matrix() const { return {cells(), width_}; }

 private:
  late_temporary<cell, Policy> staging_;
  const cell* data_ = nullptr;
  std::size_t size_;
  std::size_t width_;
};

/// Takes rows of `width` `T`s from the engine on behalf of `Output`.
template <class T, class Policy, class Output>
class staged_output final : public column_sink {
  static constexpr bool direct = is_array_of<typename Output::iterator, T>();

 public:
  staged_output(Policy& policy, Output output, std::size_t width = 1)
      : policy_(policy), output_(output), width_(width), staging_(policy) {}

  void open(const result_shape& shape) override { is_exact_ = shape.is_exact; }

  std::byte* reserve(std::size_t most_rows) override {
    if constexpr (direct) {
      return reinterpret_cast<std::byte*>(
          address_of(reserve_up_to(output_, most_rows, width_, is_exact_)));
    } else {
      return reinterpret_cast<std::byte*>(staging_.renew(cells_in(most_rows, width_)));
    }
  }

  void close([[maybe_unused]] std::size_t rows) override {
    if constexpr (Output::room == room_kind::given) (void)output_.reserve(rows * width_);
  }

  [[nodiscard]] room_kind room() const override {
    return direct ? Output::room : room_kind::bounded;
  }

  /// An integer that the output cannot hold is an error, and `names` gives its row's key.
  template <class Names>
  void finish([[maybe_unused]] std::size_t rows, [[maybe_unused]] const Names& names) {
    if constexpr (!direct) {
      copy_exactly(policy_, cell_names(names, width_), staging_.data(), rows * width_,
                   output_.reserve(rows * width_));
    }
  }

  /// The same where there are no keys, so that the error names the integer itself.
  void finish([[maybe_unused]] std::size_t rows) {
    if constexpr (!direct) {
      copy_exactly(policy_, names_of(policy_, staging_.data()), staging_.data(), rows * width_,
                   output_.reserve(rows * width_));
    }
  }

 private:
  Policy& policy_;
  Output output_;
  std::size_t width_;
  bool is_exact_ = false;
  late_temporary<T, Policy> staging_;
};

/// The engine's counts are never negative, so unsigned 64-bit storage takes them directly too.
template <class Output>
using count_for_t = std::conditional_t<is_array_of<typename Output::iterator, std::uint64_t>(),
                                       std::uint64_t, count_type>;

/// A flag is one byte that holds 0 or 1.
template <class Output>
using flag_for_t =
    std::conditional_t<is_array_of<typename Output::iterator, bool>(), bool, std::uint8_t>;

/// Takes counts or row numbers, which the engine writes in 32 bits too if those hold `rows`.
template <class Policy, class Output>
class staged_indexes {
  static constexpr bool is_narrow = is_array_of<typename Output::iterator, std::int32_t>() ||
                                    is_array_of<typename Output::iterator, std::uint32_t>();
  using narrow =
      std::conditional_t<is_narrow, value_t<typename Output::iterator>, count_for_t<Output>>;

 public:
  staged_indexes(Policy& policy, Output output, std::size_t rows)
      : narrow_(policy, output), wide_(policy, output), fit_(is_narrow && fits<narrow>(rows)) {}

  [[nodiscard]] index_sink sink() {
    if (!Output::wanted) return {};
    return fit_ ? index_sink{&narrow_, dtype_of<narrow>()} : index_sink{&wide_, dtype::i64};
  }

  template <class Names>
  void finish([[maybe_unused]] std::size_t rows, [[maybe_unused]] const Names& names) {
    if constexpr (Output::wanted) {
      if (!fit_) wide_.finish(rows, names);
    }
  }

 private:
  staged_output<narrow, Policy, Output> narrow_;
  staged_output<count_for_t<Output>, Policy, Output> wide_;
  bool fit_;
};

}  // namespace KVTOOL_SYSTEM
}  // namespace kvtool::detail
