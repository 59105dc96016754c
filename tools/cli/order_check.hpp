#pragma once

#include <kvtool/detail/fail.hpp>

#include <optional>

#include "stream/peers.hpp"

namespace kvtool::cli {

/// Checks --sorted across batches, files and ranks, and names the row as one call on them all
/// would.
class order_check {
 public:
  order_check(detail::stream::peers& team, detail::operand which) : team_(team), which_(which) {}

  /// Returns false if the keys so far are out of order, which `end_file` then reports.
  bool add(column_view keys);
  /// Every rank calls it after its share of each file.
  void end_file();

 private:
  detail::stream::peers& team_;
  detail::operand which_;
  /// Of this rank's share of the current file.
  column first_key_;
  column last_key_;
  std::uint64_t rows_ = 0;
  std::optional<std::uint64_t> descent_;
  /// Of the earlier files.
  column highest_key_;
  std::uint64_t rows_before_ = 0;
};

}  // namespace kvtool::cli
