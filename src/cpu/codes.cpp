#include "cpu/codes.hpp"

#include "columns/convert.hpp"

namespace kvtool::detail::cpu {

code_range<> range_of(const context& ctx, column_view keys) {
  return with_codes(keys, [&](auto code_at) {
    const auto ranges = team(ctx, keys.size()).collect(keys.size(), [&](share part) {
      code_range<decltype(code_at(0))> range{code_at(0)};
      for (std::size_t row = part.first; row < part.last; ++row) range.take(code_at(row));
      return range;
    });
    code_range<> all{code_at(0)};
    for (const auto& range : ranges) {
      all.take(range.low);
      all.take(range.high);
      all.varying |= range.varying;
    }
    return all;
  });
}

void read_codes(column_view keys, std::uint64_t* codes) {
  with_codes(computable(keys), [codes, rows = keys.size()](auto code_at) {
    for (std::size_t row = 0; row < rows; ++row) codes[row] = code_at(row);
  });
}

std::optional<std::size_t> first_descent(const context& ctx, column_view keys) {
  const auto search = [&](auto key_at) {
    return team(ctx, keys.size()).collect(keys.size(), [&](share part) {
      for (std::size_t row = std::max<std::size_t>(part.first, 1); row < part.last; ++row) {
        if (key_at(row) < key_at(row - 1)) return row;
      }
      return keys.size();
    });
  };
  const auto found = is_text(keys.type())
                         ? search([keys](std::size_t row) { return keys.string_at(row); })
                         : with_codes(computable(keys), search);
  const std::size_t row = std::ranges::min(found);
  return row < keys.size() ? std::optional(row) : std::nullopt;
}

}  // namespace kvtool::detail::cpu
