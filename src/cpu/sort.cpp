#include "cpu/sort.hpp"

#if defined(KVTOOL_HAS_HIGHWAY)
#include <hwy/contrib/sort/vqsort.h>
#endif

namespace kvtool::detail::cpu {
namespace {

template <class T>
void sort_ascending(T* items, std::size_t size) {
#if defined(KVTOOL_HAS_HIGHWAY)
  thread_local const hwy::Sorter sorter;
  if (size > 1) sorter(items, size, hwy::SortAscending());
#else
  std::sort(items, items + size);
#endif
}

}  // namespace

void sort_bucket(std::uint32_t* items, std::size_t size) { sort_ascending(items, size); }
void sort_bucket(std::uint64_t* items, std::size_t size) { sort_ascending(items, size); }

buffer<coded_pair> sorted_pairs(const context& ctx, buffer<coded_pair> items) {
  if (std::ranges::is_sorted(std::span(items.data(), items.size()), {}, &coded_pair::code))
    return items;
  return sorted_items(ctx, items.size(), pair_reader{items.data()});
}

buffer<coded_pair> sorted_pairs(const context& ctx, column_view keys, column_view values) {
  const auto width = static_cast<std::uint32_t>(values.empty() ? 0 : size_of(values.type()));
  return with_codes(keys, [&, bytes = values.bytes()](auto code_at) {
    return sorted_items(ctx, keys.size(), [code_at, width, bytes](std::size_t row) {
      return coded_pair{width == 0 ? row : load_bits(bytes, width, row), code_at(row)};
    });
  });
}

column_table in_key_order(const context& ctx, column_view keys, column_view values) {
  const buffer<coded_pair> sorted = sorted_pairs(ctx, keys, values);
  column_table copy{column(keys.type(), keys.size()),
                    column(values.empty() ? dtype::i64 : values.type(), keys.size())};
  with_word(keys.type(), [&]<class Code>(Code) {
    parallel_rows(keys.size(), [writer = key_writer<Code>(copy.keys.bytes(), keys.type()),
                                width = size_of(copy.values.type()), items = sorted.data(),
                                out = copy.values.bytes()](std::size_t row) {
      const auto [payload, code] = items[row];
      writer.put(row, static_cast<Code>(code));
      store_bits(out, width, row, payload);
    });
  });
  return copy;
}

}  // namespace kvtool::detail::cpu
