// The host calls, which need no CUDA or Thrust header.
#include <kvtool/kvtool.hpp>

#include <iostream>

int main() try {
  const std::vector<std::string> words{"a", "b", "a", "c"};
  auto [keys, counts] = kvtool::host::histogram(words);
  for (std::size_t row = 0; row < keys.size(); ++row)
    std::cout << keys.string_at(row) << ':' << counts.as<kvtool::count_type>()[row] << ' ';

  const std::vector<std::vector<int>> batches{{7, 7, 3}, {3, 7}};

  kvtool::host::accumulator totals(kvtool::count, {256 << 20});  // At most 256 MiB
  for (const std::vector<int>& batch : batches) totals.add(batch);
  totals.finish([](kvtool::table_view rows) { std::cout << rows.keys.size() << " keys\n"; });
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
