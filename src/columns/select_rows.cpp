#include "columns/select_rows.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "columns/build_strings.hpp"
#include "columns/elements.hpp"
#include "columns/missing.hpp"

namespace kvtool::detail {
namespace {

column gather_strings(column_view source, std::span<const std::int64_t> rows, column_view fill) {
  const std::string_view absent = fill.empty() ? "" : fill.string_at(0);
  constexpr std::size_t rows_ahead = 16;
  // Each row's offsets are fetched before its characters can be.
  return collect_strings(rows.size(), [=](std::size_t i) {
    __builtin_prefetch(source.offsets() +
                       std::max<std::int64_t>(rows[std::min(i + rows_ahead, rows.size() - 1)], 0));
    return rows[i] < 0 ? absent : source.string_at(rows[i]);
  });
}

column gather_numbers(column_view source, std::span<const std::int64_t> rows, column_view fill) {
  column result(source.type(), rows.size());
  with_bits(source.type(), [&]<class Bits>(Bits) {
    const Bits absent = fill.empty() ? 0 : load<Bits>(fill.bytes(), 0);
    Bits* out = typed<Bits>(result.bytes());
    parallel_rows(rows.size(), [=](std::size_t i) {
      out[i] = rows[i] < 0 ? absent : load<Bits>(source.bytes(), rows[i]);
    });
  });
  return result;
}

}  // namespace

column row_numbers(std::size_t size, std::size_t first) {
  column numbers(dtype::i64, size);
  std::iota(numbers.as<std::int64_t>(), numbers.as<std::int64_t>() + size,
            static_cast<std::int64_t>(first));
  return numbers;
}

column concatenate(const batch_view& parts) {
  std::vector<std::size_t> rows_before{0};
  std::vector<std::size_t> bytes_before{0};
  for (const column_view& part : parts) {
    rows_before.push_back(rows_before.back() + part.size());
    bytes_before.push_back(bytes_before.back() + part.size_bytes());
  }
  const auto copy_parts = [&](char* chars, std::int64_t* offsets) {
    parallel_for(
        parts.size(),
        [&](std::size_t i) {
          std::ranges::copy(chars_of(parts[i]), chars + bytes_before[i]);
          for (std::size_t row = 0; offsets != nullptr && row < parts[i].size(); ++row)
            offsets[rows_before[i] + row] =
                parts[i].offsets()[row] - parts[i].offsets()[0] + bytes_before[i];
        },
        threads_for_bytes(bytes_before.back()));
  };
  column all;
  if (is_text(parts.front().type())) {
    string_layout strings(rows_before.back(), bytes_before.back());
    copy_parts(strings.chars(), strings.offsets());
    all = std::move(strings).finish();
  } else {
    all = column(parts.front().type(), rows_before.back());
    copy_parts(reinterpret_cast<char*>(all.bytes()), nullptr);
  }
  for (std::size_t i = 0; i < parts.size(); ++i) copy_missing(parts[i], all, rows_before[i]);
  return all;
}

column gather(column_view source, std::span<const std::int64_t> rows, column_view fill) {
  column result = is_text(source.type()) ? gather_strings(source, rows, fill)
                                         : gather_numbers(source, rows, fill);
  if (source.validity() != nullptr)
    mark_missing(result, [&](std::size_t i) { return rows[i] >= 0 && source.is_missing(rows[i]); });
  return result;
}

column gather_or_missing(column_view source, std::span<const std::int64_t> rows) {
  column result = gather(source, rows);
  mark_missing(result, [&](std::size_t i) { return rows[i] < 0; });
  return result;
}

column gather_rows(column_view elements, std::size_t width, std::span<const std::int64_t> rows) {
  if (width == 1) return gather(elements, rows);
  std::size_t size = 0;
  if (__builtin_mul_overflow(rows.size(), width, &size)) size = SIZE_MAX;
  column result(elements.type(), size);
  with_bits(elements.type(), [&]<class Bits>(Bits) {
    parallel_rows(rows.size(), [=, in = typed<Bits>(elements.bytes()),
                                out = typed<Bits>(result.bytes())](std::size_t i) {
      std::copy_n(in + rows[i] * width, width, out + i * width);
    });
  });
  if (elements.validity() != nullptr) {
    mark_missing(result, [&](std::size_t i) {
      return elements.is_missing(rows[i / width] * width + i % width);
    });
  }
  return result;
}

column_table most_frequent(table_view counted, std::size_t wanted) {
  const auto* counts = counted.values.as<count_type>();
  const auto rank = [counts](std::int64_t row) { return std::pair(-counts[row], row); };
  std::vector<std::int64_t> kept(std::min(wanted, counted.keys.size()));
  const auto rows =
      std::views::iota(std::int64_t{0}, static_cast<std::int64_t>(counted.keys.size()));
  std::ranges::partial_sort_copy(rows, kept, {}, rank, rank);
  return {gather(counted.keys, kept), gather(counted.values, kept)};
}

}  // namespace kvtool::detail
