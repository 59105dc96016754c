#include "cli/key_columns.hpp"

#include <kvtool/detail/fail.hpp>

#include <algorithm>

#include "columns/compound_key.hpp"
#include "columns/elements.hpp"

namespace kvtool::cli {
namespace {

/// NaT is the least i64, so one tick earlier it comes round to the greatest.
column shifted(column_view ticks, std::int64_t by) {
  column result(dtype::i64, ticks.size());
  const auto* from = detail::typed<std::uint64_t>(ticks.bytes());
  std::transform(from, from + ticks.size(), detail::typed<std::uint64_t>(result.bytes()),
                 [by](std::uint64_t tick) { return tick + by; });
  return result;
}

}  // namespace

key_columns::key_columns(io::schema parts, bool keeps_name)
    : parts_(std::move(parts)), has_times_(std::ranges::any_of(parts_, [](const io::field& each) {
        return !each.time_type.empty();
      })) {
  if (!is_compound() && !keeps_name) parts_.front().name = "key";
}

key_columns key_columns::plain(io::field numbers) {
  key_columns keys({std::move(numbers)});
  keys.has_times_ = false;
  return keys;
}

column key_columns::encode(io::batch_view parts) const {
  io::batch made(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!parts_[i].time_type.empty()) parts[i] = made[i] = shifted(parts[i], -1);
  }
  return is_compound() ? detail::pack_keys(parts) : std::move(made.front());
}

io::batch key_columns::decode(column_view keys) const {
  if (!is_compound()) return detail::batch_of(shifted(keys, 1));
  std::vector<dtype> types(parts_.size());
  std::ranges::transform(parts_, types.begin(), &io::field::type);
  io::batch parts = detail::unpack_keys(keys, types);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!parts_[i].time_type.empty()) parts[i] = shifted(parts[i], 1);
  }
  return parts;
}

std::string key_columns::describe(column_view key) const {
  if (!is_encoded()) return detail::describe(key, 0);
  std::string shown;
  for (const column& part : decode(key))
    shown += (shown.empty() ? "" : ", ") + detail::describe(part, 0);
  return is_compound() ? "(" + shown + ")" : shown;
}

}  // namespace kvtool::cli
