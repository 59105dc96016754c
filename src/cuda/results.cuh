// Where the stages of a histogram write their rows.
#pragma once

#include "columns/elements.hpp"
#include "cuda/runtime/context.cuh"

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

/// Passes a request for room on, and remembers where the rows last went.
class watched_sink final : public column_sink {
 public:
  explicit watched_sink(column_sink& target) : target_(target) {}
  std::byte* reserve(std::size_t most_rows) override { return rows = target_.reserve(most_rows); }

  std::byte* rows = nullptr;

 private:
  column_sink& target_;
};

/// A table of keys and counts that has not been sized yet.
class count_table {
 public:
  count_table(table_sink sink, dtype key_type)
      : keys_(sink.keys), counts_(sink.values), key_type_(key_type) {}

  template <class Code>
  count_rows<Code> reserve(std::size_t most_rows) {
    if (size_of(key_type_) < sizeof(u64)) {
      most_rows = std::min(most_rows, std::size_t{1} << (8 * size_of(key_type_)));
    }
    return {{keys_.reserve(most_rows), key_type_}, typed<u64>(counts_.reserve(most_rows))};
  }

  [[nodiscard]] column_view keys(std::size_t rows) const { return {key_type_, keys_.rows, rows}; }
  [[nodiscard]] u64* counts() const { return typed<u64>(counts_.rows); }

 private:
  watched_sink keys_;
  watched_sink counts_;
  dtype key_type_;
};

/// The same, kept in scratch memory.
struct scratch_table {
  scratch_table(context& ctx, dtype key_type)
      : key_sink(ctx, key_type),
        count_sink(ctx, dtype::u64),
        rows({key_sink, count_sink}, key_type) {}

  buffer_sink key_sink;
  buffer_sink count_sink;
  count_table rows;
};

}  // namespace kvtool::detail::gpu
