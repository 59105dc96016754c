// Joins orders to their customers, and totals the amounts by each customer's region.
#include <kvtool/kvtool.hpp>

#include <thrust/iterator/permutation_iterator.h>

#include <iostream>

int main() try {
  if (!kvtool::find_gpu()) return std::puts("skipped: no GPU") < 0;
  const thrust::device_vector<long> ordered_by{70, 30, 99, 70, 50};
  const thrust::device_vector<float> amounts{1, 2, 4, 8, 16};
  const thrust::device_vector<long> customers{50, 70, 30};
  const thrust::device_vector<int> regions{2, 0, 2};

  const auto [order, customer] = kvtool::join(ordered_by, customers);
  const auto region = thrust::make_permutation_iterator(regions.begin(), customer.begin());
  const auto amount = thrust::make_permutation_iterator(amounts.begin(), order.begin());
  thrust::device_vector<double> totals(3);
  kvtool::dense_reduce(thrust::device, region, region + order.size(), amount, totals.begin(),
                       totals.end(), kvtool::sum);

  std::cout << order.size() << " pairs:";
  for (const double total : totals) std::cout << ' ' << total;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
