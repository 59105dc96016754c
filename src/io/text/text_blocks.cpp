#include "io/text/text_blocks.hpp"

#include <fmt/format.h>

#include <atomic>

#include "base/parallel.hpp"
#include "io/text/json_records.hpp"

namespace kvtool::io {
namespace {

constexpr std::size_t piece_bytes = std::size_t{1} << 17;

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

text_blocks::text_blocks(input_file file, const text_syntax& syntax, std::size_t header_bytes,
                         std::uint64_t first_line, std::size_t memory_bytes)
    : file_(std::move(file)),
      syntax_(syntax),
      header_bytes_(header_bytes),
      first_line_(first_line),
      // A record is held as text, as a key, as a sorted key and as output.
      longest_record_(std::clamp(memory_bytes / 8, most_header_bytes, most_record_bytes)) {
  rewind();
}

std::optional<std::uint64_t> text_blocks::bytes_left() const {
  const auto unread = file_.bytes_left();
  if (!unread) return std::nullopt;
  return std::min(*unread + carried_.size() - (has_started_ ? 0 : header_bytes_),
                  stop_ - std::min(stop_, offset_));
}

void text_blocks::rewind() {
  file_.rewind();
  has_started_ = ended_ = false;
  line_ = first_line_;
  free_copies();
  offset_ = 0;
}

void text_blocks::rest() {
  file_.rest();
  if (has_ended()) free_copies();
}

void text_blocks::free_copies() {
  for (std::string* text : {&carried_, &last_pieces_.front(), &last_pieces_.back()})
    std::string().swap(*text);
}

text_block text_blocks::tail() const {
  const std::string text = last_pieces_[0] + last_pieces_[1] + std::string(text_padding, '\0');
  const std::size_t size = text.size() - text_padding;
  return {column({dtype::u8, reinterpret_cast<const std::byte*>(text.data()), text.size()}),
          {size},
          std::nullopt,
          offset_ - size};
}

void text_blocks::take_share(share part, bool count_lines) {
  const std::uint64_t total = bytes_left().value();
  stop_ = part.first_of(total);
  if (syntax_.tokens && !count_lines && stop_ > 1) {
    // The byte before the share ends a token, or is part of one that belongs to an earlier share.
    offset_ = stop_ - 1;
    file_.skip(header_bytes_ + offset_);
    has_started_ = true;
    line_.reset();
  }
  for (text_block block; offset_ < stop_;) next(longest_record_ / 4, block);
  stop_ = part.end_of(total);
}

bool text_blocks::next(std::size_t most_bytes, text_block& block) {
  block.ends.clear();
  if (offset_ >= stop_ || has_ended()) return false;
  if (!std::exchange(has_started_, true)) file_.skip(header_bytes_);
  block.first_line = line_;
  const scanned_text scanned =
      read_block(std::min<std::uint64_t>(most_bytes, stop_ - offset_), block);
  cut_at_stop(block);
  carried_ = detail::chars_of(block.bytes).substr(block.size(), scanned.bytes - block.size());
  block.offset = std::exchange(offset_, offset_ + block.size());
  const std::size_t pieces = syntax_.tokens ? 0 : block.ends.size();
  for (std::size_t piece = pieces - std::min<std::size_t>(pieces, 2); piece < pieces; ++piece)
    last_pieces_[0] = std::exchange(last_pieces_[1], block.piece(piece));
  if (line_) {
    *line_ += syntax_.json == json_shape::array ? lines_in(block.text())
                                                : scanned.newlines - lines_in(carried_);
  }
  return !block.ends.empty();
}

text_blocks::scanned_text text_blocks::scan(std::string_view text) const {
  constexpr std::size_t slice_bytes = 2 * piece_bytes;
  std::atomic<std::uint64_t> newlines = 0;
  std::atomic<bool> has_quote = false;
  detail::parallel_for(detail::divide_up(text.size(), slice_bytes), [&](std::size_t index) {
    const std::string_view slice = text.substr(index * slice_bytes, slice_bytes);
    newlines += count_of(syntax_.newline, slice);
    if (syntax_.is_csv() && !has_quote && slice.find('"') != npos) has_quote = true;
  });
  return {text.size(), newlines, has_quote};
}

text_blocks::scanned_text text_blocks::read_block(std::size_t most_bytes, text_block& block) {
  const auto chars_for = [&](std::size_t size) {
    // With room to spare, so that the next block, with its own carried text, will fit too.
    if (block.bytes.size() < size + text_padding)
      block.bytes.resize(size + size / 64 + text_padding);
    return reinterpret_cast<char*>(block.bytes.bytes());
  };
  std::size_t size = carried_.copy(chars_for(carried_.size()), carried_.size());
  for (std::size_t step = most_bytes;;
       step = std::min(size, longest_record_ + 2 * piece_bytes - size)) {
    const std::size_t got =
        file_.read(step, [&](std::size_t more) { return chars_for(size + more) + size; });
    ended_ = got < step || file_.bytes_left() == 0U;
    size += got;
    char* chars = chars_for(size);
    std::fill_n(chars + size, text_padding, '\0');
    const std::string_view text(chars, size);
    // Only one thread can follow quotes, but all can see that there are none.
    const scanned_text scanned = scan(text);
    block.ends = ends_in(text, piece_bytes, scanned.has_quote);
    check_sizes(block, size);
    if (ended_ && syntax_.json == json_shape::array &&
        text.find_first_not_of(white_space, block.size()) == npos && offset_ + size != 0)
      fail(block, {chars + size, "the JSON is damaged or cut short; save it again"});
    if (ended_ && block.size() != size) block.ends.push_back(size);
    if (ended_ || !block.ends.empty()) return scanned;
  }
}

void text_blocks::check_sizes(const text_block& block, std::size_t bytes_read) const {
  const auto check = [&](std::size_t first, std::size_t end) {
    if (end - first <= longest_record_ + piece_bytes) return;
    fail(block,
         {detail::chars_of(block.bytes).data() + first,
          fmt::format(
              "a {} here or just below is longer than the limit of {} MiB; check {}{}",
              syntax_.tokens ? "key" : "row", longest_record_ >> 20,
              syntax_.tokens ? "that this is a text file" : "for a quote that is never closed",
              longest_record_ < most_record_bytes ? ", or give a higher --memory-limit" : "")});
  };
  std::size_t first = 0;
  for (const std::size_t end : block.ends) check(std::exchange(first, end), end);
  check(first, bytes_read);
}

std::vector<std::size_t> text_blocks::ends_in(std::string_view text, std::size_t step,
                                              bool has_quote) const {
  if (syntax_.json == json_shape::array) return json_array_ends(text, step);
  text_syntax syntax = syntax_;
  syntax.has_quotes = syntax.has_quotes && has_quote;
  return record_ends(text, syntax, step);
}

std::uint64_t text_blocks::lines_in(std::string_view text) const {
  return syntax_.json == json_shape::array ? json_array_ends(text, 0).size()
                                           : count_of(syntax_.newline, text);
}

/// Drops the records that start at or after the stop.
void text_blocks::cut_at_stop(text_block& block) const {
  const auto last = std::ranges::lower_bound(block.ends, stop_ - offset_);
  if (last == block.ends.end()) return;
  const std::size_t index = last - block.ends.begin();
  const std::size_t first = index == 0 ? 0 : block.ends[index - 1];
  const auto inner = ends_in(block.piece(index), 0, true);
  const auto end = std::ranges::lower_bound(inner, stop_ - offset_ - first);
  if (end != inner.end()) *last = first + *end;
  block.ends.resize(index + 1);
}

void text_blocks::each_piece(const text_block& block,
                             const std::function<void(std::size_t, std::size_t)>& work) const try {
  detail::parallel_for(block.ends.size(),
                       [&](std::size_t piece) { work(omp_get_thread_num(), piece); });
} catch (const text_problem& problem) {
  fail(block, problem);
}

std::string text_blocks::place_of(const text_block& block, const char* where) const {
  const std::string_view before(detail::chars_of(block.bytes).data(), where);
  if (!block.first_line) return "in a later rank's share";
  return fmt::format("{} {}", syntax_.json == json_shape::array ? "row" : "line",
                     *block.first_line + lines_in(before));
}

void text_blocks::fail(const text_block& block, const text_problem& problem) const {
  file_.fail(place_of(block, problem.where) + ": " + problem.what());
}

}  // namespace kvtool::io
