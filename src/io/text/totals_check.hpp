// Refuses a text that has a row of totals, or finds that row so that it can be left out.
//
// A first or last row is suspect if it is labelled as a total, and a last one if its key is empty.
// It is the total if its number is the sum of two or more others.
#pragma once

#include "io/source.hpp"
#include "io/text/text_blocks.hpp"
#include "io/text/text_columns.hpp"

namespace kvtool::io {

class totals_check {
 public:
  /// Tests the first row, and if totals are skipped the last. `blocks` is then at its start again.
  totals_check(text_blocks& blocks, const text_columns& table, totals_row rule,
               std::size_t block_bytes);

  /// Call when all blocks have been parsed. It may read them again, and leaves `blocks` anywhere.
  void at_end();
  /// Where the rows of `block` start that are to be left out.
  [[nodiscard]] std::vector<const char*> skipped_in(const text_block& block) const;

 private:
  /// If `block` has a suspect, this reads the whole text.
  void test(const text_block& block, bool is_last);

  text_blocks& blocks_;
  const text_columns& table_;
  totals_row rule_;
  std::size_t block_bytes_;
  /// In bytes since the first record.
  std::vector<std::uint64_t> skipped_;
};

}  // namespace kvtool::io
