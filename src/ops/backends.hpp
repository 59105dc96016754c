// Chooses the site for a host call.
#pragma once

#include <memory>

#include <kvtool/host.hpp>

#include "site/site.hpp"

namespace kvtool::detail {

/// What a call would cost, as far as can be told without doing it.
struct work_estimate {
  /// Rows that the CPU would have to sort or search.
  std::size_t rows_to_order = 0;
  /// Bytes of input that the GPU would have to be sent.
  std::size_t bytes = 0;
  /// The GPU memory that the call takes, beyond a few times `bytes`.
  std::size_t extra_device_bytes = 0;
  /// The bytes are still in a file, from which either backend has to read them.
  bool is_unread = false;

  friend work_estimate operator+(work_estimate a, work_estimate b) {
    return {a.rows_to_order + b.rows_to_order, a.bytes + b.bytes,
            a.extra_device_bytes + b.extra_device_bytes};
  }
};

/// `rows`, or fewer if `keys`, which are a sample of them, seem in order or in a narrow range.
std::size_t rows_to_order(column_view keys, std::size_t rows, input_order order = input_order::any);

/// For ordering rows, which may have no values.
work_estimate table_work(table_view rows, input_order order = input_order::any);
/// For counting the tokens of a text, whose number is estimated from a sample.
work_estimate text_work(std::string_view text, const token_options& options);

/// Whether a GPU, if there is one, would be first to do this work so many `times`.
bool gpu_finishes_first(work_estimate work, double times = 1);

/// It takes and gives columns in host memory.
std::unique_ptr<site> choose_site(execution how, work_estimate work);

/// Each distinct key with the unrounded sum of its values: a wide_int or a float_sum, stored in a
/// column of i64 words.
column_table exact_sums(table_view rows, execution how);

}  // namespace kvtool::detail
