// One step from a file's stored bytes to its content: unpacking them, or converting an encoding.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>

namespace kvtool::io {

/// Bytes that a decoder cannot take. Whoever knows the file makes an error of it.
struct decoding_problem : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class decoder {
 public:
  virtual ~decoder() = default;

  /// Takes bytes off the front of `in`, and fills the front of `out`, which then starts after them.
  /// It does neither only if it needs more input.
  virtual void step(std::string_view& in, std::span<char>& out) = 0;
  /// Throws decoding_problem unless the input may end here, with `unused` left over. Then
  /// fills the front of `out` with anything that was held back.
  virtual void end(std::string_view unused, std::span<char>& out) = 0;
};

using decoder_maker = std::function<std::unique_ptr<decoder>()>;

}  // namespace kvtool::io
