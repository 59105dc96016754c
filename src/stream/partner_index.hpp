// The right rows of a join that are in memory, by key.
#pragma once

#include <kvtool/host_group_by.hpp>

#include <functional>
#include <optional>

#include "stream/key_dictionary.hpp"

namespace kvtool::detail::stream {

/// Which pairs of a left and a right row a join gives.
enum class pairing : std::uint8_t {
  /// Every pair with equal keys.
  inner,
  /// Also the left rows without a partner.
  left,
  /// Also the right rows without one.
  outer,
  /// Each left row with its first partner, if it has any.
  first,
  /// Only the left rows that have one, or that have none.
  semi,
  anti
};

inline bool takes_all_partners(pairing kind) { return kind <= pairing::outer; }

/// Of consecutive pairs, where -1 is no row.
using row_pairs =
    std::function<void(std::span<const std::int64_t> left, std::span<const std::int64_t> right)>;

class partner_index {
 public:
  /// There are fewer than 2^32 keys.
  partner_index(column_view keys, execution how);

  /// Gives the pairs in order of the left and then the right row, up to `most_pairs` at a time.
  void pair(column_view left_keys, pairing kind, std::size_t most_pairs, const row_pairs& consume);
  /// The rows that have had no partner so far.
  [[nodiscard]] std::vector<std::int64_t> unmatched() const;

 private:
  host::grouping groups_;
  std::optional<key_dictionary> dictionary_;
  /// For each group.
  std::vector<std::uint8_t> is_met_;
};

}  // namespace kvtool::detail::stream
