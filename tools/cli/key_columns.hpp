// How the key that the commands work with stands to the columns of a file.
#pragma once

#include "io/schema.hpp"

namespace kvtool::cli {

class key_columns {
 public:
  key_columns() = default;
  /// One column alone is called `key`, unless it `keeps_name`.
  explicit key_columns(io::schema parts, bool keeps_name = false);
  /// One column of numbers that are the keys as they stand, as those of bins are.
  static key_columns plain(io::field numbers);

  /// As the output names them.
  [[nodiscard]] const io::schema& fields() const { return parts_; }
  [[nodiscard]] dtype type() const { return is_packed() ? dtype::str : parts_.front().type; }
  [[nodiscard]] bool is_compound() const { return parts_.size() > 1; }
  /// Whether the keys are other than their one column.
  [[nodiscard]] bool is_encoded() const { return !parts_.empty() && (is_packed() || has_times_); }
  [[nodiscard]] bool has_times() const { return has_times_; }

  // These two are for keys that are encoded.

  /// One column that sorts as the rows of `parts` do, with NaT after all other times and a missing
  /// part after that. Missing parts are equal if they have the same `mark`, which is not 0.
  [[nodiscard]] column encode(const io::batch_view& parts, std::uint8_t mark) const;
  [[nodiscard]] io::batch decode(column_view keys) const;

  /// One key, for a message.
  [[nodiscard]] std::string describe(column_view key) const;

 private:
  [[nodiscard]] bool is_packed() const { return is_compound() || parts_.front().may_be_missing; }

  io::schema parts_;
  bool has_times_ = false;
};

}  // namespace kvtool::cli
