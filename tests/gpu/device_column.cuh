// Device memory for tests that call the compiled interfaces, with guard bytes after it.
#pragma once

#include <cuda_runtime.h>
#include <kvtool/async.hpp>
#include <kvtool/detail/bridge/operations.hpp>

#include "support/columns.hpp"

namespace kvtool::test {

class device_column final : public detail::column_sink {
 public:
  device_column(dtype type, std::size_t size) : type_(type) { resize(size); }
  explicit device_column(column_view host) : device_column(host.type(), host.size()) {
    write(host);
  }
  /// A sink, which is asked for rows of `width` elements.
  device_column(dtype type, detail::room_kind kind, std::size_t width = 1)
      : type_(type), kind_(kind), width_(width) {}
  device_column(const device_column&) = delete;
  device_column& operator=(const device_column&) = delete;
  ~device_column() { release(); }

  [[nodiscard]] column_view view() const { return {type_, bytes_, size_}; }
  [[nodiscard]] async::output output() const { return {type_, bytes_, size_}; }
  [[nodiscard]] std::byte* bytes() const { return bytes_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Replaces the leading elements.
  void write(column_view host) const {
    EXPECT_EQ(cudaMemcpy(bytes_, host.bytes(), host.size_bytes(), cudaMemcpyDefault), cudaSuccess);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  }

  [[nodiscard]] column read(std::size_t size) const {
    column host(type_, std::min(size, size_));
    EXPECT_EQ(cudaMemcpy(host.bytes(), bytes_, host.size_bytes(), cudaMemcpyDefault), cudaSuccess);
    return host;
  }

  std::byte* reserve(std::size_t most_rows) override {
    EXPECT_TRUE(kind_ != detail::room_kind::exact || bytes_ == nullptr) << "asked twice";
    if (kind_ != detail::room_kind::given) resize(most_rows * width_);
    return bytes_;
  }
  [[nodiscard]] detail::room_kind room() const override { return kind_; }

 private:
  static constexpr std::size_t guard_bytes = 64;
  static constexpr int filler = 0x5A;

  void resize(std::size_t size) {
    release();
    size_ = size;
    EXPECT_EQ(cudaMalloc(&bytes_, view().size_bytes() + guard_bytes), cudaSuccess);
    EXPECT_EQ(cudaMemset(bytes_, filler, view().size_bytes() + guard_bytes), cudaSuccess);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  }

  void release() {
    if (bytes_ == nullptr) return;
    std::array<u8, guard_bytes> guard{};
    EXPECT_EQ(
        cudaMemcpy(guard.data(), bytes_ + view().size_bytes(), guard_bytes, cudaMemcpyDefault),
        cudaSuccess);
    EXPECT_THAT(guard, testing::Each(filler)) << "written past the end";
    EXPECT_EQ(cudaFree(bytes_), cudaSuccess);
  }

  dtype type_;
  detail::room_kind kind_ = detail::room_kind::given;
  std::size_t width_ = 1;
  std::byte* bytes_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace kvtool::test
