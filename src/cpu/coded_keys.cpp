#include "cpu/coded_keys.hpp"

#include <bit>

#include "columns/dense_rows.hpp"
#include "columns/select_rows.hpp"
#include "cpu/codes.hpp"
#include "cpu/operations.hpp"

namespace kvtool::detail::cpu {
namespace {

column column_of(value_rows matrix, std::size_t index) {
  column one(matrix.elements.type(), matrix.rows());
  with_bits(one.type(), [&]<class Bits>(Bits) {
    parallel_rows(
        one.size(),
        [index, width = matrix.width, in = typed<Bits>(matrix.elements.bytes()),
         out = typed<Bits>(one.bytes())](std::size_t row) { out[row] = in[row * width + index]; });
  });
  return one;
}

/// Appends `count` bits of each key's distance from `low`, from bit `shift` up, to `packed`.
void append_bits(column_view keys, std::uint64_t low, int shift, int count, column& packed,
                 bool is_empty) {
  with_codes(keys, [&](auto code_at) {
    parallel_rows(keys.size(), [=, out = typed<std::uint64_t>(packed.bytes())](std::size_t row) {
      out[row] = (is_empty ? 0 : out[row] << count) |
                 ((code_at(row) - low) >> shift & ((std::uint64_t{1} << count) - 1));
    });
  });
}

/// Packs the bits that vary in each column into one i64 that is not negative, and numbers that.
/// When it is full, its ranks take its place, which leaves room for more. The result's keys tell
/// only how many groups there are.
column_table number_compound(const context& ctx, const std::vector<value_rows>& parts) {
  const std::size_t rows = parts.front().rows();
  if (rows == 0) return {column(), column(dtype::i64, 0)};
  constexpr int most_bits = 63;
  column packed(dtype::i64, rows);
  int used = 0;
  for (const value_rows& part : parts) {
    for (std::size_t i = 0; i < part.width; ++i) {
      column own;
      column_view keys = part.elements;
      if (part.width > 1) keys = own = column_of(part, i);
      if (is_text(keys.type())) keys = own = encode_strings(ctx, keys).values;
      const converted numbers = computable(keys);
      const code_range range = range_of(ctx, numbers);
      const int shift = range.varying == 0 ? 0 : std::countr_zero(range.varying);
      for (int left = bit_width(range.span() >> shift); left != 0;) {
        if (used == most_bits) {
          column_table ranked = inverse_index(ctx, packed);
          if (ranked.keys.size() == rows) return ranked;
          packed = std::move(ranked.values);
          used = bit_width(ranked.keys.size() - 1);
        }
        const int count = std::min(left, most_bits - used);
        left -= count;
        append_bits(numbers, range.low, shift + left, count, packed, used == 0);
        used += count;
      }
    }
  }
  if (used == 0) clear_totals(packed);
  return inverse_index(ctx, packed);
}

/// Gives zeros and NaNs the one spelling that results use.
column canonical(column keys) {
  if (!is_float(keys.type())) return keys;
  parallel_rows(keys.size(), [codes = key_reader(keys), out = keys.bytes()](std::size_t row) {
    store_key(out, codes.type, row, codes[row]);
  });
  return keys;
}

}  // namespace

coded_keys::coded_keys(const context& ctx, const key_columns& keys, const key_columns& more,
                       batch* out)
    : ctx_(ctx), out_(out), parts_(keys.parts.begin(), keys.parts.end()), distinct_(nullptr, {}) {
  const column_view leading = parts_.front().elements;
  if (keys.is_one_column() && !is_text(leading.type())) {
    first.view = numbers_.emplace_back(computable(leading));
    second.view = more.parts.empty()
                      ? first.view.slice(0, 0)
                      : numbers_.emplace_back(computable(more.parts.front().elements));
    distinct_.shape.type = first.view.type();
    return;
  }
  for (std::size_t i = 0; i < more.parts.size(); ++i)
    parts_[i].elements =
        joined_.emplace_back(concatenate({parts_[i].elements, more.parts[i].elements}));
  column_table ranked = keys.is_one_column() ? encode_strings(ctx, parts_.front().elements)
                                             : number_compound(ctx, parts_);
  ranks_ = std::make_shared<groups>(ctx.thresholds, std::move(ranked.values), ranked.keys.size());
  first.view = ranks_->inverse().slice(0, keys.rows());
  second.view = ranks_->inverse().slice(keys.rows(), more.rows());
  if (keys.is_one_column()) {
    dictionary_ = std::move(ranked.keys);
  } else if (out != nullptr) {
    // A stage may give the ranks away before the keys are delivered.
    (void)ranks_->first_rows();
  }
}

std::shared_ptr<groups> coded_keys::number(input_order order, result* codes) {
  if (order == input_order::sorted) ascends(ctx_, first.view, order);
  if (ranks_) {
    if (codes != nullptr) column_result::of(*codes) = row_numbers(ranks_->size());
    return ranks_;
  }
  auto [found, inverse] = inverse_index(ctx_, first.view);
  auto rows = std::make_shared<groups>(ctx_.thresholds, std::move(inverse), found.size());
  if (codes != nullptr) column_result::of(*codes) = std::move(found);
  return rows;
}

void coded_keys::deliver(findings& /*found*/) {
  if (out_ == nullptr) return;
  out_->clear();
  column& codes = distinct_.rows;
  if (!ranks_) {
    out_->push_back(narrowed(std::move(codes), parts_.front().elements.type()));
  } else if (dictionary_) {
    const bool is_whole = codes.size() == dictionary_->size() && !first_descent(ctx_, codes);
    out_->push_back(is_whole ? std::move(*dictionary_) : gather(*dictionary_, as_rows(codes)));
  } else {
    const column examples = gather(ranks_->first_rows(), as_rows(codes));
    for (const value_rows& part : parts_)
      out_->push_back(canonical(gather_rows(part.elements, part.width, as_rows(examples))));
  }
}

key_columns coded_keys::delivered() const {
  key_columns keys;
  for (std::size_t i = 0; out_ != nullptr && i < out_->size(); ++i)
    keys.parts.emplace_back(value_rows((*out_)[i], parts_[i].width));
  return keys;
}

}  // namespace kvtool::detail::cpu
