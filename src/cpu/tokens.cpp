// Splitting text into words or lines, which are counted where they lie.
#include <kvtool/error.hpp>

#include <bit>

#include "columns/token_scanner.hpp"
#include "cpu/operations.hpp"
#include "cpu/string_sort.hpp"
#include "cpu/strings.hpp"

namespace kvtool::detail::cpu {
namespace {

/// A text, and an item for each of its tokens. A payload is the token's start and size, so that
/// reaching its bytes takes one cache miss and not two.
class token_list {
 public:
  token_list(const context& ctx, std::string_view text, const token_options& options)
      : text_{text.data(), text.size()}, start_bits_(std::bit_width(text.size() | 1U)) {
    ctx.note("tokenize");
    if (options.fold_case) fold_case();
    const token_scanner scanner{text_, options};
    const team workers(ctx, text.size() / sizeof(std::uint64_t));
    auto firsts = workers.collect(scanner.blocks(), [&](share part) {
      std::size_t tokens = 0;
      for (std::size_t block = part.first; block < part.last; ++block)
        tokens += std::popcount(scanner.edges(block).starts);
      return tokens;
    });
    to_offsets(firsts);
    items = buffer<coded_pair>(firsts.back());
    workers.split(scanner.blocks(), [&](share part) {
      list(scanner, part.first,
           {items.data() + firsts[part.worker], items.data() + firsts[part.worker + 1]});
    });
  }

  [[nodiscard]] char_buffer text() const { return text_; }

  [[nodiscard]] auto span_of() const {
    return [bits = start_bits_](std::uint64_t payload) {
      return string_span{payload & ((std::uint64_t{1} << bits) - 1), payload >> bits};
    };
  }

  [[nodiscard]] std::string_view string_of(std::uint64_t payload) const {
    const string_span span = span_of()(payload);
    return {text_.chars + span.start, span.size};
  }

  buffer<coded_pair> items;

 private:
  void fold_case() {
    folded_ = buffer<std::uint64_t>(divide_up(text_.size, 8));
    parallel_rows(folded_.size(),
                  [&](std::size_t i) { folded_[i] = folded_case(text_.word_at(8 * i)); });
    text_.chars = reinterpret_cast<const char*>(folded_.data());
  }

  /// Fills `out` with the tokens that start in `block` or later. A start waits in its item's code
  /// until its end is found.
  void list(const token_scanner& scanner, std::size_t block, std::span<coded_pair> out) const {
    bool in_earlier_token = !out.empty() && scanner.edges(block).continues;
    for (std::size_t started = 0, ended = 0; ended < out.size(); ++block) {
      token_edges edges = scanner.edges(block);
      if (in_earlier_token && edges.ends != 0) {
        edges.ends &= edges.ends - 1;
        in_earlier_token = false;
      }
      const std::uint64_t first = block * token_scanner::block_bytes;
      for (; edges.starts != 0 && started < out.size(); edges.starts &= edges.starts - 1)
        out[started++].code = first + trailing_zeros(edges.starts);
      for (; edges.ends != 0 && ended < out.size(); edges.ends &= edges.ends - 1, ++ended) {
        const string_span token =
            scanner.token(out[ended].code, first + trailing_zeros(edges.ends));
        if (token.size >> (64 - start_bits_) != 0)
          throw invalid_argument(
              "a token is too long for a text of this size; give the text in parts of under 4 GiB");
        out[ended].payload = token.size << start_bits_ | token.start;
      }
    }
  }

  char_buffer text_;
  int start_bits_;
  buffer<std::uint64_t> folded_;
};

}  // namespace

column tokenize(const context& ctx, std::string_view text, const token_options& options) {
  const token_list tokens(ctx, text, options);
  return collect_strings(tokens.items.size(),
                         [&](std::size_t i) { return tokens.string_of(tokens.items[i].payload); });
}

column_table count_tokens(const context& ctx, std::string_view text, const token_options& options) {
  token_list tokens(ctx, text, options);
  string_sorter(ctx, tokens.text(), tokens.span_of()).sort(tokens.items);
  return count_groups(ctx, tokens.items,
                      [&](std::uint64_t payload) { return tokens.string_of(payload); });
}

}  // namespace kvtool::detail::cpu
