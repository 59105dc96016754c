#include "cli/key_columns.hpp"

#include <kvtool/detail/fail.hpp>

#include <algorithm>

#include "columns/compound_key.hpp"
#include "columns/elements.hpp"
#include "columns/missing.hpp"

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
  numbers.may_be_missing = false;
  key_columns keys({std::move(numbers)});
  keys.has_times_ = false;
  return keys;
}

column key_columns::encode(const io::batch_view& parts, std::uint8_t mark) const {
  io::batch made;
  io::batch_view packed;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    column_view part = parts[i];
    if (parts_[i].may_be_missing)
      packed.push_back(made.emplace_back(detail::missing_flags(part, mark)));
    if (part.validity() != nullptr) part = made.emplace_back(detail::filled(part));
    if (!parts_[i].time_type.empty()) part = made.emplace_back(shifted(part, -1));
    packed.push_back(part);
  }
  return is_packed() ? detail::pack_keys(packed) : std::move(made.back());
}

io::batch key_columns::decode(column_view keys) const {
  if (!is_packed()) return detail::batch_of(shifted(keys, 1));
  std::vector<dtype> types;
  for (const io::field& each : parts_) {
    if (each.may_be_missing) types.push_back(dtype::u8);
    types.push_back(each.type);
  }
  io::batch unpacked = detail::unpack_keys(keys, types);
  io::batch parts;
  auto next = unpacked.begin();
  for (const io::field& each : parts_) {
    const std::uint8_t* marks = each.may_be_missing ? next++->as<std::uint8_t>() : nullptr;
    column& part =
        parts.emplace_back(each.time_type.empty() ? std::move(*next) : shifted(*next, 1));
    if (marks != nullptr)
      detail::mark_missing(part, [&](std::size_t row) { return marks[row] != 0; });
    ++next;
  }
  return parts;
}

std::string key_columns::describe(column_view key) const {
  if (!is_encoded()) return detail::describe(key, 0);
  std::string shown;
  for (const column& part : decode(key))
    shown +=
        (shown.empty() ? "" : ", ") + (part.is_missing(0) ? "null" : detail::describe(part, 0));
  return is_compound() ? "(" + shown + ")" : shown;
}

}  // namespace kvtool::cli
