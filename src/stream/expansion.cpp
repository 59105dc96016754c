#include "stream/expansion.hpp"

#include <kvtool/detail/fail.hpp>

#include <algorithm>
#include <span>

#include "columns/elements.hpp"

namespace kvtool::detail::stream {
namespace {

template <class Work>
void with_counts(column_view counts, Work work) {
  with_type(counts.type(), [&]<class Count>(Count) {
    if constexpr (std::is_integral_v<Count>) {
      work(typed<Count>(counts.bytes()));
    } else {
      throw invalid_argument("counts must be integers, not " + std::string(name_of(counts.type())));
    }
  });
}

}  // namespace

void count_total::add(column_view counts) {
  with_counts(counts, [&](const auto* count_at) {
    std::uint64_t total = total_;
    for (std::size_t row = 0; row < counts.size(); ++row) {
      if (std::cmp_less(+count_at[row], 0)) fail_negative_count(rows_ + row);
      const auto count = static_cast<std::uint64_t>(+count_at[row]);
      if (count > max_rows - total) fail_too_many_rows(rows_ + row);
      total += count;
    }
    total_ = total;
  });
  rows_ += counts.size();
}

void for_each_piece(table_view rows, std::size_t piece_bytes,
                    const std::function<void(table_view, column_view)>& expand) {
  // An output row takes up to 8 bytes for its key or offset, and 8 for a count or a row number.
  constexpr std::size_t row_bytes = 16;
  const bool strings = is_text(rows.keys.type());
  const std::size_t size = rows.keys.size();
  std::vector<std::uint64_t> parts(std::min(size, piece_bytes / row_bytes + 1));
  with_counts(rows.values, [&](const auto* count_at) {
    std::uint64_t done = 0;  // Of the row at which the next piece starts.
    for (std::size_t first = 0; first < size;) {
      std::size_t taken = 0;
      std::size_t room = piece_bytes;
      bool cut = false;
      for (const std::size_t most = std::min(parts.size(), size - first); taken < most && !cut;
           ++taken) {
        const std::size_t each =
            row_bytes + (strings ? rows.keys.string_at(first + taken).size() : 0);
        const std::uint64_t left = static_cast<std::uint64_t>(+count_at[first + taken]) - done;
        cut = wide_uint{left} * each > room;
        parts[taken] = cut ? std::max<std::size_t>(room / each, 1) : left;
        room -= cut ? 0 : left * each;
        done = cut ? done + parts[taken] : 0;
      }
      expand({rows.keys.slice(first, taken), rows.values.slice(first, taken)},
             {typed<count_type>(std::as_bytes(std::span(parts)).data()), taken});
      first += cut ? taken - 1 : taken;
    }
  });
}

}  // namespace kvtool::detail::stream
