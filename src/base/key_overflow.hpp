#pragma once

#include <kvtool/column.hpp>
#include <kvtool/error.hpp>

#include <memory>
#include <string>

namespace kvtool::detail {

/// An overflow that keeps its key, so that a caller who encoded the keys can name the original.
struct key_overflow : overflow_error {
  key_overflow(std::string_view shown, std::string_view stored, dtype result_type);

  /// A number's digits, or a string's bytes.
  std::shared_ptr<const std::string> key;
  dtype result;
};

[[noreturn]] void fail_overflow_at(column_view keys, std::size_t row, dtype result);

}  // namespace kvtool::detail
