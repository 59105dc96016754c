// A text file in blocks of whole records, each cut into pieces for threads.
#pragma once

#include "columns/string_layout.hpp"
#include "io/file/text_stream.hpp"
#include "io/text/records.hpp"

namespace kvtool::io {

struct text_block {
  [[nodiscard]] std::string_view text() const { return detail::chars_of(bytes); }
  [[nodiscard]] std::string_view piece(std::size_t index) const {
    const std::size_t first = index == 0 ? 0 : ends[index - 1];
    return text().substr(first, ends[index] - first);
  }

  column bytes;
  std::vector<std::size_t> ends;
  /// Unset where earlier text was passed over unread.
  std::optional<std::uint64_t> first_line;
};

class text_blocks {
 public:
  /// The records begin `header_bytes` into the stream.
  text_blocks(text_stream stream, const text_syntax& syntax, std::size_t header_bytes);

  [[nodiscard]] const input_file& file() const { return stream_.file(); }
  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const;

  /// About `most_bytes`, and at least one record. Empty at the end.
  text_block next(std::size_t most_bytes);
  /// Goes back to the first record.
  void rewind(input_file::again more);
  /// Keeps only the records that start in this part of the bytes. `bytes_left` must be set.
  /// Without `count_lines`, words and lines before it are not read at all.
  void take_share(share part, bool count_lines);

  /// Throws format_error, naming the file and the line.
  [[noreturn]] void fail(const text_block& block, const text_problem& problem) const;

 private:
  text_block read_block(std::size_t most_bytes);
  void cut_at_stop(text_block& block) const;

  text_stream stream_;
  text_syntax syntax_;
  std::size_t header_bytes_;
  /// Text that has been read and belongs to the next block.
  std::string carried_;
  std::optional<std::uint64_t> line_;
  /// Bytes since the first record, and where records that start there are no longer wanted.
  std::uint64_t offset_ = 0;
  std::uint64_t stop_ = ~std::uint64_t{0};
};

}  // namespace kvtool::io
