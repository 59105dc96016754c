// Turns a weighted edge list, in any order and with repeats, into compressed sparse rows.
#include <kvtool/kvtool.hpp>

#include <thrust/iterator/zip_iterator.h>
#include <thrust/scan.h>

#include <iostream>

int main() try {
  if (!kvtool::find_gpu()) return std::puts("skipped: no GPU") < 0;
  const std::size_t vertices = 4;
  const thrust::device_vector<int> from{3, 0, 3, 0, 1};
  const thrust::device_vector<int> to{1, 2, 1, 1, 3};
  const thrust::device_vector<float> weights{0.5F, 1, 2, 4, 8};

  const auto pairs = thrust::make_zip_iterator(from.begin(), to.begin());
  const auto edges = kvtool::group_by(thrust::device, pairs, pairs + from.size());
  const auto totals = edges.reduce(weights, kvtool::sum);
  thrust::device_vector<int> sources(edges.size());
  thrust::device_vector<int> targets(edges.size());
  edges.keys(thrust::make_zip_iterator(sources.begin(), targets.begin()));

  auto starts = kvtool::dense_histogram(sources, {0, vertices + 1});
  thrust::exclusive_scan(starts.begin(), starts.end(), starts.begin());

  for (const kvtool::count_type start : starts) std::cout << start << ' ';
  for (std::size_t edge = 0; edge < edges.size(); ++edge)
    std::cout << targets[edge] << ':' << totals[edge] << ' ';
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
