#include "cuda/runtime/primitives.cuh"

#include <cub/device/device_scan.cuh>

#include "cuda/block/block.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 scan_threads = 1024;
/// Up to here one block is done before CUB's two launches are.
constexpr std::size_t one_block_numbers = std::size_t{8} * scan_threads;

__global__ __launch_bounds__(scan_threads) void running_totals_kernel(u64* numbers, u32 size) {
  follow_previous_kernel();
  using scan = cub::BlockScan<u64, scan_threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ scan::TempStorage storage;
  const u32 each = divide_up(size, scan_threads);
  const u32 first = smaller(size, threadIdx.x * each);
  const u32 end = smaller(size, first + each);
  u64 total = 0;
  for (u32 i = first; i < end; ++i) total = add_rows()(total, numbers[i]);
  scan(storage).ExclusiveScan(total, total, u64{0}, add_rows());
  for (u32 i = first; i < end; ++i) {
    const u64 number = numbers[i];
    numbers[i] = total;
    total = add_rows()(total, number);
  }
}

struct widen_row {
  __device__ void operator()(u64 row) const {
    out[row] = is_half(values.type) ? bit_cast<u32>(static_cast<float>(values.real(row)))
                                    : static_cast<u32>(values.integer(row));
  }

  value_reader values;
  u32* out;
};

struct copy_index {
  __device__ void operator()(u64 row) const { to.put(row, load_bits(from, width, row)); }

  const std::byte* from;
  u32 width;
  index_column to;
};

template <class Code>
struct compare_neighbours {
  __device__ void operator()(u64 row) const {
    if (keys[row + 1] < keys[row] && row + 1 < first->peek()) first->report(row + 1);
  }

  key_span<Code> keys;
  lowest_report* first;
};

}  // namespace

void running_totals(context& ctx, u64* numbers, std::size_t size) {
  if (size <= one_block_numbers)
    return ctx.launch(running_totals_kernel, {1, scan_threads}, numbers, static_cast<u32>(size));
  std::size_t bytes = 0;
  const auto scan = [&](std::byte* scratch) {
    return cub::DeviceScan::ExclusiveScan(scratch, bytes, numbers, numbers, add_rows(), u64{0},
                                          size, ctx.stream());
  };
  check(scan(nullptr));
  const buffer<std::byte> scratch(ctx, larger<std::size_t>(bytes, 1));
  ctx.enqueue([&] { return scan(scratch.data()); });
}

widened::widened(context& ctx, column_view values) : view_(values) {
  if (size_of(values.type()) >= sizeof(u32)) return;
  copy_ = buffer<u32>(ctx, values.size());
  const dtype type = is_half(values.type())             ? dtype::f32
                     : is_signed_integer(values.type()) ? dtype::i32
                                                        : dtype::u32;
  view_ = {type, copy_.bytes(), values.size()};
  each_row(ctx, values.size(), widen_row{values, copy_.data()});
}

std::optional<u64> first_descent(context& ctx, column_view keys) {
  if (keys.size() < 2) return std::nullopt;
  const auto first = zeroed<lowest_report>(ctx, 1);
  with_word(keys.type(), [&]<class Code>(Code) {
    each_row(ctx, keys.size() - 1, compare_neighbours<Code>{key_span<Code>(keys), first.data()});
  });
  const lowest_report found = ctx.read(first.data());
  return found.any() ? std::optional(found.value()) : std::nullopt;
}

void copy_indexes(context& ctx, column_view from, index_column to) {
  each_row(ctx, from.size(), copy_index{from.bytes(), static_cast<u32>(size_of(from.type())), to});
}

}  // namespace kvtool::detail::gpu
