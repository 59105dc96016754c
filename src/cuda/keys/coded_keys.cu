#include "cuda/keys/coded_keys.cuh"

#include <kvtool/error.hpp>

#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 word_bits = 64;

bool is_plain(const key_columns& first, const key_columns& second, coding how) {
  const dtype type = first.parts.front().elements.type();
  const auto is_contiguous = [&](const key_columns& keys) {
    return keys.rows() == 0 || keys.parts.front().stride == size_of(type);
  };
  return first.is_one_column() && is_contiguous(first) && is_contiguous(second) &&
         (size_of(type) >= sizeof(u32) || (how.narrow_integers && is_integer(type)));
}

/// The rows of its first column, as if they lay side by side.
column_view leading_column(const key_columns& keys, dtype type) {
  return {type, keys.rows() != 0 ? keys.parts.front().elements.bytes() : nullptr, keys.rows()};
}

u32 width_for(u32 bits) { return bits <= 32 ? sizeof(u32) : sizeof(u64); }

/// Any row of a rank will do, so it does not matter which write lands last.
struct note_example {
  __device__ void operator()(u64 row) const {
    examples.put(ranks[row], row);
    if (row == 0) *to_clear = 0;
  }

  index_column ranks;
  index_column examples;
  u32* to_clear;
};

struct copy_key {
  __device__ void operator()(u64 row) const {
    store_bits(to.bytes + row * to.stride, width, 0, load_bits(from, width, row));
  }

  const std::byte* from;
  u32 width;
  strided<std::byte> to;
};

}  // namespace

coded_keys::coded_keys(context& ctx, const key_columns& first, const key_columns& second,
                       key_sink* out, coding how)
    : ctx_(ctx),
      rows_(first.rows() + second.rows()),
      out_(out),
      most_distinct_(how.capacity),
      plain_(is_plain(first, second, how)),
      first_(leading_column(first, first.parts.front().elements.type())),
      second_(leading_column(second, first_.type())),
      distinct_(ctx, out != nullptr ? this : nullptr, size_of(first_.type()), how.capacity) {
  if (plain_) return;
  fields_ = key_fields::of(first, second);
  key_fields& leading = fields_.front();
  if (leading.bits() > word_bits && rows_ != 0) {
    if (!ctx.may_wait())
      throw invalid_argument("a call that never waits takes keys of at most 64 bits in all");
    leading.keep_varying_bits(ctx);
    if (leading.bits() > word_bits || fields_.size() > 1) {
      rank_in_rounds();
      return;
    }
  }
  const u32 width = width_for(leading.bits());
  take_codes(buffer<std::byte>(ctx, rows_ * width), width);
  leading.pack(ctx, 0, leading.bits(), {}, {codes_.data(), width});
}

void coded_keys::take_codes(buffer<std::byte> codes, u32 width) {
  codes_ = std::move(codes);
  const column_view all(index_dtype(width), codes_.data(), rows_);
  first_ = all.slice(0, first_.size());
  second_ = all.slice(first_.size(), second_.size());
}

void coded_keys::rank_in_rounds() {
  const u64 rows = rows_;
  const u32 width = index_width(rows);
  take_codes(buffer<std::byte>(ctx_, rows * width), width);
  examples_ = buffer<std::byte>(ctx_, rows * width);
  const index_column ranks{codes_.data(), width};
  const index_column examples{examples_.data(), width};
  const buffer<u64> words(ctx_, rows);
  const buffer<u32> tied_on_device(ctx_, 1);
  auto window = fields_.begin();
  for (u32 done = 0;;) {
    const u32 rank_bits = ranks_ ? bit_width(*ranks_ - 1) : 0;
    const u32 bits = smaller(word_bits - rank_bits, window->bits() - done);
    const u32 word_width = width_for(rank_bits + bits);
    window->pack(ctx_, done, bits, ranks_ ? ranks : index_column{}, {words.bytes(), word_width});
    done += bits;
    outcome round(ctx_);
    const host_visible<u32> tied(ctx_);
    const shared_flag tie{tied_on_device.data(), tied.get()};
    const column_view codes(index_dtype(word_width), words.bytes(), rows);
    group(ctx_, {.keys = codes, .inverse = ranks}, round.ref());
    each_row(ctx_, rows, note_example{ranks, examples, tie.on_device});
    const bool is_spent = done == window->bits();
    for (auto rest = window + (is_spent ? 1 : 0); rest != fields_.end(); ++rest)
      rest->find_tie(ctx_, ranks, examples, round.rows(rows), tie);
    ranks_ = round.wait();
    if (tied.read() == 0) return;
    if (!is_spent) continue;
    (++window)->keep_varying_bits(ctx_);
    done = 0;
  }
}

room_kind coded_keys::room() const {
  return plain_ && out_->room() == room_kind::exact ? room_kind::exact : room_kind::bounded;
}

std::byte* coded_keys::reserve(std::size_t most_rows) {
  distinct_codes_.reset();
  const std::size_t width = size_of(first_.type());
  if (plain_) {
    places_ = out_->reserve(most_rows);
    if (places_[0].stride == width) return places_[0].bytes;
  }
  distinct_codes_ = buffer<std::byte>(ctx_, smaller(most_rows, most_distinct_) * width);
  return distinct_codes_.data();
}

void coded_keys::deliver(outcome& result) {
  if (out_ == nullptr) return;
  if (room() == room_kind::exact) distinct_.deliver(result.wait());
  if (distinct_codes_.size() == 0 && !ranks_) return;
  const auto width = static_cast<u32>(size_of(first_.type()));
  const index_column codes{distinct_codes_.data(), width};
  const std::size_t most = out_->room() != room_kind::given ? result.wait()
                           : codes.wanted()                 ? distinct_codes_.size() / width
                                                            : rows_;
  const row_count rows = result.rows(most);
  if (!plain_) places_ = out_->reserve(rows.most);
  if (ranks_) {
    for (const key_fields& window : fields_)
      window.gather(ctx_, codes, {examples_.data(), width}, rows, places_);
    return;
  }
  if (!plain_) return fields_.front().unpack(ctx_, codes, rows, places_);
  each_row(ctx_, rows, copy_key{distinct_codes_.data(), width, places_[0]});
}

}  // namespace kvtool::detail::gpu
