// Everything kvtool throws. Each message is one line, fit to show to a user.
#pragma once

#include <stdexcept>

namespace kvtool {

class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Arguments that do not go together, such as columns of different lengths.
struct invalid_argument : error {
  using error::error;
};

/// Input that was declared sorted is not.
struct unsorted_input : error {
  using error::error;
};

struct negative_count : error {
  using error::error;
};

/// An exact result does not fit its type.
struct overflow_error : error {
  using error::error;
};

/// A key has no bin in a dense histogram.
struct key_out_of_range : error {
  using error::error;
};

struct too_many_bins : error {
  using error::error;
};

/// The host, the GPU or the caller's allocator refused an allocation.
struct out_of_memory : error {
  using error::error;
};

/// There is no usable GPU, or a CUDA call failed.
struct device_error : error {
  using error::error;
};

/// A file could not be opened, read or written.
struct io_error : error {
  using error::error;
};

/// A file's content is not what its format requires.
struct format_error : error {
  using error::error;
};

}  // namespace kvtool
