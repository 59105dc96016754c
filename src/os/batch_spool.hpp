// Columns as bytes, for a temporary file or a message. The form lasts only as long as one run.
#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "columns/batch.hpp"
#include "os/byte_spool.hpp"

namespace kvtool::detail {

void serialize(const batch_view& columns,
               const std::function<void(std::span<const std::byte>)>& put);
/// `get` fills a span with the next bytes that `serialize` gave.
batch deserialize(const std::function<void(std::span<std::byte>)>& get);

/// Batches that are read back once, in the order they were added. Several may share their bytes.
class batch_spool {
 public:
  explicit batch_spool(std::shared_ptr<byte_spool> bytes) : bytes_(std::move(bytes)) {}
  explicit batch_spool(const std::string& directory)
      : bytes_(std::make_shared<byte_spool>(directory)) {}

  [[nodiscard]] bool empty() const { return extents_.empty(); }
  void push(const batch_view& columns);
  batch pop();

 private:
  std::shared_ptr<byte_spool> bytes_;
  /// Where each batch starts and ends.
  std::deque<std::pair<std::uint64_t, std::uint64_t>> extents_;
  /// A stretch that has been read, and is given back once it is worth a system call.
  std::uint64_t spent_start_ = 0;
  std::uint64_t spent_end_ = 0;
};

}  // namespace kvtool::detail
