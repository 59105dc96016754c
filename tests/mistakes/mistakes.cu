// Natural mistakes, which check.sh compiles. Each must give one error, with the words beside it.
#include <kvtool/kvtool.hpp>

struct unordered {
  int id;
};

void mistakes() {
  const thrust::device_vector<int> keys;
  const thrust::device_vector<float> floats;
  const thrust::device_vector<thrust::tuple<int, float>> tuples;
  const thrust::device_vector<int2> vectors;

  // Expect: an argument is in host memory
  kvtool::reduce(keys, std::vector<float>(), kvtool::sum);
  // Expect: an argument is in GPU memory
  kvtool::expand(std::vector<float>(), keys);
  // Expect: this type has no order
  kvtool::histogram(thrust::device_vector<unordered>());
  // Expect: these values cannot be added
  kvtool::reduce(keys, tuples, kvtool::sum);
  // Expect: a mean, a median or a standard deviation needs numbers
  kvtool::reduce(keys, vectors, kvtool::mean);
  // Expect: both sides must have the same key type
  kvtool::diff(keys, floats, floats, floats);
  // Expect: one side has integer values and the other does not
  kvtool::diff(keys, keys, keys, floats);
  // Expect: counts must be integers
  kvtool::expand(keys, floats);
  // Expect: a histogram with bins needs keys that are numbers
  kvtool::dense_histogram(tuples);
  // Expect: this call takes no rows of values
  kvtool::binned_histogram(floats, kvtool::rows_of(floats, 2), {});
}
