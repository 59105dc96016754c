// Calls on a GPU, whose results are arrays of the framework's.
#include <kvtool/error.hpp>

#include <algorithm>
#include <deque>

#include "gpu_memory.hpp"
#include "site.hpp"

namespace kvtool::python {
namespace {

using detail::result_shape;
using detail::room_kind;

/// With more rows, a wait costs under a twentieth of the call.
constexpr std::size_t most_rows_in_advance = std::size_t{1} << 21;
constexpr std::size_t most_bytes_in_advance = std::size_t{64} << 20;
/// A result keeps room that it did not fill only if that is less than this, or than seven times
/// its own size.
constexpr std::size_t most_idle_bytes = std::size_t{1} << 17;

void copy_on_device(const gpu_memory& memory, std::byte* to, const std::byte* from,
                    std::size_t bytes) {
  if (bytes != 0)
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, memory.stream()));
}

bool is_small(const gpu_memory& memory, std::size_t rows, std::size_t row_bytes) {
  return memory.is_lent() &&
         rows <= std::min(most_rows_in_advance, most_bytes_in_advance / row_bytes);
}

/// A result of a fixed size, or with a bound that is exact or small, is allocated at once, so that
/// the engine need not wait before it writes. Any other is allocated when its size is known.
class result_array final : public detail::column_sink {
 public:
  result_array(const gpu_memory& memory, fixed_size size) : memory_(memory), size_(size) {}

  void open(const result_shape& shape) override {
    open(shape, is_small(memory_, shape.most_rows, shape.width * size_of(shape.type)));
  }
  void open(const result_shape& shape, bool in_advance) {
    shape_ = shape;
    if (size_) {
      made_ = memory_.zeros(shape.type, *size_, shape.width);
    } else if (shape.is_exact || in_advance) {
      made_ = memory_.allocate(shape.type, shape.most_rows, shape.width);
    }
    room_ = made_ ? room_kind::given : room_kind::exact;
  }

  std::byte* reserve(std::size_t rows) override {
    if (room_ == room_kind::exact || !made_)
      made_ = memory_.allocate(shape_.type, rows, shape_.width);
    return writable(*made_);
  }
  [[nodiscard]] room_kind room() const override { return room_; }
  [[nodiscard]] std::size_t capacity() const override { return size_.value_or(SIZE_MAX); }
  void close(std::size_t rows) override { rows_ = rows; }

  [[nodiscard]] array take() const {
    if (!made_) return memory_.allocate(shape_.type, 0, shape_.width);
    array kept = *made_;
    kept.elements = kept.elements.slice(0, rows_.value_or(kept.rows()) * shape_.width);
    const std::size_t bytes = kept.elements.size_bytes();
    if (made_->elements.size_bytes() - bytes <= std::max(most_idle_bytes, 7 * bytes)) return kept;
    array copy = memory_.allocate(shape_.type, kept.rows(), shape_.width);
    copy_on_device(memory_, writable(copy), writable(kept), bytes);
    return copy;
  }

 private:
  const gpu_memory& memory_;
  fixed_size size_;
  result_shape shape_;
  room_kind room_ = room_kind::exact;
  std::optional<array> made_;
  std::optional<std::size_t> rows_;
};

/// Distinct keys, laid out like `source`.
class result_keys final : public detail::key_sink {
 public:
  result_keys(const gpu_memory& memory, const arrays& source, fixed_size size)
      : memory_(memory), source_(source) {
    while (parts.size() < source.size()) parts.emplace_back(memory, size);
  }

  void open(const result_shape& shape) override {
    // All parts have one kind of room.
    const bool in_advance = std::ranges::all_of(source_, [&](const array& part) {
      return is_small(memory_, shape.most_rows, part.width * size_of(part.type()));
    });
    for (std::size_t i = 0; i < parts.size(); ++i)
      parts[i].open({source_[i].type(), source_[i].width, shape.most_rows}, in_advance);
  }

  detail::key_places reserve(std::size_t rows) override {
    detail::key_places places;
    for (std::size_t i = 0; i < parts.size(); ++i)
      places.push_back({parts[i].reserve(rows), source_[i].width * size_of(source_[i].type())});
    return places;
  }
  [[nodiscard]] room_kind room() const override { return parts.front().room(); }
  [[nodiscard]] std::size_t capacity() const override { return parts.front().capacity(); }
  void close(std::size_t rows) override {
    for (result_array& part : parts) part.close(rows);
  }

  std::deque<result_array> parts;

 private:
  const gpu_memory& memory_;
  const arrays& source_;
};

class call_on_gpu final : public call {
 public:
  call_on_gpu(const gpu_memory& memory, fixed_size size, waiting waits)
      : memory_(memory), lender_(memory), size_(size) {
    detail::cuda_call how = lender_;
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    if (waits == waiting::unless_captured) check_cuda(cudaStreamIsCapturing(how.stream, &capture));
    if (size && !memory.is_lent()) throw invalid_argument("size= needs a framework's memory");
    if (size ||
        (memory.is_lent() && (waits == waiting::never || capture != cudaStreamCaptureStatusNone)))
      how.pace = detail::call_pace::enqueues;
    if (size) {
      status_ = memory.allocate(dtype::i64, status_words);
      how.status = reinterpret_cast<async::status*>(writable(*status_));
    }
    site_.emplace(how);
  }

  [[nodiscard]] detail::site& site() override { return *site_; }  // NOLINT(*-optional-access)

  detail::column_sink& output(bool whole) override {
    return columns_.emplace_back(memory_, whole ? std::nullopt : size_);
  }
  detail::key_sink& keys_like(const arrays& source) override {
    return keys_.emplace(memory_, source, size_);
  }

  [[nodiscard]] outcome finish() override {
    site_.reset();
    arrays keys, results;
    if (keys_) {
      for (const result_array& part : keys_->parts) keys.push_back(part.take());
    }
    for (const result_array& sink : columns_) results.push_back(sink.take());
    return {std::move(keys), std::move(results), status_};
  }

 private:
  const gpu_memory& memory_;
  gpu_call lender_;
  fixed_size size_;
  std::optional<array> status_;
  std::optional<result_keys> keys_;
  std::deque<result_array> columns_;
  std::optional<detail::cuda_site> site_;
};

class gpu_place final : public place {
 public:
  explicit gpu_place(gpu_memory lent) : memory_(std::move(lent)) {}

  [[nodiscard]] std::unique_ptr<call> begin(fixed_size size, waiting waits) const override {
    return std::make_unique<call_on_gpu>(memory_, size, waits);
  }

  [[nodiscard]] array joined(const arrays& parts, std::size_t rows) const override {
    const current_device here(memory_.device());
    array all = memory_.allocate(parts.front().type(), rows, parts.front().width);
    std::byte* next = writable(all);
    std::size_t left = all.elements.size_bytes();
    for (const array& part : parts) {
      const std::size_t bytes = std::min(left, part.elements.size_bytes());
      copy_on_device(memory_, next, part.elements.bytes(), bytes);
      next += bytes;
      left -= bytes;
    }
    if (left != 0) check_cuda(cudaMemsetAsync(next, 0, left, memory_.stream()));
    memory_.wait_unless_lent();
    return all;
  }

  void check(const array& status) const override {
    if (status.elements.size_bytes() < sizeof(async::status))
      throw invalid_argument("this is not the status of a call");
    const current_device here(memory_.device());
    async::status copy{};
    check_cuda(cudaMemcpyAsync(&copy, status.elements.bytes(), sizeof copy, cudaMemcpyDeviceToHost,
                               memory_.stream()));
    check_cuda(cudaStreamSynchronize(memory_.stream()));
    async::check(copy);
  }

 private:
  gpu_memory memory_;
};

}  // namespace

std::unique_ptr<place> make_gpu_place(int device, std::uintptr_t stream, nb::object allocate) {
  return std::make_unique<gpu_place>(gpu_memory(device, stream, std::move(allocate)));
}

}  // namespace kvtool::python
