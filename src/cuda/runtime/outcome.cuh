// What an operation finds on the device: the rows of its result, and the first row with a fault.
#pragma once

#include <optional>

#include "cuda/block/block.cuh"
#include "site/site.hpp"

namespace kvtool::detail::gpu {

/// The kernels' side of an outcome.
struct outcome_ref {
  static constexpr int row_bits = 56;

  struct record {
    [[nodiscard]] __host__ __device__ fault_report first_fault() const {
      return {static_cast<async::fault>(~fault.value() >> row_bits),
              fault.value() & ((u64{1} << row_bits) - 1)};
    }

    std::int64_t rows;
    lowest_report fault;
  };
  /// In pinned memory, which spares a waiting call a copy.
  struct notice {
    u64 rows;
    u32 has_fault;
    /// How a grouping's try in place stands.
    u32 in_place;
  };

  /// One thread of an operation's first kernel calls it.
  __device__ void clear() const { *device = {}; }

  __device__ void set_rows(u64 rows) const {
    device->rows = static_cast<std::int64_t>(rows);
    if (host != nullptr) host->rows = rows;
  }

  /// Of one kind, the lowest row is kept. Of two, the kind that is declared later.
  __device__ void report(async::fault kind, u64 row) const {
    const u64 number = static_cast<u64>(static_cast<u8>(~static_cast<u32>(kind))) << row_bits | row;
    if (number >= device->fault.peek()) return;
    if (device->fault.report(number) && host != nullptr) host->has_fault = 1;
  }

  record* device;
  notice* host;
};

/// A zeroed value that kernels write and the host reads after a wait. Null if the call cannot wait.
template <class T>
class host_visible {
 public:
  explicit host_visible(context& ctx) : ctx_(ctx) {
    if (ctx.may_wait()) value_ = new (pinned_.emplace(ctx.kept(), pinned_size::small).bytes()) T{};
  }
  host_visible(const host_visible&) = delete;
  host_visible& operator=(const host_visible&) = delete;
  /// No kernel may write the block once another call has it.
  ~host_visible() {
    if (value_ != nullptr) ctx_.settle();
  }

  [[nodiscard]] T* get() const { return value_; }
  /// Waits for the stream.
  [[nodiscard]] T read() const {
    ctx_.wait();
    return *value_;
  }

 private:
  context& ctx_;
  std::optional<pinned_block> pinned_;
  T* value_ = nullptr;
};

/// A flag that both kernels and the host read. Both copies start as zero.
struct shared_flag {
  [[nodiscard]] __device__ bool is_set() const {
    return cuda::atomic_ref<u32, cuda::thread_scope_device>(*on_device)
               .load(cuda::memory_order_relaxed) != 0;
  }
  /// A write to the host is slow, so only the first thread makes it.
  __device__ void set() const {
    if (!is_set() && atomicExch(on_device, 1) == 0) *on_host = 1;
  }

  u32* on_device;
  u32* on_host;
};

class outcome {
 public:
  explicit outcome(context& ctx) : ctx_(ctx), record_(ctx, 1), notice_(ctx) {}

  [[nodiscard]] outcome_ref ref() const { return {record_.data(), notice_.get()}; }
  /// For an operation whose first kernel already reports.
  void clear() { ctx_.zero(record_.data(), 1); }
  /// For a route that learned the result's size by waiting.
  void set_rows(std::size_t rows) { known_rows_ = rows; }

  /// The result's rows, for a later kernel.
  [[nodiscard]] row_count rows(std::size_t most) const {
    if (known_rows_) return smaller(most, *known_rows_);
    return {most, &record_.data()->rows};
  }

  /// Waits for the stream, and returns the result's rows.
  std::size_t wait() {
    const outcome_ref::notice seen = notice_.read();
    if (!known_rows_) known_rows_ = seen.rows;
    return *known_rows_;
  }

  /// Waits for the stream, and returns what was reported.
  [[nodiscard]] std::optional<fault_report> fault() const {
    if (notice_.read().has_fault == 0) return std::nullopt;
    return ctx_.read(record_.data()).first_fault();
  }

 private:
  context& ctx_;
  buffer<outcome_ref::record> record_;
  host_visible<outcome_ref::notice> notice_;
  std::optional<std::size_t> known_rows_;
};

}  // namespace kvtool::detail::gpu
