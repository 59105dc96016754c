// One CUDA graph de-duplicates a batch of ids and sums their gradients. It is captured once, and
// replayed for each batch.
#include <kvtool/async.hpp>
#include <kvtool/host.hpp>

#include <thrust/device_vector.h>

#include <iostream>

namespace async = kvtool::async;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
kvtool::column_view in(const thrust::device_vector<T>& rows) {
  return {rows.data().get(), rows.size()};
}

template <class T>
async::output out(thrust::device_vector<T>& rows) {
  return {rows.data().get(), rows.size()};
}

int main() try {
  if (!kvtool::find_gpu()) return std::puts("skipped: no GPU") < 0;
  const std::size_t batch = 4;
  const std::size_t width = 2;
  thrust::device_vector<std::int64_t> ids(batch);
  const thrust::device_vector<float> gradients{1, 10, 2, 20, 4, 40, 8, 80};
  thrust::device_vector<std::int64_t> distinct(batch);
  thrust::device_vector<int> inverse(batch);
  thrust::device_vector<double> sums(batch * width);
  thrust::device_vector<async::status> status(2);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));

  const async::limits most{batch, 0, kvtool::dtype::i64, kvtool::dtype::f32, width};
  thrust::device_vector<std::byte> workspace(
      std::max(async::workspace_bytes(async::operation::unique, most),
               async::workspace_bytes(async::operation::reduce, most)));
  const auto step = [&](int number) {
    return async::call{stream, workspace.data().get(), workspace.size(),
                       status.data().get() + number};
  };

  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  async::unique(step(0), in(ids), {out(distinct), {}, out(inverse)});
  async::reduce(step(1), in(ids), in(gradients), kvtool::sum, out(distinct), out(sums), width);
  check(cudaStreamEndCapture(stream, &graph));

  cudaGraphExec_t replay = nullptr;
  check(cudaGraphInstantiate(&replay, graph));
  for (const auto& next : {std::vector<std::int64_t>{90, 7, 90, 7}, {5, 5, 3, 5}}) {
    thrust::copy(next.begin(), next.end(), ids.begin());
    check(cudaGraphLaunch(replay, stream));
    check(cudaStreamSynchronize(stream));
    for (const async::status outcome : status) async::check(outcome);
    for (std::int64_t row = 0; row < async::status(status[0]).rows; ++row)
      std::cout << distinct[row] << ':' << sums[row * width] << ',' << sums[row * width + 1] << ' ';
    for (const int place : inverse) std::cout << place;
    std::cout << ' ';
  }
  check(cudaGraphExecDestroy(replay));
  check(cudaGraphDestroy(graph));
  check(cudaStreamDestroy(stream));
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
