#include "cli/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "columns/compound_key.hpp"
#include "columns/convert.hpp"
#include "columns/string_layout.hpp"

namespace kvtool::cli {
namespace {

using detail::is_text;

/// Integers found in text have whatever type the other inputs need, and may be left as typed.
bool is_adaptable(const input& each, std::size_t part) {
  const io::field& field = each.source().fields()[part];
  return field.inferred && !is_text(field.type);
}

dtype common_part_type(std::span<input> inputs, std::size_t part) {
  std::optional<dtype> fixed;
  std::optional<dtype> adaptable;
  const input* last_fixed = nullptr;
  for (const input& each : inputs) {
    const dtype type = each.types()[part];
    if (is_adaptable(each, part)) {
      if (adaptable != dtype::u64) adaptable = type;
      continue;
    }
    const auto common = detail::common_type(fixed.value_or(type), type);
    if (!common) {
      throw format_error(fmt::format(
          "{} has keys of type {} and {} of type {}, and no type holds both exactly; give both one "
          "key type, for text with --key-type",
          last_fixed->source().name(), name_of(*fixed), each.source().name(), name_of(type)));
    }
    fixed = common;
    last_fixed = &each;
  }
  if (!fixed || !adaptable) return fixed ? *fixed : adaptable.value();
  return detail::common_type(*fixed, *adaptable)
      .value_or(detail::is_float(*fixed) ? dtype::f64 : *fixed);
}

}  // namespace

key_columns::key_columns(io::schema parts) : parts_(std::move(parts)) {
  if (!is_compound()) parts_.front().name = "key";
}

io::batch key_columns::unpack(column_view keys) const {
  std::vector<dtype> types(parts_.size());
  std::ranges::transform(parts_, types.begin(), &io::field::type);
  return detail::unpack_keys(keys, types);
}

input::input(const io::input_options& options, std::unique_ptr<io::source> opened)
    : source_(std::move(opened)),
      has_values_(options.columns.wanted == wanted::keys_and_value),
      types_(source_->fields().size()) {
  std::ranges::transform(source_->fields(), types_.begin(), &io::field::type);
}

void input::convert_to(std::size_t index, dtype type) {
  types_.at(index) = type;
  // Parsing an integer as a float could round it, where converting it checks.
  const io::field& field = source_->fields()[index];
  if (field.inferred && (!detail::is_float(type) || is_text(field.type)))
    source_->read_as(index, type);
}

column_table input::read(std::size_t most_bytes) {
  io::batch rows = source_->read(key_parts() > 1 ? most_bytes / 2 : most_bytes);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].type() != types_[i]) rows[i] = column(detail::converted(rows[i], types_[i]).view());
    if (!watching_ || !is_text(types_[i]) || detail::is_ascii(detail::chars_of(rows[i]))) continue;
    if (seen() != key_bytes::other)
      *seen_ = detail::is_utf8(detail::chars_of(rows[i])) ? key_bytes::utf8 : key_bytes::other;
  }
  column values = has_values_ ? std::move(rows.back()) : column();
  rows.resize(key_parts());
  return {rows.size() > 1 ? detail::pack_keys(io::view_of(rows)) : std::move(rows.front()),
          std::move(values)};
}

void require_one_encoding(std::span<const input> inputs, stream::peers& team) {
  std::map<key_bytes, std::string> example;
  for (const input& each : inputs)
    example[static_cast<key_bytes>(std::ranges::max(
        team.all_gather(static_cast<std::uint64_t>(each.seen()))))] = each.source().name();
  if (!example.contains(key_bytes::utf8) || !example.contains(key_bytes::other)) return;
  throw format_error(
      fmt::format("{} has keys in UTF-8 and {} has some that are not, so equal names would not "
                  "match; give --encoding latin1, or --encoding bytes to compare them as they are",
                  example[key_bytes::utf8], example[key_bytes::other]));
}

key_columns unify_keys(std::span<input> inputs) {
  io::schema parts = inputs.front().source().fields();
  parts.resize(inputs.front().key_parts());
  for (const input& each : inputs) {
    if (each.key_parts() != parts.size()) throw usage_error("give as many --query-key as --key");
  }
  for (std::size_t part = 0; part < parts.size(); ++part) {
    parts[part].type = common_part_type(inputs, part);
    for (input& each : inputs) each.convert_to(part, parts[part].type);
  }
  return key_columns(std::move(parts));
}

void unify_values(std::span<input> inputs) {
  dtype type = inputs.front().types().back();
  for (const input& each : inputs) type = detail::common_value_type(type, each.types().back());
  for (input& each : inputs) each.convert_to(each.types().size() - 1, type);
}

}  // namespace kvtool::cli
