// The errors that every backend raises, worded once. Rows are passed from 0 and printed from 1.
#pragma once

#include <kvtool/column.hpp>
#include <kvtool/detail/config.hpp>
#include <kvtool/equal_bins.hpp>
#include <kvtool/error.hpp>
#include <kvtool/options.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace kvtool::detail {

/// Element `row` of a column in host memory, in the shortest form that reads back exactly.
std::string describe(column_view keys, std::size_t row);
std::string describe(wide_int value);

/// Which input an error is about, when a call has two.
enum class operand : std::uint8_t { only, first, second };

[[noreturn]] void fail_unsorted(std::uint64_t row, operand which = operand::only);
[[noreturn]] void fail_negative_count(std::uint64_t row);
[[noreturn]] void fail_too_many_rows(std::uint64_t row);
[[noreturn]] void fail_result_overflow(std::string_view key, dtype result);
[[noreturn]] void fail_outside_bins(std::string_view key, wide_int min, std::size_t bins);
[[noreturn]] void fail_outside_range(std::string_view value, const equal_bins& range);
[[noreturn]] void fail_allocation(std::size_t bytes, std::string_view where);

/// Throws unless the range is finite and its edges differ in the precision they are compared in.
void require_valid(const equal_bins& range, bool single_precision);

/// Throws unless a quantile's share is from 0 to 1.
void require_share(double share);

void require_same_size(std::size_t keys, std::size_t values);

struct byte_range {
  const std::byte* first;
  std::size_t size;
};

/// Throws invalid_argument if an output overlaps an input.
void require_apart(byte_range input, byte_range output);

/// False if so many bytes can surely not be allocated, in host memory or on the current GPU.
bool host_may_hold(std::uint64_t bytes);
bool gpu_may_hold(std::uint64_t bytes);
/// Throws out_of_memory, with the size, unless a join's result passes such a test.
void require_room_for_pairs(std::uint64_t pairs,
                            const std::function<bool(std::uint64_t)>& may_hold);

/// The bins of a dense histogram, or too_many_bins. `needed` is how many the largest key takes,
/// and is used when the options give no number.
std::size_t checked_bins(const dense_options& options, std::uint64_t needed);

}  // namespace kvtool::detail
