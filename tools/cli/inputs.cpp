#include "cli/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "columns/convert.hpp"
#include "columns/string_layout.hpp"
#include "io/npy/time_text.hpp"

namespace kvtool::cli {
namespace {

using detail::is_text;

/// The first input that has rows, or else the first.
const input& leading(std::span<input> inputs) {
  const auto found =
      std::ranges::find_if(inputs, [](const input& each) { return !each.field(0).vacant; });
  return found != inputs.end() ? *found : inputs.front();
}

dtype common_part_type(std::span<input> inputs, std::size_t part) {
  std::optional<dtype> fixed;
  std::optional<dtype> adaptable;
  const input* last_fixed = nullptr;
  // A file without rows has a say only where it does not contradict the others.
  for (const bool vacant : {false, true}) {
    for (const input& each : inputs) {
      const dtype type = each.types()[part];
      if (each.field(part).vacant != vacant) continue;
      // Integers found in text have whatever type the other inputs need, and may be left as typed.
      if (each.field(part).inferred && !is_text(each.field(part).type)) {
        if (adaptable != dtype::u64) adaptable = type;
        continue;
      }
      const auto common = detail::common_type(fixed.value_or(type), type);
      if (!common && vacant) continue;
      if (!common) {
        throw format_error(fmt::format(
            "{} has keys of type {} and {} of type {}, and no type holds both exactly; give both "
            "one key type, for text with --key-type",
            last_fixed->name(), name_of(*fixed), each.name(), name_of(type)));
      }
      fixed = common;
      last_fixed = &each;
    }
  }
  if (!fixed || !adaptable) return fixed ? *fixed : adaptable.value();
  return detail::common_type(*fixed, *adaptable)
      .value_or(detail::is_float(*fixed) ? dtype::f64 : *fixed);
}

void require_one_unit(std::span<input> inputs, std::size_t index) {
  const input& model = leading(inputs);
  const auto unit_of = [&](const input& each) {
    const std::string& type = each.field(index).time_type;
    return type.empty() ? "none" : type;
  };
  for (const input& each : inputs) {
    if (each.field(index).vacant || unit_of(each) == unit_of(model)) continue;
    throw format_error(fmt::format("{} has times of type {} and {} has {}; save both with one type",
                                   model.name(), unit_of(model), each.name(), unit_of(each)));
  }
}

/// Keys such as 7.0 are integers where they meet numbers. Keys that stay text must not hide one of
/// another file's integers behind another spelling.
void match_spellings(std::span<input> inputs, std::size_t part) {
  const auto has_text = [&](const input& each) { return is_text(each.field(part).type); };
  const auto has_numbers = [&](const input& each) {
    return !has_text(each) && !each.field(part).vacant;
  };
  if (std::ranges::none_of(inputs, has_numbers)) return;
  if (std::ranges::all_of(inputs, [&](const input& each) {
        return !has_text(each) ||
               (each.field(part).inferred && each.field(part).cells.has_only_whole_floats());
      })) {
    for (input& each : inputs) {
      if (has_text(each)) each.convert_to(part, dtype::i64);
    }
    return;
  }
  io::cell_survey texts;
  for (const input& each : inputs) {
    if (has_text(each) && each.field(part).inferred) texts.add(each.field(part).cells);
  }
  for (const input& each : inputs) {
    if (!has_numbers(each) || !each.field(part).inferred || !texts.may_respell(1)) continue;
    // Only all of its cells show whether it has such an integer.
    if (each.source().is_guessed()) throw io::wrong_guess();
    if (!texts.may_respell(each.field(part).cells.shortest_integer())) continue;
    throw format_error(fmt::format(
        "{} has keys such as 7 in {}, and {} such as {}; give --key-type with a type of number to "
        "match them, or str to keep them apart",
        each.name(), detail::quote(each.field(part).name),
        std::ranges::find_if(inputs, has_text)->name(),
        texts.has(io::cell_survey::sign::padded) ? "007" : "7.0"));
  }
}

}  // namespace

input::input(std::unique_ptr<io::source> opened)
    : source_(std::move(opened)), types_(source_->fields().size()), refuses_nat_(types_.size()) {
  std::ranges::transform(source_->fields(), types_.begin(), &io::field::type);
}

void input::convert_to(std::size_t index, dtype type) {
  types_.at(index) = type;
  // Parsing an integer as a float could round it, where converting it checks.
  const io::field& field = source_->fields()[index];
  if (field.vacant || (field.inferred && (!detail::is_float(type) || is_text(field.type))))
    source_->read_as(index, type);
}

std::size_t input::add_spelling(std::size_t index) {
  source_->add_spelling(index);
  types_.push_back(dtype::str);
  refuses_nat_.push_back(false);
  return types_.size() - 1 - key_parts();
}

void input::notice(std::string_view key_text) const {
  if (!watching_ || seen() == key_bytes::other || detail::is_ascii(key_text)) return;
  if (!detail::is_utf8(key_text)) {
    seen_->bytes = key_bytes::other;
  } else if (key_bytes before = key_bytes::ascii; seen() == before) {
    seen_->bytes.compare_exchange_strong(before, key_bytes::utf8);
  }
}

void input::prepare(io::batch_view& rows, io::batch& made) const {
  made.resize(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].type() != types_[i])
      rows[i] = made[i] = column(detail::converted(rows[i], types_[i]).view());
    if (is_text(types_[i])) notice(detail::chars_of(rows[i]));
    const io::field& field = source_->fields()[i];
    if (field.time_type.empty()) continue;
    const std::span ticks(rows[i].as<std::int64_t>(), rows[i].size());
    const auto nat = std::ranges::find_if(ticks, [&](const std::int64_t& tick) {
      return tick == io::not_a_time && !rows[i].is_missing(&tick - ticks.data());
    });
    if (nat == ticks.end()) continue;
    if (refuses_nat_[i])
      throw format_error(source_->name() + ": field " + detail::quote(field.name) +
                         " has a NaT; leave out those rows");
    if (i < key_parts() && (i != 0 || nat == ticks.begin())) seen_->early_nat = true;
  }
  if (!keys_.is_encoded()) {
    if (rows.front().validity() == nullptr) return;
    throw format_error(source_->name() +
                       ": a key is missing, and so has no bin; give --skip-missing");
  }
  rows.front() = made.front() =
      keys_.encode({rows.begin(), rows.begin() + key_parts()}, missing_mark_);
  rows.erase(rows.begin() + 1, rows.begin() + key_parts());
  made.erase(made.begin() + 1, made.begin() + key_parts());
}

io::batch input::read(std::size_t most_bytes) {
  io::batch stored = source_->read(key_parts() > 1 ? most_bytes / 2 : most_bytes);
  io::batch_view rows = io::view_of(stored);
  io::batch made;
  prepare(rows, made);
  // What was not made anew is as it was stored.
  for (std::size_t i = keys_.is_encoded() ? 1 : 0; i < made.size(); ++i) {
    const std::size_t index = i == 0 ? 0 : i + key_parts() - 1;
    if (stored[index].type() == types_[index]) made[i] = std::move(stored[index]);
  }
  return made;
}

bool input::scan(std::size_t file_bytes, const io::row_consumer& consume) {
  return source_->scan(file_bytes, [&](std::size_t worker, io::batch_view rows) {
    io::batch made;
    prepare(rows, made);
    consume(worker, rows);
  });
}

void require_one_encoding(std::span<const input> inputs, stream::peers& team) {
  std::vector<std::uint8_t> own;
  own.reserve(inputs.size());
  for (const input& each : inputs) own.push_back(static_cast<std::uint8_t>(each.seen()));
  const std::vector<io::batch> ranks = team.all_gather({own});
  std::map<key_bytes, std::string> example;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (const io::batch& each : ranks)
      own[i] = std::max(own[i], each.front().as<std::uint8_t>()[i]);
    example[static_cast<key_bytes>(own[i])] = inputs[i].name();
  }
  if (!example.contains(key_bytes::utf8) || !example.contains(key_bytes::other)) return;
  throw format_error(
      fmt::format("{} has keys in UTF-8 and {} has some that are not, so equal names would not "
                  "match; give --encoding latin1, or --encoding bytes to compare them as they are",
                  example[key_bytes::utf8], example[key_bytes::other]));
}

io::schema unify_keys(std::span<input> inputs) {
  io::schema parts = leading(inputs).source().fields();
  parts.resize(leading(inputs).key_parts());
  for (const input& each : inputs) {
    if (each.key_parts() == parts.size()) continue;
    throw usage_error(fmt::format(
        "the key has {} columns in {} and {} in {}; give as many --key, or --query-key, for each",
        parts.size(), leading(inputs).name(), each.key_parts(), each.name()));
  }
  for (std::size_t part = 0; part < parts.size(); ++part) {
    require_one_unit(inputs, part);
    match_spellings(inputs, part);
    parts[part].type = common_part_type(inputs, part);
    for (input& each : inputs) {
      each.convert_to(part, parts[part].type);
      parts[part].may_be_missing |= each.field(part).may_be_missing;
    }
  }
  return parts;
}

void unify_kind(std::span<input> inputs, std::size_t index) {
  require_one_unit(inputs, index);
  const auto has_text = [&](const input& each) { return is_text(each.types()[index]); };
  if (std::ranges::none_of(inputs, has_text)) {
    io::cell_survey all;
    for (const input& each : inputs) {
      const bool had_currency = all.first_currency() != 0;
      all.add(each.field(index).cells);
      if (!had_currency || !all.mixes_currencies()) continue;
      throw format_error(each.name() +
                         ": its amounts have another currency than an earlier file's; convert them "
                         "to one");
    }
    return;
  }
  for (input& each : inputs) {
    const io::field& field = each.field(index);
    if (!has_text(each) && !field.inferred && !field.vacant) {
      throw format_error(fmt::format(
          "{} has numbers in {} where {} has text; choose columns of one kind with "
          "--value, or give --value-type str",
          each.name(), detail::quote(field.name), std::ranges::find_if(inputs, has_text)->name()));
    }
    each.convert_to(index, dtype::str);
  }
}

io::schema unify_values(std::span<input> inputs) {
  const input& model = leading(inputs);
  io::schema values(model.source().fields().begin() + model.key_parts(),
                    model.source().fields().end());
  for (std::size_t i = 0, index = model.key_parts(); i < values.size(); ++i, ++index) {
    unify_kind(inputs, index);
    dtype& type = values[i].type = model.types()[index];
    for (const input& each : inputs) type = detail::common_value_type(type, each.types()[index]);
    for (input& each : inputs) each.convert_to(index, type);
  }
  return values;
}

}  // namespace kvtool::cli
