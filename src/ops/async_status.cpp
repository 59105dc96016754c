// The exception that a status stands for.
#include <kvtool/async.hpp>
#include <kvtool/detail/fail.hpp>

namespace kvtool::async {

void check(const status& outcome) {
  namespace words = kvtool::detail;
  const status::wording& facts = outcome.detail;
  const auto row = static_cast<std::uint64_t>(outcome.fault_row);
  const words::wide_int min = facts.min_is_negative
                                  ? words::wide_int{static_cast<std::int64_t>(facts.min)}
                                  : words::wide_int{facts.min};
  const auto key = [&] {
    return words::describe({facts.key_type, reinterpret_cast<const std::byte*>(&facts.key), 1}, 0);
  };
  switch (outcome.fault) {
    case fault::none: return;
    case fault::negative_count: words::fail_negative_count(row);
    case fault::too_many_rows: words::fail_too_many_rows(row);
    case fault::key_out_of_range: words::fail_outside_bins(key(), min, facts.bins);
    case fault::overflow:
      words::fail_result_overflow(facts.bins != 0 ? words::describe(min + row) : key(),
                                  facts.result_type);
    case fault::too_little_room: break;
  }
  throw invalid_argument("the result has " + std::to_string(outcome.rows) +
                         " rows, but its outputs have room for " + std::to_string(row) +
                         "; give them a larger capacity");
}

}  // namespace kvtool::async
