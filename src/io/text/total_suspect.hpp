// A row that may be the total of a table: a first or last one that is labelled so, or a last one
// with an empty key. It is the total if its number is the sum of two or more others.
#pragma once

#include <array>

#include "io/text/text_columns.hpp"

namespace kvtool::io {

class total_suspect {
 public:
  enum class place : std::uint8_t { first, last };

  /// Of a column's numbers, read with one of the decimal marks.
  struct sum {
    double total = 0;
    double magnitude = 0;
    std::uint64_t terms = 0;
  };
  /// One for each of the row's numbers.
  using sums = std::vector<sum>;

  /// The first or last row of `text` that has a number, if it is suspect.
  static std::optional<total_suspect> find(std::string_view text, const text_columns& table,
                                           place where);

  /// In the text in which it was found.
  [[nodiscard]] const char* start() const { return start_; }

  /// `text` is whole records. Any thread may call it.
  [[nodiscard]] sums sums_of(std::string_view text) const;
  void add(const sums& part);
  /// Once all the rows have been added, this one too.
  [[nodiscard]] bool is_total() const;
  /// The same where only the first rows could be added.
  [[nodiscard]] bool may_be_total() const;

 private:
  struct number {
    std::size_t slot;
    char mark;
    double value;
    /// How far rounding to the digits that it shows may have moved each term.
    double slack;
    /// Whether it can show that the row is a total, whatever the row's other numbers are.
    bool decides;
    sum all = {};
  };

  record_shape shape_;
  const char* start_ = nullptr;
  std::vector<number> numbers_;
};

}  // namespace kvtool::io
