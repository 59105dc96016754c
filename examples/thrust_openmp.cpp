// The Thrust calls without nvcc, on Thrust's OpenMP system.
#include <kvtool/kvtool.hpp>

#include <iostream>

int main() try {
  const thrust::device_vector<int> days = std::vector{1, 2, 30};
  const thrust::device_vector<double> rates = std::vector{2.5, 2.0, 3.0};
  const thrust::device_vector<int> old_days = std::vector{2, 180};
  const thrust::device_vector<double> old_rates = std::vector{2.25, 3.5};

  auto [tenors, change] = kvtool::diff(days, rates, old_days, old_rates);

  for (std::size_t row = 0; row < tenors.size(); ++row)
    std::cout << tenors[row] << ':' << change[row] << ' ';
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
