#include "io/file/input_file.hpp"

#include <kvtool/error.hpp>

#include <algorithm>

namespace kvtool::io {
namespace {

constexpr std::size_t decoded_step_bytes = std::size_t{1} << 16;

}  // namespace

input_file::input_file(std::shared_ptr<stored_bytes> stored) : stored_(std::move(stored)) {
  (void)peek(1);  // A directory, for one, opens but cannot be read.
}

std::optional<std::uint64_t> input_file::bytes_left() const {
  const auto stored = layers_.empty() ? stored_->bytes_left() : std::nullopt;
  return stored ? std::optional(*stored + ahead_.size()) : std::nullopt;
}

void input_file::decode(decoder_maker make) {
  layers_.push_back({.make = std::move(make), .in = std::exchange(ahead_, {})});
}

std::size_t input_file::pull(std::size_t depth, std::span<char> bytes) {
  if (depth == 0) return stored_->read(bytes);
  layer& top = layers_[depth - 1];
  std::size_t got = 0;
  while (got < bytes.size() && (top.out_used < top.out.size() || refill(depth - 1))) {
    const std::size_t step = top.out.copy(&bytes[got], bytes.size() - got, top.out_used);
    top.out_used += step;
    got += step;
  }
  return got;
}

bool input_file::refill(std::size_t index) try {
  layer& own = layers_[index];
  if (!own.active) own.active = own.make();
  own.out.resize(decoded_step_bytes);
  own.out_used = 0;
  std::span<char> out = own.out;
  while (out.size() == decoded_step_bytes) {
    std::string_view in = std::string_view(own.in).substr(own.in_used);
    own.active->step(in, out);
    const std::size_t used = own.in.size() - in.size();
    if (std::exchange(own.in_used, used) != used || out.size() != decoded_step_bytes) continue;
    if (own.has_all_input) {
      own.active->end(in, out);
      break;
    }
    own.in.erase(0, std::exchange(own.in_used, 0));
    const std::size_t held = own.in.size();
    own.in.resize(held + decoded_step_bytes);
    own.in.resize(held + pull(index, std::span(own.in).subspan(held)));
    own.has_all_input = own.in.size() < held + decoded_step_bytes;
  }
  own.out.resize(decoded_step_bytes - out.size());
  return !own.out.empty();
} catch (const decoding_problem& problem) {
  fail(problem.what());
}

std::string_view input_file::peek(std::size_t size) {
  if (const std::size_t held = ahead_.size(); held < size) {
    ahead_.resize(size);
    ahead_.resize(held + pull(layers_.size(), std::span(ahead_).subspan(held)));
  }
  return std::string_view(ahead_).substr(0, size);
}

std::size_t input_file::read(std::span<char> bytes) {
  const std::size_t held = ahead_.copy(bytes.data(), bytes.size());
  ahead_.erase(0, held);
  const std::size_t got = held + pull(layers_.size(), bytes.subspan(held));
  position_ += got;
  return got;
}

std::string input_file::take(std::size_t size) {
  std::string bytes;
  // Where the length is unknown, memory grows as bytes really arrive.
  for (std::size_t room = bytes_left() ? *bytes_left() + 1 : decoded_step_bytes;; room *= 4) {
    const std::size_t held = bytes.size();
    bytes.resize(std::min(size, room));
    bytes.resize(held + read(std::span(bytes).subspan(held)));
    if (bytes.size() < room) break;
  }
  return bytes;
}

void input_file::skip(std::uint64_t bytes) {
  if (const auto left = bytes_left()) {
    bytes = std::min(bytes, *left);
    const std::size_t held = std::min<std::uint64_t>(bytes, ahead_.size());
    ahead_.erase(0, held);
    stored_->skip(bytes - held);
    position_ += bytes;
    return;
  }
  for (std::size_t got = 1; bytes != 0 && got != 0; bytes -= got)
    got = take(std::min<std::uint64_t>(bytes, decoded_step_bytes)).size();
}

detail::byte_source input_file::random_access() {
  return [&file = stored_->opened(), first = stored_->offset() - ahead_.size()](
             std::uint64_t offset, std::span<std::byte> bytes) {
    file.read_at(first + offset, bytes);
  };
}

void input_file::rewind() {
  std::string().swap(ahead_);
  position_ = 0;
  stored_->rewind();
  std::vector<layer> fresh;
  fresh.reserve(layers_.size());
  for (layer& each : layers_) fresh.push_back({std::move(each.make)});
  layers_ = std::move(fresh);
}

void input_file::fail(const std::string& problem) const {
  throw format_error(name() + ": " + problem);
}

}  // namespace kvtool::io
