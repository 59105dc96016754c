// The caller's memory in a call that never waits: its workspace and its outputs.
#pragma once

#include <kvtool/async.hpp>
#include <kvtool/detail/bridge/operations.hpp>

#include <algorithm>
#include <span>
#include <string>

#include "columns/key_maps.hpp"

namespace kvtool::detail {

/// Hands out a workspace from its start, and reuses what is freed at the end of the part in use.
class workspace final : public scratch_resource {
 public:
  /// Without memory, addresses are made up for a call that only measures.
  explicit workspace(std::byte* bytes = nullptr, std::size_t size = SIZE_MAX)
      : base_(bytes != nullptr ? reinterpret_cast<std::uintptr_t>(bytes) : 1), size_(size) {}

  std::byte* allocate(std::size_t bytes) override {
    // It suits any access. The made-up first address wastes the most room.
    constexpr std::size_t alignment = 256;
    const std::uintptr_t start =
        divide_up(blocks_.empty() ? base_ : blocks_.back().end, alignment) * alignment;
    peak_ = std::max(peak_, start - base_ + bytes);
    if (peak_ > size_)
      throw invalid_argument(
          "the workspace is too small; kvtool::async::workspace_bytes gives a size");
    blocks_.push_back({start, start + bytes});
    return reinterpret_cast<std::byte*>(start);  // NOLINT(performance-no-int-to-ptr)
  }

  void deallocate(std::byte* first, std::size_t /*bytes*/) noexcept override {
    std::erase_if(
        blocks_, [&](block used) { return used.start == reinterpret_cast<std::uintptr_t>(first); });
  }

  /// The most that has been in use.
  [[nodiscard]] std::size_t peak_bytes() const { return peak_; }

 private:
  struct block {
    std::uintptr_t start;
    std::uintptr_t end;
  };

  std::uintptr_t base_;
  std::size_t size_;
  std::size_t peak_ = 0;
  std::vector<block> blocks_;
};

inline void require_output(const async::output& out, dtype type, const char* name) {
  if (out.type == type && (out.bytes != nullptr || out.capacity == 0)) return;
  throw invalid_argument(std::string(name) + " must be device memory for elements of type " +
                         std::string(name_of(type)));
}

/// One of the caller's outputs, of which `rows` rows may be written.
class fixed_column final : public column_sink {
 public:
  /// With `also`, it may have that type in place of the result's own.
  fixed_column(const async::output& out, std::size_t rows, const char* name,
               std::optional<dtype> also = std::nullopt)
      : out_(out), rows_(rows), name_(name), also_(also) {}

  void open(const result_shape& shape) override {
    require_output(out_, out_.type == also_ ? out_.type : shape.type, name_);
  }
  std::byte* reserve(std::size_t /*most_rows*/) override { return out_.bytes; }
  [[nodiscard]] room_kind room() const override { return room_kind::given; }
  [[nodiscard]] std::size_t capacity() const override { return rows_; }

  /// For an output that may be left out.
  [[nodiscard]] column_sink* if_given() { return out_.bytes != nullptr ? this : nullptr; }
  [[nodiscard]] index_sink indexes() { return {if_given(), out_.type}; }

 private:
  async::output out_;
  std::size_t rows_;
  const char* name_;
  std::optional<dtype> also_;
};

class fixed_keys final : public key_sink {
 public:
  fixed_keys(const async::output& out, dtype type, std::size_t rows) : out_(out), rows_(rows) {
    require_output(out, type, "the distinct keys");
  }

  key_places reserve(std::size_t /*most_rows*/) override {
    return {{out_.bytes, size_of(out_.type)}};
  }
  [[nodiscard]] room_kind room() const override { return room_kind::given; }
  [[nodiscard]] std::size_t capacity() const override { return rows_; }

 private:
  async::output out_;
  std::size_t rows_;
};

}  // namespace kvtool::detail
