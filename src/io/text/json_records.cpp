#include "io/text/json_records.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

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
class member_listener : public nlohmann::json::json_sax_t {
 public:
  void parse(std::string_view record) {
    start_ = record.data();
    if (record.empty()) fail("the JSON is damaged by a comma with nothing after it; remove that");
    std::string standard;
    if (record.find("NaN") != npos || record.find("Infinity") != npos)
      record = standard = with_quoted_specials(record);
    nlohmann::json::sax_parse(record.begin(), record.end(), this);
  }

  bool null() final { return scalar({}, cell_kind::absent); }
  bool boolean(bool value) final { return scalar(value ? "1" : "0", cell_kind::boolean); }
  bool number_integer(std::int64_t value) final { return scalar(std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) final { return scalar(std::to_string(value)); }
  bool number_float(double /*value*/, const std::string& digits) final { return scalar(digits); }
  bool binary(nlohmann::json::binary_t& /*bytes*/) final { fail_shape(start_, "binary"); }
  bool string(std::string& text) final {
    // JSON has no other way to write these numbers.
    const bool is_number = text == "nan" || text == "inf" || text == "-inf";
    return scalar(text, is_number ? cell_kind::bare : cell_kind::string);
  }

  bool start_object(std::size_t /*size*/) final {
    if (depth_++ == 1) hear_nested();
    return true;
  }
  bool start_array(std::size_t size) final {
    if (depth_ == 0) fail_shape(start_, "an array in place of an object");
    return start_object(size);
  }
  bool end_object() final { return --depth_, true; }
  bool end_array() final { return --depth_, true; }
  bool key(std::string& name) final {
    if (depth_ == 1) hear_name(name);
    return true;
  }

  bool parse_error(std::size_t /*byte*/, const std::string& token,
                   const nlohmann::json::exception& error) final {
    constexpr int number_overflow = 406;
    if (error.id == number_overflow) fail(quote(token) + " is too large for any type; correct it");
    fail("the JSON is damaged at " + quote(token) + "; save it again");
  }

 protected:
  virtual void hear_name(const std::string& name) = 0;
  virtual void hear_value(std::string_view /*text*/, cell_kind /*kind*/) {}
  virtual void hear_nested() {}

  [[noreturn]] void fail(const std::string& problem) const { throw text_problem(start_, problem); }

 private:
  bool scalar(std::string_view text, cell_kind form = cell_kind::bare) {
    if (depth_ == 0) fail_shape(start_, "a single value in place of an object");
    if (depth_ == 1) hear_value(text, form);
    return true;
  }

  const char* start_ = nullptr;
  std::size_t depth_ = 0;
};

class name_collector final : public member_listener {
 public:
  explicit name_collector(std::vector<std::string>& names)
      : names_(names), known_(names.begin(), names.end()) {}

 private:
  void hear_name(const std::string& name) override {
    if (!known_.insert(name).second) return;
    if (names_.size() == most_json_names)
      fail(fmt::format("the objects have more than {} names, which is the limit", most_json_names));
    names_.push_back(name);
  }

  std::vector<std::string>& names_;
  std::set<std::string> known_;
};

class cell_collector final : public member_listener {
 public:
  cell_collector(const record_shape& shape, cell_grid& grid)
      : shape_(shape), grid_(grid), member_(shape.slot_named.end()) {}

  void add_row(std::string_view record) {
    seen_.assign(shape_.slots, false);
    for (std::size_t slot = 0; slot < shape_.slots; ++slot) grid_.next(slot) = cell_grid::absent();
    parse(record);
    grid_.end_row(record.data());
  }

 private:
  [[nodiscard]] bool is_wanted() const { return member_ != shape_.slot_named.end(); }

  void hear_name(const std::string& name) override {
    member_ = shape_.slot_named.find(name);
    if (!is_wanted()) return;
    if (seen_[member_->second]) fail("the object has " + quote(name) + " twice; remove one");
    seen_[member_->second] = true;
  }
  void hear_value(std::string_view text, cell_kind form) override {
    if (is_wanted()) grid_.next(member_->second) = {grid_.keep(text), form};
  }
  void hear_nested() override {
    if (is_wanted())
      fail(quote(member_->first) +
           " holds an object or array; choose flat columns with --key and --value");
  }

  const record_shape& shape_;
  cell_grid& grid_;
  std::map<std::string, std::uint32_t>::const_iterator member_;
  std::vector<bool> seen_;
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
  for (name_collector collector(names); !text.empty();) {
    if (const auto record = take_record(text, shape)) collector.parse(*record);
  }
}

void split_json(std::string_view& text, const record_shape& shape, cell_grid& grid) {
  for (cell_collector collector(shape, grid); !text.empty() && !grid.is_full();) {
    if (const auto record = take_record(text, shape.syntax.json.value()))
      collector.add_row(*record);
  }
}

}  // namespace kvtool::io
