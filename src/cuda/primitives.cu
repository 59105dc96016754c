#include "cuda/primitives.cuh"

#include <kvtool/detail/fail.hpp>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "cuda/block/block.cuh"

namespace kvtool::detail::gpu {
namespace {

/// CUB's calls say how much scratch they need when given none.
template <class Call>
void run_cub(context& ctx, Call call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  const buffer<std::byte> scratch(ctx, larger<std::size_t>(bytes, 1));
  ctx.enqueued(call(scratch.data(), bytes));
}

template <class Bits, class Code>
struct encode_row {
  __device__ void operator()(u64 row) const { codes[row] = keys[row]; }

  key_span<Bits> keys;
  Code* codes;
};

struct widen_row {
  __device__ void operator()(u64 row) const { out[row] = static_cast<u32>(values.integer(row)); }

  value_reader values;
  u32* out;
};

struct narrow_row {
  __device__ void operator()(u64 row) const { store_bits(out, width, row, words[row]); }

  const u32* words;
  u32 width;
  std::byte* out;
};

template <class Code>
struct report_descent {
  __device__ void operator()(u64 row) const {
    if (keys[row + 1] < keys[row] && row + 1 < first->peek()) first->report(row + 1);
  }

  key_span<Code> keys;
  lowest_report* first;
};

template <class Code>
bool is_coded(key_span<Code> keys) {
  return !keys.codec.floating && keys.codec.flip == 0;
}

}  // namespace

void running_totals(context& ctx, u64* numbers, std::size_t size) {
  run_cub(ctx, [&](std::byte* scratch, std::size_t& bytes) {
    return cub::DeviceScan::ExclusiveScan(scratch, bytes, numbers, numbers, add_rows(), u64{0},
                                          size, ctx.stream());
  });
}

template <class Code>
void encode_keys(context& ctx, column_view keys, Code* codes) {
  with_bits(keys.type(), [&]<class Bits>(Bits) {
    if constexpr (sizeof(Bits) <= sizeof(Code)) {
      each_row(ctx, keys.size(), encode_row<Bits, Code>{key_span<Bits>(keys), codes});
    }
  });
}

template <class Code>
Code* sort_in_either(context& ctx, Code* codes, Code* spare, std::size_t rows) {
  cub::DoubleBuffer<Code> both(codes, spare);
  run_cub(ctx, [&](std::byte* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, both, rows, 0, 8 * sizeof(Code),
                                          ctx.stream());
  });
  return both.Current();
}

template <class Code>
buffer<Code> sorted_codes(context& ctx, key_span<Code> keys) {
  buffer<Code> codes(ctx, keys.size);
  if (is_coded(keys)) {
    run_cub(ctx, [&](std::byte* scratch, std::size_t& bytes) {
      return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys.data, codes.data(), keys.size, 0,
                                            8 * sizeof(Code), ctx.stream());
    });
    return codes;
  }
  buffer<Code> spare(ctx, keys.size);
  encode_keys(ctx, keys.view(), codes.data());
  const bool in_spare = sort_in_either(ctx, codes.data(), spare.data(), keys.size) != codes.data();
  return in_spare ? std::move(spare) : std::move(codes);
}

template <class Code>
sorted_pairs<Code> radix_sort_pairs(context& ctx, key_span<Code> keys, column_view values) {
  sorted_pairs<Code> sorted{buffer<Code>(ctx, keys.size),
                            buffer<std::byte>(ctx, values.size_bytes()), values.type()};
  if (keys.size == 0) return sorted;
  const buffer<Code> codes(ctx, is_coded(keys) ? 0 : keys.size);
  if (!is_coded(keys)) encode_keys(ctx, keys.view(), codes.data());
  const Code* input = is_coded(keys) ? keys.data : codes.data();
  with_word(values.type(), [&]<class Value>(Value) {
    run_cub(ctx, [&](std::byte* scratch, std::size_t& bytes) {
      return cub::DeviceRadixSort::SortPairs(
          scratch, bytes, input, sorted.codes.data(), typed<Value>(values.bytes()),
          typed<Value>(sorted.value_bytes.data()), keys.size, 0, 8 * sizeof(Code), ctx.stream());
    });
  });
  return sorted;
}

widened widened::keys(context& ctx, column_view keys) {
  widened result;
  result.view_ = keys;
  if (size_of(keys.type()) >= sizeof(u32)) return result;
  result.copy_ = buffer<u32>(ctx, keys.size());
  result.view_ = column_view(result.copy_.data(), keys.size());
  encode_keys(ctx, keys, result.copy_.data());
  return result;
}

widened widened::values(context& ctx, column_view values) {
  widened result;
  result.view_ = values;
  if (size_of(values.type()) >= sizeof(u32)) return result;
  result.copy_ = buffer<u32>(ctx, values.size());
  result.view_ = {is_signed_integer(values.type()) ? dtype::i32 : dtype::u32, result.copy_.bytes(),
                  values.size()};
  each_row(ctx, values.size(), widen_row{values, result.copy_.data()});
  return result;
}

template <class Code>
std::optional<u64> first_descent(context& ctx, key_span<Code> keys) {
  if (keys.size < 2) return std::nullopt;
  const auto first = zeroed<lowest_report>(ctx, 1);
  each_row(ctx, keys.size - 1, report_descent<Code>{keys, first.data()});
  const lowest_report found = ctx.read(first.data());
  return found.any() ? std::optional(found.value()) : std::nullopt;
}

void narrow_words(context& ctx, const u32* words, std::size_t rows, dtype type, std::byte* out) {
  each_row(ctx, rows, narrow_row{words, static_cast<u32>(size_of(type)), out});
}

std::string describe_row(context& ctx, column_view keys, std::size_t row) {
  column key(keys.type(), 1);
  ctx.copy(key.bytes(), keys.slice(row, 1).bytes(), key.size_bytes());
  ctx.wait();
  return describe(key, 0);
}

template void encode_keys(context&, column_view, u32*);
template void encode_keys(context&, column_view, u64*);
template u32* sort_in_either(context&, u32*, u32*, std::size_t);
template u64* sort_in_either(context&, u64*, u64*, std::size_t);
template buffer<u32> sorted_codes(context&, key_span<u32>);
template buffer<u64> sorted_codes(context&, key_span<u64>);
template sorted_pairs<u32> radix_sort_pairs(context&, key_span<u32>, column_view);
template sorted_pairs<u64> radix_sort_pairs(context&, key_span<u64>, column_view);
template std::optional<u64> first_descent(context&, key_span<u32>);
template std::optional<u64> first_descent(context&, key_span<u64>);

}  // namespace kvtool::detail::gpu
