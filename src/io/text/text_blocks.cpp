#include "io/text/text_blocks.hpp"

#include <fmt/format.h>

#include <atomic>

#include "base/parallel.hpp"

namespace kvtool::io {
namespace {

constexpr std::size_t piece_bytes = std::size_t{1} << 18;

/// Counting in bytes lets the compiler compare a vector of them at a time.
std::uint64_t count_of(char wanted, std::string_view text) {
  constexpr std::size_t stretch = 192;
  std::uint64_t total = 0;
  for (std::size_t first = 0; first < text.size(); first += stretch) {
    std::uint8_t found = 0;
    for (const char c : text.substr(first, stretch)) found += c == wanted ? 1 : 0;
    total += found;
  }
  return total;
}

}  // namespace

text_blocks::text_blocks(text_stream stream, const text_syntax& syntax, std::size_t header_bytes)
    : stream_(std::move(stream)), syntax_(syntax), header_bytes_(header_bytes) {
  rewind(input_file::again::yes);
}

std::optional<std::uint64_t> text_blocks::bytes_left() const {
  const auto unread = stream_.bytes_left();
  if (!unread) return std::nullopt;
  return std::min(*unread + carried_.size(), stop_ - std::min(stop_, offset_));
}

void text_blocks::rewind(input_file::again more) {
  stream_.rewind(more);
  std::string header(header_bytes_, '\0');
  (void)stream_.read(header);
  line_ = 1 + count_of(syntax_.newline, header);
  carried_.clear();
  offset_ = 0;
}

void text_blocks::take_share(share part, bool count_lines) {
  const std::uint64_t total = bytes_left().value();
  stop_ = part.first_of(total);
  if (syntax_.tokens && !count_lines && stop_ > 1) {
    // The byte before the share ends a token, or is part of one that belongs to an earlier share.
    offset_ = stop_ - 1;
    stream_.skip(offset_);
    line_.reset();
  }
  while (offset_ < stop_) (void)next(64 * piece_bytes);
  stop_ = part.end_of(total);
}

text_block text_blocks::next(std::size_t most_bytes) {
  if (offset_ >= stop_) return {};
  text_block block = read_block(std::min<std::uint64_t>(most_bytes, stop_ - offset_));
  cut_at_stop(block);
  const std::size_t size = block.ends.empty() ? 0 : block.ends.back();
  carried_ = block.text().substr(size);
  block.bytes.resize(size);
  offset_ += size;
  std::atomic<std::uint64_t> lines = 0;
  detail::parallel_for(block.ends.size(), [&](std::size_t piece) {
    lines += count_of(syntax_.newline, block.piece(piece));
  });
  if (line_) *line_ += lines;
  return block;
}

text_block text_blocks::read_block(std::size_t most_bytes) {
  text_block block{
      column(column_view(dtype::u8, std::as_bytes(std::span(carried_)).data(), carried_.size())),
      {},
      line_};
  const auto check_size = [&](std::size_t first, std::size_t end) {
    if (end - first <= most_record_bytes + piece_bytes) return;
    fail(block, {block.text().data() + first,
                 fmt::format("a {} here or just below is longer than the limit of {} MiB; check {}",
                             syntax_.tokens ? "key" : "row", most_record_bytes >> 20,
                             syntax_.tokens ? "that this is a text file"
                                            : "for a quote that is never closed")});
  };
  const auto unread = stream_.bytes_left();
  for (std::size_t step = std::min(most_bytes, unread ? *unread + 1 : input_file::first_pipe_bytes);
       ;) {
    const std::size_t held = block.bytes.size();
    block.bytes.resize(held + step);
    const std::size_t got =
        stream_.read({reinterpret_cast<char*>(block.bytes.bytes()) + held, step});
    const bool ended = got < step;
    block.bytes.resize(held + got);
    const std::size_t size = block.bytes.size();
    if (!ended && size < most_bytes) {
      step = std::min(size, most_bytes - size);
      continue;
    }
    block.ends = record_ends(block.text(), syntax_, piece_bytes);
    std::size_t first = 0;
    for (const std::size_t end : block.ends) check_size(std::exchange(first, end), end);
    check_size(first, size);
    if (ended && first != size) block.ends.push_back(size);
    if (ended || !block.ends.empty()) return block;
    step = size;
  }
}

/// Drops the records that start at or after the stop.
void text_blocks::cut_at_stop(text_block& block) const {
  const auto last = std::ranges::lower_bound(block.ends, stop_ - offset_);
  if (last == block.ends.end()) return;
  const std::size_t index = last - block.ends.begin();
  const std::size_t first = index == 0 ? 0 : block.ends[index - 1];
  const auto inner = record_ends(block.piece(index), syntax_, 0);
  const auto end = std::ranges::lower_bound(inner, stop_ - offset_ - first);
  if (end != inner.end()) *last = first + *end;
  block.ends.resize(index + 1);
}

void text_blocks::fail(const text_block& block, const text_problem& problem) const {
  if (!block.first_line) file().fail(problem.what());
  const std::string_view before(block.text().data(), problem.where);
  file().fail(fmt::format("{} {}: {}", syntax_.from_json ? "row" : "line",
                          *block.first_line + count_of(syntax_.newline, before), problem.what()));
}

}  // namespace kvtool::io
