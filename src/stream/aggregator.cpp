#include "stream/aggregator.hpp"

#include <bit>
#include <numeric>

#include "base/sampling.hpp"
#include "columns/token_scanner.hpp"
#include "stream/key_search.hpp"

namespace kvtool::detail::stream {
namespace {

/// Two items, a start, a count and an offset, for a token that is like no other.
constexpr std::size_t bytes_per_token = 58;

/// The start of `text` that can be counted within `bytes`. It ends where a token does.
std::string_view leading_text(std::string_view text, const token_options& options,
                              std::size_t bytes) {
  constexpr std::size_t block_bytes = token_scanner::block_bytes;
  const std::size_t per_block = block_bytes * (options.fold_case ? 2 : 1);
  const token_scanner scanner{{text.data(), text.size()}, options};
  if (scanner.blocks() * (per_block + block_bytes * bytes_per_token) <= bytes) return text;
  // Some thousands of blocks are looked at, at irregular places.
  const std::size_t stride = scanner.blocks() / 16384 + 1;
  const std::size_t samples = scanner.blocks() / stride;
  std::size_t sample = 0;
  for (std::size_t used = 0; sample < samples && used <= bytes; ++sample)
    used +=
        stride *
        (per_block +
         bytes_per_token *
             std::popcount(scanner.edges(sample_row(sample, samples, scanner.blocks())).starts));
  std::size_t end = sample == samples ? text.size() : sample * stride * block_bytes;
  while (end < text.size() && !ends_token(text[end - 1], options.kind)) ++end;
  return text.substr(0, end);
}

column sample_of(const stored_column& keys) {
  column sample(keys.type, std::min<std::uint64_t>(keys.rows, 64));
  const std::size_t width = size_of(keys.type);
  for (std::size_t i = 0; i < sample.size(); ++i)
    keys.read(sample_row(i, sample.size(), keys.rows) * width, {sample.bytes() + i * width, width});
  return sample;
}

}  // namespace

aggregator::aggregator(const fold_rule& rule, dtype key_type, const budget& room, execution how,
                       std::uint64_t total_bytes)
    : runs(rule, key_type, room, how.report),
      how_(how),
      is_undecided_(room.affordable(how.where) == backend::automatic),
      total_bytes_(total_bytes),
      work_bytes_(room.work_bytes_on(how.where)) {
  if (how.where == backend::automatic) how_.where = backend::cpu;
}

void aggregator::consider(work_estimate work) {
  seen_bytes_ += work.bytes;
  if (!is_undecided_ || work.bytes == 0) return;
  // An input of unknown length is taken to go on for as long again.
  const double batches =
      static_cast<double>(std::max(total_bytes_, seen_bytes_)) / static_cast<double>(work.bytes);
  if (!gpu_finishes_first(work, batches) || !find_gpu()) return;
  is_undecided_ = false;
  how_.where = backend::cuda;
  work_bytes_ = runs.room().work_bytes_on(backend::cuda);
}

void aggregator::add(const batch_view& rows, input_order order, std::uint64_t position) {
  const fold_rule& rule = runs.rule();
  consider(table_work({rows.front(), rows.size() == 1 ? column_view() : rows[1]}, order));
  in_pieces(rows, rule.width() * sizeof(count_type), work_bytes_,
            [&](const batch_view& piece, std::size_t first) {
              runs.make_room();
              runs.add(rule.collapse(piece, position + first, order, how_));
            });
}

std::uint64_t aggregator::add_text(std::string_view text, const token_options& options) {
  consider(text_work(text, options));
  std::uint64_t tokens = 0;
  while (!text.empty()) {
    const std::string_view piece = leading_text(text, options, work_bytes_);
    runs.make_room();
    column_table counted = host::count_tokens(piece, options, how_);
    const std::span counts(counted.values.as<count_type>(), counted.values.size());
    tokens += std::reduce(counts.begin(), counts.end());
    runs.add(partial_of(std::move(counted)));
    text.remove_prefix(piece.size());
  }
  return tokens;
}

void aggregator::add_stored(const stored_column& keys,
                            const std::function<void(std::size_t)>& advance) {
  const std::size_t width = size_of(keys.type);
  consider({.rows_to_order = rows_to_order(sample_of(keys), keys.rows),
            .bytes = keys.rows * width,
            .is_unread = true});
  const std::size_t rows_at_once =
      std::min(runs.room().batch_bytes() / width, work_bytes_ / (2 * width + sizeof(count_type)));
  std::uint64_t left = keys.rows;
  runs.make_room();
  choose_site(how_, {})->count_stored(keys, std::max<std::size_t>(rows_at_once, 1),
                                      [&](column_table counted, std::size_t rows) {
                                        runs.add(partial_of(std::move(counted)));
                                        left -= rows;
                                        if (left != 0) runs.make_room();
                                        advance(rows);
                                      });
}

}  // namespace kvtool::detail::stream
