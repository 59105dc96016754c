#include "io/text/totals_check.hpp"

#include <fmt/format.h>

namespace kvtool::io {

totals_check::totals_check(text_blocks& blocks, const text_columns& table, totals_row rule,
                           std::size_t block_bytes)
    : blocks_(blocks), table_(table), rule_(rule), block_bytes_(block_bytes) {
  if (rule == totals_row::keep) return;
  text_block block;
  if (blocks_.next(first_survey_bytes, block)) test(block, total_suspect::place::first);
  if (rule == totals_row::skip) {
    while (blocks_.next(block_bytes_, block)) {
    }
    test(blocks_.tail(), total_suspect::place::last);
  }
  blocks_.rewind();
}

void totals_check::at_end() {
  if (rule_ == totals_row::refuse) test(blocks_.tail(), total_suspect::place::last);
}

std::vector<const char*> totals_check::skipped_in(const text_block& block) const {
  std::vector<const char*> starts;
  for (const std::uint64_t offset : skipped_) {
    if (offset - block.offset < block.size())
      starts.push_back(&block.text()[offset - block.offset]);
  }
  return starts;
}

void totals_check::test(const text_block& block, total_suspect::place where) {
  std::optional<total_suspect> suspect;
  try {
    suspect = total_suspect::find(block.text(), table_, where);
  } catch (const text_problem& problem) {
    blocks_.fail(block, problem);
  }
  if (!suspect) return;
  const bool is_kept = blocks_.is_kept();
  blocks_.rewind();
  for (text_block rows; blocks_.next(is_kept ? block_bytes_ : first_survey_bytes, rows);) {
    std::vector<total_suspect::sums> parts(rows.ends.size());
    blocks_.each_piece(rows, [&](std::size_t /*worker*/, std::size_t piece) {
      parts[piece] = suspect->sums_of(rows.piece(piece));
    });
    for (const total_suspect::sums& part : parts) suspect->add(part);
    if (!is_kept) break;
  }
  if (is_kept ? !suspect->is_total() : !suspect->may_be_total()) return;
  if (rule_ == totals_row::skip)
    return skipped_.push_back(block.offset + (suspect->start() - block.text().data()));
  throw format_error(
      fmt::format("{}: the {} row {} the total of the others; give --totals skip to leave it out, "
                  "or --totals keep",
                  blocks_.name(), where == total_suspect::place::first ? "first" : "last",
                  is_kept ? "is" : "may be"));
}

}  // namespace kvtool::io
