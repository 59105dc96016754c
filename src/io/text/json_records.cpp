#include "io/text/json_records.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <functional>
#include <set>

#include "io/schema.hpp"

namespace kvtool::io {
namespace {

[[noreturn]] void fail_shape(const char* where, std::string_view shape) {
  throw text_problem(
      where,
      fmt::format("JSON must be an array of flat objects, or have one on each line, and this "
                  "is {}; reshape it, with jq for example",
                  shape));
}

/// Python writes NaN and Infinity bare. They become the strings that stand for those numbers.
std::string with_quoted_specials(std::string_view record) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> specials{
      {{"NaN", "\"nan\""}, {"Infinity", "\"inf\""}, {"-Infinity", "\"-inf\""}}};
  std::string text;
  for (bool is_in_string = false; !record.empty();) {
    const auto* special = std::ranges::find_if(specials, [&](const auto& each) {
      return !is_in_string && record.starts_with(each.first);
    });
    const std::string_view next =
        special != specials.end() ? special->first : record.substr(0, record[0] == '\\' ? 2 : 1);
    is_in_string = is_in_string != (next == "\"");
    text += special != specials.end() ? special->second : next;
    record.remove_prefix(next.size());
  }
  return text;
}

/// The place after the first comma that is in no string, object or array, or npos.
std::size_t array_record_end(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    switch (text[at]) {
      case '"':
        for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
        break;
      case '{':
      case '[': ++depth; break;
      case '}':
      case ']':
        if (depth-- == 0) return npos;
        break;
      case ',':
        if (depth == 0) return at + 1;
        break;
      default: break;
    }
  }
  return npos;
}

/// The text of the next value, without what parts it from the one after. Unset for a blank line.
std::optional<std::string_view> take_record(std::string_view& text, json_shape shape) {
  const bool is_array = shape == json_shape::array;
  const std::size_t end =
      is_array ? array_record_end(text) : std::min(text.find('\n'), text.size() - 1) + 1;
  const std::string_view record = trimmed(text.substr(0, end), white_space);
  text.remove_prefix(std::min(end, text.size()));
  if (record.empty()) return std::nullopt;
  if (!is_array) return record;
  if (end == npos && !record.ends_with(']'))
    throw text_problem(record.data(), "the JSON is damaged or cut short; save it again");
  return record.substr(0, record.size() - 1);
}

/// Hears the members of one object. Values that lie deeper are passed over.
class member_listener final : public nlohmann::json::json_sax_t {
 public:
  struct consumer {
    /// Returns whether the member's value is wanted.
    std::function<bool(const std::string& name)> name;
    /// Unset for an object or an array.
    std::function<void(std::optional<cell> value)> value = {};
  };

  static void parse(std::string_view record, const consumer& hear) {
    member_listener listener(record.data(), hear);
    if (record.empty())
      listener.fail("the JSON is damaged by a comma with nothing after it; remove that");
    std::string standard;
    if (record.find("NaN") != npos || record.find("Infinity") != npos)
      record = standard = with_quoted_specials(record);
    nlohmann::json::sax_parse(record.begin(), record.end(), &listener);
  }

  bool null() override { return scalar({}, cell_kind::absent); }
  bool boolean(bool value) override { return scalar(value ? "1" : "0", cell_kind::boolean); }
  bool number_integer(std::int64_t value) override {
    return scalar(is_wanted_ ? std::to_string(value) : "");
  }
  bool number_unsigned(std::uint64_t value) override {
    return scalar(is_wanted_ ? std::to_string(value) : "");
  }
  bool number_float(double /*value*/, const std::string& digits) override { return scalar(digits); }
  bool binary(nlohmann::json::binary_t& /*bytes*/) override { fail_shape(start_, "binary"); }
  bool string(std::string& text) override {
    // JSON has no other way to write these numbers.
    const bool is_number = text == "nan" || text == "inf" || text == "-inf";
    return scalar(text, is_number ? cell_kind::bare : cell_kind::string);
  }

  bool start_object(std::size_t /*size*/) override {
    if (depth_++ == 1 && is_wanted_) hear_.value(std::nullopt);
    return true;
  }
  bool start_array(std::size_t size) override {
    if (depth_ == 0) fail_shape(start_, "an array in place of an object");
    return start_object(size);
  }
  bool end_object() override { return --depth_, true; }
  bool end_array() override { return --depth_, true; }
  bool key(std::string& name) override {
    if (depth_ == 1) is_wanted_ = hear_.name(name);
    return true;
  }

  bool parse_error(std::size_t /*byte*/, const std::string& token,
                   const nlohmann::json::exception& error) override {
    constexpr int number_overflow = 406;
    if (error.id == number_overflow) fail(quote(token) + " is too large for any type; correct it");
    fail("the JSON is damaged at " + quote(token) + "; save it again");
  }

 private:
  member_listener(const char* start, const consumer& hear) : start_(start), hear_(hear) {}

  [[noreturn]] void fail(const std::string& problem) const { throw text_problem(start_, problem); }

  bool scalar(std::string_view text, cell_kind form = cell_kind::bare) {
    if (depth_ == 0) fail_shape(start_, "a single value in place of an object");
    if (depth_ == 1 && is_wanted_) hear_.value(cell{text, form});
    return true;
  }

  const char* start_;
  const consumer& hear_;
  bool is_wanted_ = false;
  std::size_t depth_ = 0;
};

}  // namespace

std::size_t json_array_start(std::string_view sample, bool is_whole) {
  const std::size_t bracket = sample.find_first_not_of(white_space);
  if (bracket == npos) fail_shape(sample.data(), "empty");
  if (sample[bracket] != '[')
    fail_shape(sample.data(), sample[bracket] == '{' ? "one object" : "a single value");
  return is_whole && trimmed(sample.substr(bracket + 1), white_space) == "]" ? sample.size()
                                                                             : bracket + 1;
}

std::vector<std::size_t> json_array_ends(std::string_view text, std::size_t step) {
  std::vector<std::size_t> ends;
  std::size_t last_end = 0;
  for (std::size_t size = 0; (size = array_record_end(text.substr(last_end))) != npos;) {
    last_end += size;
    if (last_end > (ends.empty() ? 0 : ends.back()) + step) ends.push_back(last_end);
  }
  if (last_end > (ends.empty() ? 0 : ends.back())) ends.push_back(last_end);
  return ends;
}

void collect_json_names(std::string_view text, json_shape shape, std::vector<std::string>& names) {
  for (std::set<std::string> known(names.begin(), names.end()); !text.empty();) {
    const auto record = take_record(text, shape);
    if (!record) continue;
    const auto add = [&](const std::string& name) {
      if (known.insert(name).second) names.push_back(name);
      if (names.size() <= most_json_names) return false;
      throw text_problem(
          record->data(),
          fmt::format("the objects have more than {} names, which is the limit", most_json_names));
    };
    member_listener::parse(*record, {add});
  }
}

void split_json(std::string_view& text, const record_shape& shape, cell_grid& grid) {
  std::optional<std::string_view> record;
  std::vector<bool> seen;
  auto member = shape.slot_named.end();
  const auto take_name = [&](const std::string& name) {
    member = shape.slot_named.find(name);
    if (member == shape.slot_named.end()) return false;
    if (seen[member->second])
      throw text_problem(record->data(), "the object has " + quote(name) + " twice; remove one");
    seen[member->second] = true;
    return true;
  };
  const auto take_value = [&](std::optional<cell> value) {
    if (!value) {
      throw text_problem(
          record->data(),
          quote(member->first) +
              " holds an object or array; choose flat columns with --key and --value");
    }
    grid.next(member->second) = {grid.keep(value->raw), value->kind};
  };
  const member_listener::consumer take{take_name, take_value};
  while (!text.empty() && !grid.is_full()) {
    record = take_record(text, shape.syntax.json.value());
    if (!record) continue;
    seen.assign(shape.slots, false);
    for (std::size_t slot = 0; slot < shape.slots; ++slot) grid.next(slot) = cell_grid::absent();
    member_listener::parse(*record, take);
    grid.end_row(record->data());
  }
}

}  // namespace kvtool::io
