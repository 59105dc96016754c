// Where operations write their rows.
#pragma once

#include "columns/elements.hpp"
#include "cuda/runtime/outcome.cuh"

namespace kvtool::detail::gpu {

/// The type of the codes that kernels compute with, for keys stored as `Bits`.
template <class Bits>
using code_t = std::conditional_t<sizeof(Bits) == 8, u64, u32>;

template <class Code>
struct count_rows {
  __device__ void put(u64 row, Code code, u64 count) const {
    keys.put(row, code);
    counts[row] = count;
  }

  key_writer<Code> keys;
  u64* counts;
};

/// One column of a result, on its way to a sink. It remembers where the rows last went. A sink that
/// must be asked for the exact size is served from scratch memory while that is not known.
class result_column : public column_sink {
 public:
  /// Without a target, the column is not wanted.
  result_column(context& ctx, column_sink* target, std::size_t row_bytes,
                std::size_t capacity = unlimited)
      : ctx_(ctx), target_(target), row_bytes_(row_bytes), capacity_(capacity) {}

  [[nodiscard]] bool wanted() const { return target_ != nullptr; }
  [[nodiscard]] std::size_t capacity() const override { return capacity_; }
  void limit_to(std::size_t rows) { capacity_ = smaller(capacity_, rows); }
  [[nodiscard]] std::byte* written() const { return rows_; }
  [[nodiscard]] room_kind room() const override {
    return target_ != nullptr ? target_->room() : room_kind::given;
  }

  std::byte* reserve(std::size_t most_rows) override {
    if (room() != room_kind::exact) return reserve_exactly(most_rows);
    staged_.reset();
    staged_ = buffer<std::byte>(ctx_, most_rows * row_bytes_);
    return rows_ = staged_.data();
  }

  std::byte* reserve_exactly(std::size_t rows) {
    staged_.reset();
    if (target_ != nullptr) rows_ = target_->reserve(rows);
    return rows_;
  }

  /// For a column that is written once the result's size is on its way. It waits for that size
  /// unless a bound costs little.
  std::byte* reserve_after(outcome& result, std::size_t most_rows) {
    constexpr std::size_t cheap_bytes = std::size_t{16} << 20;
    const bool bound_serves =
        room() == room_kind::given || !ctx_.may_wait() ||
        (room() == room_kind::bounded && most_rows * row_bytes_ <= cheap_bytes);
    return reserve_exactly(bound_serves ? most_rows : result.wait());
  }

  /// Hands over what was staged. A wait must follow.
  void deliver(std::size_t rows) {
    if (staged_.size() == 0) return;
    rows_ = target_->reserve(rows);
    ctx_.copy(rows_, staged_.data(), rows * row_bytes_);
    staged_.reset();
  }

 private:
  context& ctx_;
  column_sink* target_ = nullptr;
  std::size_t row_bytes_;
  std::size_t capacity_ = unlimited;
  std::byte* rows_ = nullptr;
  buffer<std::byte> staged_;
};

using result_table = table<result_column&, result_column&>;

/// A table of keys and counts that has not been sized yet.
class count_table {
 public:
  count_table(result_table out, dtype key_type)
      : keys_(out.keys), counts_(out.values), key_type_(key_type) {}

  template <class Code>
  count_rows<Code> reserve(std::size_t most_rows) {
    if (size_of(key_type_) < sizeof(u64)) {
      most_rows = std::min(most_rows, std::size_t{1} << (8 * size_of(key_type_)));
    }
    return {{keys_.reserve(most_rows), key_type_}, typed<u64>(counts_.reserve(most_rows))};
  }

  /// For the result's own size, when nothing will start over.
  template <class Code>
  count_rows<Code> reserve_exactly(std::size_t rows) {
    return {{keys_.reserve_exactly(rows), key_type_}, typed<u64>(counts_.reserve_exactly(rows))};
  }
  /// Whether a bound on the rows would cost a copy.
  [[nodiscard]] bool wants_exact_size() const { return counts_.room() == room_kind::exact; }

  [[nodiscard]] column_view keys(std::size_t rows) const {
    return {key_type_, keys_.written(), rows};
  }
  [[nodiscard]] u64* counts() const { return typed<u64>(counts_.written()); }

 private:
  result_column& keys_;
  result_column& counts_;
  dtype key_type_;
};

/// Memory that is there already.
class given_sink final : public column_sink {
 public:
  explicit given_sink(std::byte* memory) : memory_(memory) {}
  std::byte* reserve(std::size_t /*most_rows*/) override { return memory_; }
  [[nodiscard]] room_kind room() const override { return room_kind::given; }

 private:
  std::byte* memory_;
};

/// A result that stays in scratch memory.
struct scratch_column {
  scratch_column(context& ctx, dtype type) : memory(ctx, type), rows(ctx, &memory, size_of(type)) {}

  buffer_sink memory;
  result_column rows;
};

struct scratch_table {
  scratch_table(context& ctx, dtype key_type)
      : keys(ctx, key_type), counts(ctx, dtype::u64), rows({keys.rows, counts.rows}, key_type) {}

  scratch_column keys;
  scratch_column counts;
  count_table rows;
};

}  // namespace kvtool::detail::gpu
