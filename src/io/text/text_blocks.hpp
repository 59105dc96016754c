// A text file in blocks of whole records, each cut into pieces for threads.
#pragma once

#include <array>
#include <functional>

#include "columns/string_layout.hpp"
#include "io/file/input_file.hpp"
#include "io/text/records.hpp"

namespace kvtool::io {

/// What types are first guessed from. No memory limit of the command is lower, so that all runs
/// decide alike.
inline constexpr std::size_t first_survey_bytes = std::size_t{1} << 16;

struct text_block {
  [[nodiscard]] std::size_t size() const { return ends.empty() ? 0 : ends.back(); }
  [[nodiscard]] std::string_view text() const { return detail::chars_of(bytes).substr(0, size()); }
  [[nodiscard]] std::string_view piece(std::size_t index) const {
    const std::size_t first = index == 0 ? 0 : ends[index - 1];
    return text().substr(first, ends[index] - first);
  }

  /// The text, and at least `text_padding` more.
  column bytes;
  std::vector<std::size_t> ends;
  /// In a JSON array it counts rows. Unset where earlier text was passed over unread.
  std::optional<std::uint64_t> first_line;
  /// Where it starts, in bytes since the first record.
  std::uint64_t offset = 0;
};

class text_blocks {
 public:
  /// The records begin `header_bytes` into the file, and on line `first_line`.
  text_blocks(input_file file, const text_syntax& syntax, std::size_t header_bytes,
              std::uint64_t first_line, std::size_t memory_bytes);

  [[nodiscard]] const std::string& name() const { return file_.name(); }
  [[nodiscard]] std::optional<std::uint64_t> bytes_left() const;
  /// Whether the last block has been given.
  [[nodiscard]] bool has_ended() const { return ended_ && carried_.empty(); }

  /// Refills `block` with about `most_bytes`, and at least one record. Returns false at the end.
  bool next(std::size_t most_bytes, text_block& block);
  /// Goes back to the first record.
  void rewind();
  /// Whether all the blocks so far can be given again.
  [[nodiscard]] bool is_kept() const { return file_.is_kept(); }
  /// The last two pieces that were given, unless they are words or lines, and then padding.
  [[nodiscard]] text_block tail() const;
  /// Lets go of the file, and at its end of the tail.
  void rest();
  /// Keeps only the records that start in this part of the bytes. `bytes_left` must be set.
  /// Without `count_lines`, words and lines before it are not read at all.
  void take_share(share part, bool count_lines);

  /// Calls `work(worker, piece)` for each piece, on several threads. The first text_problem becomes
  /// a format_error.
  void each_piece(const text_block& block,
                  const std::function<void(std::size_t, std::size_t)>& work) const;

  /// Such as "line 7".
  [[nodiscard]] std::string place_of(const text_block& block, const char* where) const;
  /// Throws format_error, naming the file and the line.
  [[noreturn]] void fail(const text_block& block, const text_problem& problem) const;

 private:
  struct scanned_text {
    std::size_t bytes;
    std::uint64_t newlines;
    bool has_quote;
  };

  [[nodiscard]] scanned_text scan(std::string_view text) const;
  /// Describes the bytes that were read, of which the last may be part of a record.
  scanned_text read_block(std::size_t most_bytes, text_block& block);
  void check_sizes(const text_block& block, std::size_t bytes_read) const;
  [[nodiscard]] std::vector<std::size_t> ends_in(std::string_view text, std::size_t step,
                                                 bool has_quote) const;
  [[nodiscard]] std::uint64_t lines_in(std::string_view text) const;
  void free_copies();
  void cut_at_stop(text_block& block) const;

  input_file file_;
  text_syntax syntax_;
  std::size_t header_bytes_;
  std::uint64_t first_line_;
  std::size_t longest_record_;
  bool has_started_ = false;
  bool ended_ = false;
  /// Text that has been read and belongs to the next block.
  std::string carried_;
  std::array<std::string, 2> last_pieces_;
  std::optional<std::uint64_t> line_;
  /// Bytes since the first record, and where records that start there are no longer wanted.
  std::uint64_t offset_ = 0;
  std::uint64_t stop_ = ~std::uint64_t{0};
};

}  // namespace kvtool::io
