// One stream of the current GPU, as a site for the operations. This header needs no CUDA toolkit.
#pragma once

#include <kvtool/detail/bridge/operands.hpp>

#include <cstddef>
#include <memory>

struct CUstream_st;

namespace kvtool {
struct run_report;
namespace async {
struct status;
}
}  // namespace kvtool

namespace kvtool::detail {

struct tuning;
class site;

/// Device memory that lives for one call.
class scratch_resource {
 public:
  virtual std::byte* allocate(std::size_t bytes) = 0;
  virtual void deallocate(std::byte* block, std::size_t bytes) noexcept = 0;

 protected:
  ~scratch_resource() = default;
};

enum class call_pace : std::uint8_t {
  /// It has finished when it returns, and refuses a stream that is being captured.
  waits,
  /// It needs `scratch`, and gives its blocks back while the stream still uses them.
  enqueues,
  /// The same, but it only allocates, which shows how much scratch memory it would take.
  measures
};

struct cuda_call {
  CUstream_st* stream = nullptr;
  /// Null: the library's own stream-ordered pool.
  scratch_resource* scratch = nullptr;
  /// Null: the defaults.
  const tuning* thresholds = nullptr;
  run_report* report = nullptr;
  call_pace pace = call_pace::waits;
  /// Where a call that does not wait leaves what it found, if that is wanted.
  async::status* status = nullptr;
};

/// Serves one operation.
class cuda_site {
 public:
  explicit cuda_site(const cuda_call& call);
  cuda_site(const cuda_site&) = delete;
  cuda_site& operator=(const cuda_site&) = delete;
  ~cuda_site();

  operator site&() const { return *site_; }

 private:
  std::unique_ptr<site> site_;
};

}  // namespace kvtool::detail
