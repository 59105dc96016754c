// One step between a file's stored bytes and its content: packing or unpacking them, or converting
// an encoding.
#pragma once

#include <functional>
#include <span>
#include <stdexcept>
#include <string_view>

namespace kvtool::io {

/// Bytes that a coder cannot take. Whoever knows the file makes an error of it.
struct decoding_problem : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Takes bytes off the front of `in`, and fills the front of `out`, which then starts after them.
/// It does neither only if it needs more input. `is_last` says that none follows `in`.
using coder = std::function<void(std::string_view& in, std::span<char>& out, bool is_last)>;

}  // namespace kvtool::io
