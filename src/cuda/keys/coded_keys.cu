#include "cuda/keys/coded_keys.cuh"

#include "cuda/runtime/primitives.cuh"

namespace kvtool::detail::gpu {
namespace {

constexpr u32 word_bits = 64;

bool is_plain(const key_columns& first, const key_columns& second, coding how) {
  const dtype type = first.types[0];
  const auto is_contiguous = [&](const key_columns& keys) {
    return keys.rows == 0 || keys.columns[0].stride == size_of(type);
  };
  return first.count == 1 && is_contiguous(first) && is_contiguous(second) &&
         (size_of(type) >= sizeof(u32) || (how.narrow_integers && is_integer(type)));
}

bool is_integer_pair(const key_columns& keys) {
  const auto is_half_word = [](dtype type) { return type == dtype::i32 || type == dtype::u32; };
  return keys.count == 2 && is_half_word(keys.types[0]) && is_half_word(keys.types[1]);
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
      fields_(first, second),
      out_(out),
      capacity_(how.capacity),
      plain_(is_plain(first, second, how)),
      first_(first.types[0], first.columns[0].bytes, first.rows),
      second_(first.types[0], second.columns[0].bytes, second.rows),
      distinct_(ctx, out != nullptr ? this : nullptr, size_of(first.types[0]), how.capacity) {
  if (plain_) return;
  if (fields_.bits() > word_bits && fields_.rows != 0) fields_.keep_varying_bits(ctx);
  if (fields_.bits() > word_bits && fields_.rows != 0) {
    rank_in_rounds();
    return;
  }
  const u32 width = width_for(fields_.bits());
  take_codes(buffer<std::byte>(ctx, fields_.rows * width), width);
  fields_.pack(ctx, 0, fields_.bits(), {}, {codes_.data(), width});
  if (out != nullptr && out->room() == room_kind::given && is_integer_pair(first)) offer_halves();
}

void coded_keys::offer_halves() {
  places_ = out_->reserve(fields_.rows);
  if (places_[0].stride != sizeof(u32) || places_[1].stride != sizeof(u32)) return;
  key_target columns(places_[0].bytes);
  columns.lower_halves = typed<u32>(places_[1].bytes);
  columns.flip = fields_.fields[0].flip() << 32 | fields_.fields[1].flip();
  distinct_.offer_halves(columns);
}

void coded_keys::take_codes(buffer<std::byte> codes, u32 width) {
  codes_ = std::move(codes);
  const column_view all(width == sizeof(u32) ? dtype::u32 : dtype::u64, codes_.data(),
                        fields_.rows);
  first_ = all.slice(0, first_.size());
  second_ = all.slice(first_.size(), second_.size());
}

void coded_keys::rank_in_rounds() {
  const u64 rows = fields_.rows;
  const u32 width = index_width(rows);
  take_codes(buffer<std::byte>(ctx_, rows * width), width);
  examples_ = buffer<std::byte>(ctx_, rows * width);
  const index_column ranks{codes_.data(), width};
  const index_column examples{examples_.data(), width};
  const buffer<u64> words(ctx_, rows);
  const buffer<u32> tied_on_device(ctx_, 1);
  for (u32 done = 0;;) {
    const u32 rank_bits = ranks_ ? bit_width(*ranks_ - 1) : 0;
    const u32 bits = smaller(word_bits - rank_bits, fields_.bits() - done);
    const u32 word_width = width_for(rank_bits + bits);
    fields_.pack(ctx_, done, bits, ranks_ ? ranks : index_column{}, {words.bytes(), word_width});
    done += bits;
    outcome round(ctx_);
    const host_visible<u32> tied(ctx_);
    const shared_flag tie{tied_on_device.data(), tied.get()};
    const column_view codes(word_width == sizeof(u32) ? dtype::u32 : dtype::u64, words.bytes(),
                            rows);
    group(ctx_, {.keys = codes, .inverse = ranks}, round.ref());
    each_row(ctx_, rows, note_example{ranks, examples, tie.on_device});
    if (done != fields_.bits()) fields_.find_tie(ctx_, ranks, examples, round.rows(rows), tie);
    ranks_ = round.wait();
    if (tied.read() == 0) return;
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
  distinct_codes_ = buffer<std::byte>(ctx_, smaller(most_rows, capacity_) * width);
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
                                                            : fields_.rows;
  const row_count rows = result.rows(most);
  if (!plain_) places_ = out_->reserve(rows.most);
  if (ranks_) return fields_.gather(ctx_, codes, {examples_.data(), width}, rows, places_);
  if (!plain_) return fields_.unpack(ctx_, codes, rows, places_);
  each_row(ctx_, rows, copy_key{distinct_codes_.data(), width, places_[0]});
}

std::string coded_keys::describe(std::size_t row) const {
  key_columns keys;
  for (u32 i = 0; i < fields_.count; ++i)
    keys.add(fields_.fields[i].type, places_.at(i).bytes, places_.at(i).stride);
  return describe_row(ctx_, keys, row);
}

}  // namespace kvtool::detail::gpu
