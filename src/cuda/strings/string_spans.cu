// From text or offsets to spans, and from spans back to a column.
#include "columns/token_scanner.hpp"
#include "cuda/block/block.cuh"
#include "cuda/runtime/primitives.cuh"
#include "cuda/strings/strings.cuh"

namespace kvtool::detail::gpu {
namespace {

struct fold_word {
  __device__ void operator()(u64 i) const { words[i] = folded_case(words[i]); }

  u64* words;
};

struct count_starts {
  __device__ void operator()(u64 block) const {
    starts[block] = block < scanner.blocks() ? __popcll(scanner.edges(block).starts) : 0;
  }

  token_scanner scanner;
  u64* starts;
};

/// The n-th start and the n-th end belong together, whichever blocks they are in. For now a span's
/// size holds its end.
struct write_edges {
  __device__ void operator()(u64 block) const {
    const token_edges edges = scanner.edges(block);
    const u64 first = block * token_scanner::block_bytes;
    string_span* span = spans + starts_before[block];
    for (u64 bits = edges.starts; bits != 0; bits &= bits - 1)
      span++->start = first + trailing_zeros(bits);
    span = spans + starts_before[block] - (edges.continues ? 1 : 0);
    for (u64 bits = edges.ends; bits != 0; bits &= bits - 1)
      span++->size = first + trailing_zeros(bits);
  }

  token_scanner scanner;
  const u64* starts_before;
  string_span* spans;
};

struct trim_token {
  __device__ void operator()(u64 i) const {
    spans[i] = scanner.token(spans[i].start, spans[i].size);
  }

  token_scanner scanner;
  string_span* spans;
};

struct span_of_row {
  __device__ void operator()(u64 row) const {
    spans[row] = {offsets[row] - offsets[0], offsets[row + 1] - offsets[row]};
  }

  const u64* offsets;
  string_span* spans;
};

struct size_of_span {
  __device__ void operator()(u64 i) const { sizes[i] = i < rows ? spans[i].size : 0; }

  const string_span* spans;
  u64 rows;
  u64* sizes;
};

/// A thread fills a fixed piece of the output, so one long string is no slower than many short.
struct copy_piece {
  static constexpr u64 piece_bytes = 16;

  __device__ void operator()(u64 piece) const {
    const u64 first = piece * piece_bytes;
    const u64 last = smaller(first + piece_bytes, offsets[rows]);
    u64 row = 0;
    for (u64 at = first, row_end = 0; at < last; ++at) {
      if (at >= row_end) {
        row = at != first && offsets[row + 2] > at
                  ? row + 1
                  : partition_point(row, rows, [&](u64 i) { return offsets[i + 1] <= at; });
        row_end = offsets[row + 1];
      }
      out[at] = text.chars[spans[row].start + (at - offsets[row])];
    }
  }

  char_buffer text;
  const string_span* spans;
  const u64* offsets;
  u64 rows;
  char* out;
};

}  // namespace

buffer<string_span> find_tokens(context& ctx, char* text, std::size_t size,
                                const token_options& options) {
  ctx.note("tokenize");
  if (options.fold_case) each_row(ctx, divide_up(size, 8), fold_word{reinterpret_cast<u64*>(text)});
  const token_scanner scanner{{text, size}, options};
  const buffer<u64> starts(ctx, scanner.blocks() + 1);
  each_row(ctx, starts.size(), count_starts{scanner, starts.data()});
  running_totals(ctx, starts.data(), starts.size());
  buffer<string_span> spans(ctx, ctx.read(starts.data() + scanner.blocks()));
  each_row(ctx, scanner.blocks(), write_edges{scanner, starts.data(), spans.data()});
  each_row(ctx, spans.size(), trim_token{scanner, spans.data()});
  return spans;
}

buffer<string_span> spans_of(context& ctx, const u64* offsets, std::size_t rows) {
  buffer<string_span> spans(ctx, rows);
  each_row(ctx, rows, span_of_row{offsets, spans.data()});
  return spans;
}

packed_strings pack_strings(context& ctx, char_buffer text, const buffer<string_span>& spans) {
  buffer<u64> offsets(ctx, spans.size() + 1);
  each_row(ctx, offsets.size(), size_of_span{spans.data(), spans.size(), offsets.data()});
  running_totals(ctx, offsets.data(), offsets.size());
  const std::size_t size = ctx.read(offsets.data() + spans.size());
  buffer<char> chars(ctx, size + char_buffer::padding);
  ctx.zero(chars.data() + size, char_buffer::padding);
  each_row(ctx, divide_up(size, copy_piece::piece_bytes),
           copy_piece{text, spans.data(), offsets.data(), spans.size(), chars.data()});
  return {std::move(offsets), std::move(chars), size};
}

}  // namespace kvtool::detail::gpu
