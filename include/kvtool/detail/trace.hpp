// What surrounds every public call.
#pragma once

#include <kvtool/error.hpp>

#include <new>
#include <stdexcept>
#include <string>

namespace kvtool::detail {

/// An NVTX range in the domain "kvtool", for Nsight. It does nothing in a build without CUDA.
class trace_range {
 public:
  explicit trace_range(const char* name);
  trace_range(const trace_range&) = delete;
  trace_range& operator=(const trace_range&) = delete;
  ~trace_range();
};

/// Runs `work` in a trace range, and turns what allocators and containers throw into out_of_memory.
template <class Work>
auto traced_call(const char* name, Work&& work) {
  const trace_range range(name);
  try {
    return work();
  } catch (const std::bad_alloc& cause) {
    throw out_of_memory(std::string("out of memory: ") + cause.what());
  } catch (const std::length_error& cause) {
    throw out_of_memory(std::string("out of memory: ") + cause.what());
  }
}

}  // namespace kvtool::detail
