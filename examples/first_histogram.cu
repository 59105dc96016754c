// Counts keys on the GPU, and expands the counts again.
#include <kvtool/kvtool.hpp>

#include <iostream>

int main() try {
  if (!kvtool::find_gpu()) return std::puts("skipped: no GPU") < 0;

  thrust::device_vector<int> keys{2, 0, 0, 2, 0};
  auto [bins, counts] = kvtool::histogram(keys);  // 0 2 and 3 2
  auto sorted = kvtool::expand(bins, counts);     // 0 0 0 2 2
  for (const int key : sorted) std::cout << key << ' ';
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
