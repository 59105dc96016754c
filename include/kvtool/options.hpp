// Options shared by the Thrust calls and the host calls.
#pragma once

#include <kvtool/detail/config.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

namespace kvtool {

/// `sorted` skips the sort. The claim is checked, and a false one throws unsorted_input.
enum class input_order : std::uint8_t { any, sorted };

/// `first_seen` lists keys in the order of their first rows.
enum class key_order : std::uint8_t { ascending, first_seen };

/// Which keys a difference or a join keeps: those of either side, of both, or of the first.
enum class join_kind : std::uint8_t { outer, inner, left };

/// Any signed or unsigned 64-bit integer, held exactly.
class any_integer {
 public:
  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  constexpr any_integer(T value) : value_(+value) {}

  [[nodiscard]] KVTOOL_HOST_DEVICE constexpr detail::wide_int value() const { return value_; }

 private:
  detail::wide_int value_;
};

struct dense_options {
  /// The key that bin 0 counts.
  any_integer min = 0;
  /// Unset: as many as the largest key needs. Iterator forms take it from their output range.
  std::optional<std::size_t> bins = std::nullopt;
  /// Ignore keys that have no bin, instead of throwing key_out_of_range.
  bool drop_outside = false;
};

/// Words lie between ASCII white space. A line ends at LF or CRLF, and may be empty.
enum class token_kind : std::uint8_t { words, lines };

struct token_options {
  token_kind kind = token_kind::words;
  /// Turn A to Z into a to z.
  bool fold_case = false;
  /// Drop ASCII punctuation from both ends of each token, and words that have nothing else.
  bool strip_punctuation = false;
};

struct diff_options {
  join_kind join = join_kind::outer;
  input_order order = input_order::any;
};

}  // namespace kvtool
