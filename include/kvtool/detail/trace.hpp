#pragma once

namespace kvtool::detail {

/// An NVTX range in the domain "kvtool", for Nsight. It does nothing in a build without CUDA.
class trace_range {
 public:
  explicit trace_range(const char* name);
  trace_range(const trace_range&) = delete;
  trace_range& operator=(const trace_range&) = delete;
  ~trace_range();
};

}  // namespace kvtool::detail
