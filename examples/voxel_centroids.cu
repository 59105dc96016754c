// Averages the points in each cell of a grid, and gives every point the centroid of its cell.
#include <kvtool/kvtool.hpp>

#include <iostream>

struct cell_of {
  __host__ __device__ int operator()(float x) const { return static_cast<int>(floorf(x / side)); }

  float side;
};

int main() try {
  if (!kvtool::find_gpu()) return std::puts("skipped: no GPU") < 0;
  const thrust::device_vector<float> points{1, 1, 1, -3, 0, 5, 3, 2, 1};  // x y z, three times

  thrust::device_vector<int> cells(points.size());
  thrust::transform(points.begin(), points.end(), cells.begin(), cell_of{4});
  const auto voxels = kvtool::group_by(kvtool::rows_of(cells, 3));
  const auto centroids = voxels.reduce(kvtool::rows_of(points, 3), kvtool::mean);
  const auto snapped = voxels.expand(kvtool::rows_of(centroids, 3));

  std::cout << voxels.size() << " voxels:";
  for (const double coordinate : snapped) std::cout << ' ' << coordinate;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
