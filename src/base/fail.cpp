#include <kvtool/detail/fail.hpp>

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "base/key_overflow.hpp"
#include "base/text_escape.hpp"
#include "columns/elements.hpp"
#include "os/free_memory.hpp"

namespace kvtool::detail {
namespace {

/// 8 GiB of counts. More than this is nearly always a stray key, so it takes an explicit request.
constexpr std::uint64_t most_inferred_bins = std::uint64_t{1} << 30;
constexpr std::uint64_t most_requested_bins = std::uint64_t{1} << 40;

std::string row_name(std::uint64_t row) { return "row " + std::to_string(row + 1); }

}  // namespace

std::string describe(column_view keys, std::size_t row) {
  if (keys.is_missing(row)) return "(missing)";
  if (is_text(keys.type())) return quote(keys.string_at(row));
  if (is_half(keys.type())) {
    const auto wide = static_cast<float>(value_reader(keys).real(row));
    return describe({&wide, 1}, 0);
  }
  return with_type(keys.type(), [&](auto zero) {
    std::array<char, 32> text{};
    const auto key = load<decltype(zero)>(keys.bytes(), row);
    return std::string(text.data(), std::to_chars(text.begin(), text.end(), key).ptr);
  });
}

std::string describe(wide_int value) {
  std::string digits;
  for (auto rest = static_cast<wide_uint>(value < 0 ? -value : value); rest != 0; rest /= 10) {
    digits.insert(digits.begin(), static_cast<char>('0' + rest % 10));
  }
  return value == 0 ? "0" : value < 0 ? "-" + digits : digits;
}

void fail_unsorted(std::uint64_t row, operand which) {
  const std::string input = which == operand::only    ? "the input"
                            : which == operand::first ? "the first input"
                                                      : "the second input";
  throw unsorted_input(input + " was declared sorted, but the key in " + row_name(row) +
                       " is below the one before it; leave out the sorted hint");
}

void fail_negative_count(std::uint64_t row) {
  throw negative_count("the count in " + row_name(row) + " is negative; counts must be 0 or more");
}

void fail_too_many_rows(std::uint64_t row) {
  throw overflow_error("the total of the counts overflows 64 bits at " + row_name(row) +
                       "; check that these are counts");
}

key_overflow::key_overflow(std::string_view shown, std::string_view stored, dtype result_type)
    : overflow_error("the result for key " + std::string(shown) + " overflows " +
                     std::string(name_of(result_type)) + "; use a wider or floating-point type"),
      key(std::make_shared<std::string>(stored)),
      result(result_type) {}

void fail_result_overflow(std::string_view key, dtype result) {
  throw key_overflow(key, key, result);
}

void fail_overflow_at(column_view keys, std::size_t row, dtype result) {
  const std::string shown = describe(keys, row);
  throw key_overflow(shown, is_text(keys.type()) ? keys.string_at(row) : shown, result);
}

void fail_outside_bins(std::string_view key, wide_int min, std::size_t bins) {
  throw key_out_of_range("key " + std::string(key) + " has no bin among the " +
                         std::to_string(bins) + " whole numbers from " + describe(min) +
                         "; change the lower bound or the number of bins, or drop outside keys");
}

void fail_outside_range(std::string_view value, const equal_bins& range) {
  throw key_out_of_range("value " + std::string(value) + " is outside the range " +
                         describe({&range.low, 1}, 0) + " to " + describe({&range.high, 1}, 0) +
                         "; widen the range, or drop outside values");
}

void require_valid(const equal_bins& range, bool single_precision) {
  if (range.bins == 0 || !(range.low < range.high) || !std::isfinite(range.high - range.low)) {
    throw invalid_argument(
        "equal-width bins need a finite range from low to high, and at least one bin");
  }
  const auto edge = [&](std::size_t bin) {
    return single_precision ? range.edge<float>(bin) : range.edge<double>(bin);
  };
  // Floats are sparsest at the ends of a range.
  if (range.bins > most_requested_bins || edge(0) >= edge(1) ||
      edge(range.bins - 1) >= edge(range.bins)) {
    throw too_many_bins(std::to_string(range.bins) +
                        " bins are narrower than the values' precision; ask for fewer");
  }
}

void fail_allocation(std::size_t bytes, std::string_view where) {
  throw out_of_memory("out of memory: could not get " + std::to_string(bytes) + " bytes from " +
                      std::string(where));
}

void require_share(double share) {
  if (!(share >= 0 && share <= 1)) throw invalid_argument("a quantile must be from 0 to 1");
}

void require_same_size(std::size_t keys, std::size_t values) {
  if (keys == values) return;
  throw invalid_argument("there are " + std::to_string(keys) + " keys but " +
                         std::to_string(values) + " values; each key needs one");
}

void require_apart(byte_range input, byte_range output) {
  const auto starts_within = [](byte_range a, byte_range b) {
    return a.size != 0 &&
           std::bit_cast<std::uintptr_t>(a.first) - std::bit_cast<std::uintptr_t>(b.first) < b.size;
  };
  if (starts_within(input, output) || starts_within(output, input))
    throw invalid_argument("an output overlaps an input; give the result memory of its own");
}

bool host_may_hold(std::uint64_t bytes) {
  // Asking takes as long as writing a few MiB.
  return bytes >> 26 == 0 || bytes <= free_host_bytes();
}

void require_room_for_pairs(std::uint64_t pairs,
                            const std::function<bool(std::uint64_t)>& may_hold) {
  constexpr std::uint64_t pair_bytes = 2 * sizeof(std::int64_t);
  if (pairs <= max_rows / pair_bytes && may_hold(pairs * pair_bytes)) return;
  throw out_of_memory("out of memory: the join has " +
                      (pairs > max_rows ? "over 2^63" : std::to_string(pairs)) + " pairs of " +
                      std::to_string(pair_bytes) + " bytes; join fewer rows that share a key");
}

std::size_t checked_bins(const dense_options& options, std::uint64_t needed) {
  if (options.bins) {
    if (*options.bins <= most_requested_bins) return *options.bins;
    throw too_many_bins(std::to_string(*options.bins) +
                        " bins are too many; use the sparse histogram");
  }
  if (needed <= most_inferred_bins) return needed;
  throw too_many_bins("the largest key needs more than " + std::to_string(most_inferred_bins) +
                      " bins; use the sparse histogram, or give the number of bins");
}

}  // namespace kvtool::detail
