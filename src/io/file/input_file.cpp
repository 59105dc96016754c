#include "io/file/input_file.hpp"

#include <kvtool/error.hpp>

#include <algorithm>

namespace kvtool::io {
namespace {

constexpr std::size_t decoded_step_bytes = std::size_t{1} << 16;
constexpr std::size_t first_pipe_bytes = std::size_t{1} << 20;

}  // namespace

input_file::input_file(std::shared_ptr<stored_bytes> stored) : stored_(std::move(stored)) {
  (void)peek(1);  // A directory, for one, opens but cannot be read.
}

std::optional<std::uint64_t> input_file::bytes_left() const {
  const auto stored = coded_ ? std::nullopt : stored_->bytes_left();
  return stored ? std::optional(*stored + ahead_.size()) : std::nullopt;
}

void input_file::decode(std::function<coder()> make) {
  coded_ = std::make_unique<input_file>(std::move(*this));
  stored_ = coded_->stored_;
  ahead_.clear();
  decoder_ = nullptr;
  make_decoder_ = std::move(make);
}

bool input_file::decode_more() try {
  if (!decoder_) decoder_ = make_decoder_();
  const std::size_t held = ahead_.size();
  ahead_.resize(held + decoded_step_bytes);
  std::span out = std::span(ahead_).subspan(held);
  for (std::size_t used = 1; used != 0 && out.size() == decoded_step_bytes; coded_->skip(used)) {
    std::string_view in = coded_->peek(decoded_step_bytes);
    used = in.size();
    decoder_(in, out, used < decoded_step_bytes);
    used -= in.size();
  }
  ahead_.resize(ahead_.size() - out.size());
  return ahead_.size() != held;
} catch (const decoding_problem& problem) {
  fail(problem.what());
}

std::string_view input_file::peek(std::size_t size) {
  while (coded_ && ahead_.size() < size && decode_more()) {
  }
  if (const std::size_t held = ahead_.size(); !coded_ && held < size) {
    ahead_.resize(size);
    ahead_.resize(held + stored_->read(std::span(ahead_).subspan(held)));
  }
  return std::string_view(ahead_).substr(0, size);
}

std::size_t input_file::read(std::span<char> bytes) {
  std::size_t got = 0;
  do {
    const std::size_t held = ahead_.copy(bytes.data() + got, bytes.size() - got);
    ahead_.erase(0, held);
    got += held;
  } while (coded_ && got < bytes.size() && decode_more());
  if (!coded_) got += stored_->read(bytes.subspan(got));
  position_ += got;
  return got;
}

std::size_t input_file::read(std::size_t size, const std::function<char*(std::size_t)>& grow) {
  std::size_t got = 0;
  for (std::size_t room = bytes_left() ? *bytes_left() + 1 : first_pipe_bytes;; room *= 2) {
    const std::size_t wanted = std::min(size, room);
    got += read({grow(wanted) + got, wanted - got});
    if (got < room) return got;
  }
}

std::string input_file::take(std::size_t size) {
  std::string bytes;
  bytes.resize(read(size, [&](std::size_t room) { return bytes.resize(room), bytes.data(); }));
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
  decoder_ = nullptr;
  coded_ ? coded_->rewind() : stored_->rewind();
}

void input_file::fail(const std::string& problem) const {
  throw format_error(name() + ": " + problem);
}

}  // namespace kvtool::io
