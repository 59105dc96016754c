#pragma once

#include <kvtool/detail/config.hpp>

#include <cstddef>

namespace kvtool {

/// A byte string that someone else owns, as a key of the Thrust calls. Strings are ordered by their
/// unsigned bytes.
struct string_key {
  KVTOOL_HOST_DEVICE bool operator<(const string_key& other) const {
    for (std::size_t i = 0; i < size && i < other.size; ++i) {
      if (chars[i] != other.chars[i])
        return static_cast<unsigned char>(chars[i]) < static_cast<unsigned char>(other.chars[i]);
    }
    return size < other.size;
  }

  const char* chars;
  std::size_t size;
};

namespace detail {

class site;

/// Writes each string's i64 number among the distinct ones, in their order. All lies on the GPU.
void rank_strings(site& gpu, const string_key* keys, std::size_t rows, std::int64_t* ranks);

}  // namespace detail
}  // namespace kvtool
