// Several columns of numbers as one integer in the same order, made of only the bits that vary.
#pragma once

#include "cpu/team.hpp"

namespace kvtool::detail::cpu {

/// The bits of a column that vary: (code - low) >> shift, which is below 2^bits.
struct key_field {
  /// `source` is not empty.
  key_field(const context& ctx, column_view source);

  column_view keys;
  std::uint64_t low;
  int shift;
  int bits;
};

/// The leading bits of each row's key, as an i64 that is not negative.
class packed_keys {
 public:
  static constexpr int most_bits = 63;

  explicit packed_keys(std::size_t rows) : codes_(dtype::i64, rows) {}
  /// Starts from the ranks of keys among `distinct` ones.
  packed_keys(column ranks, std::size_t distinct);

  /// Moves as many of the field's leading bits as fit into the codes.
  void take(key_field& field);
  [[nodiscard]] column_view codes();

 private:
  column codes_;
  int bits_ = 0;
};

}  // namespace kvtool::detail::cpu
