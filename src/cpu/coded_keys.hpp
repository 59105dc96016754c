// Keys of any types and number of columns, as the one column that the CPU's algorithms take.
#pragma once

#include "columns/batch.hpp"
#include "columns/convert.hpp"
#include "cpu/groups.hpp"
#include "site/site.hpp"

namespace kvtool::detail::cpu {

/// On the CPU a result is a column, which a stage may also replace with one that it has made.
class column_result final : public result {
 public:
  column_result(column* target, const result_shape& known)
      : result(known, SIZE_MAX), rows(target != nullptr ? *target : own_) {
    rows = column(shape.type, 0);
  }

  std::byte* room(std::size_t size) override {
    if (__builtin_mul_overflow(size, shape.width, &size)) size = SIZE_MAX;
    return (rows = column(shape.type, size)).bytes();
  }
  [[nodiscard]] std::byte* written() override { return rows.bytes(); }
  void deliver(std::size_t /*size*/) override {}

  static column& of(result& any) { return static_cast<column_result&>(any).rows; }

 private:
  column own_;

 public:
  column& rows;
};

/// One column of numbers passes as it is. Other keys are numbered, and their ranks are the codes.
class coded_keys final : public key_codes {
 public:
  /// `more` may have no parts, and `out` may be null.
  coded_keys(const context& ctx, const key_columns& keys, const key_columns& more, batch* out);

  [[nodiscard]] result* distinct() override { return out_ != nullptr ? &distinct_ : nullptr; }
  void deliver(findings& found) override;
  [[nodiscard]] key_columns delivered() const override;

  /// The rows of the only input by group, whose codes go to `codes` unless that is null. Throws
  /// unsorted_input if the hint is false.
  std::shared_ptr<groups> number(input_order order, result* codes);
  /// Whether that costs nothing more.
  [[nodiscard]] bool is_numbered() const { return ranks_ != nullptr; }

 private:
  const context& ctx_;
  batch* out_;
  /// Of both inputs, end to end, if they are numbered.
  std::vector<value_rows> parts_;
  batch joined_;
  std::vector<converted> numbers_;
  std::shared_ptr<groups> ranks_;
  /// If the keys are one column of strings, the distinct ones.
  std::optional<column> dictionary_;
  column_result distinct_;
};

}  // namespace kvtool::detail::cpu
