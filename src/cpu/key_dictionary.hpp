// A fixed, sorted set of keys that many threads search at once.
//
// A function that never falls as keys rise sends each key to a cell, and a cell holds the few
// entries between which the search ends. For numbers it cuts their range into equal parts. For
// strings it reads those of their leading bytes that vary as the digits of one number.
#pragma once

#include <kvtool/column.hpp>
#include <kvtool/detail/rules/equal_parts.hpp>

#include <array>
#include <span>
#include <vector>

namespace kvtool::detail::cpu {

class key_dictionary {
 public:
  /// There is at least one key, and they are distinct and ascending.
  key_dictionary(column keys, std::size_t most_cells);

  [[nodiscard]] column_view keys() const { return keys_; }
  [[nodiscard]] std::size_t size() const { return keys_.size(); }
  /// How many strings have the head of the one before, which makes them slow to find.
  [[nodiscard]] std::size_t ties() const { return ties_; }

  /// Stores each key's place in the dictionary, or `size()` if it has none.
  void find(column_view keys, std::uint32_t* places) const;
  /// The same for the codes of numbers.
  void find_codes(std::span<const std::uint64_t> codes, std::uint32_t* places) const;
  [[nodiscard]] std::uint64_t code_at(std::size_t place) const { return codes_[place]; }

 private:
  static constexpr std::size_t head_bytes = 16;

  /// A string's first bytes after the common prefix, padded with zeros, and the size of all of it.
  struct head {
    std::array<std::uint8_t, head_bytes> bytes;
    std::size_t size;
  };

  /// What the byte at one place of the head adds to the cell's number.
  struct digit {
    std::size_t place;
    std::array<std::uint32_t, 256> weights;
  };

  std::size_t index_strings(std::size_t most_cells);
  [[nodiscard]] head head_of(std::string_view key, const char* readable_end) const;
  [[nodiscard]] std::uint32_t cell_of(const head& key) const;
  void find_strings(column_view keys, std::uint32_t* places) const;

  column keys_;
  /// Each cell's first entry, and then the number of entries.
  std::vector<std::uint32_t> starts_;

  /// They end with the greatest code, which stops every search.
  std::vector<std::uint64_t> codes_;
  equal_parts<std::uint64_t> parts_;

  std::size_t prefix_bytes_ = 0;
  std::size_t ties_ = 0;
  std::vector<head> heads_;
  std::vector<digit> digits_;
};

}  // namespace kvtool::detail::cpu
