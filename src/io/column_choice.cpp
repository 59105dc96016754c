#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/parse_whole.hpp"
#include "io/source.hpp"

namespace kvtool::io {
namespace {

using positions = std::vector<std::size_t>;

class column_chooser {
 public:
  column_chooser(const std::string& file, const std::vector<std::string>& names,
                 const column_request& request)
      : file_(file), names_(names), request_(request) {
    for (std::size_t i = 0; i < names.size(); ++i) by_name_.emplace(lower_case(names[i]), i);
  }

  /// The keys and the values.
  std::pair<positions, positions> choose() {
    using kind = column_request::kind;
    for (const std::string& key : request_.keys) keys_.push_back(find(key));
    for (const value_request& value : request_.values) values_.push_back(find(value.name));
    switch (request_.wanted) {
      case kind::everything:
        if (!keys_.empty() || !values_.empty()) break;
        keys_ = {0};
        values_ = other_than(keys_);
        break;
      case kind::whole_rows:
      case kind::keys:
        if (keys_.empty() && names_.size() > 1 && !request_.usual_key.empty())
          keys_ = {find(request_.usual_key)};
        follow_earlier();
        if (keys_.empty()) keys_ = only_other_than({}, "choose the key column with --key");
        break;
      case kind::value:
        if (values_.empty()) values_ = only_other_than({}, "choose the value column with --value");
        break;
      case kind::keys_and_value: complete_table();
    }
    require_same_places();
    if (request_.wanted == kind::whole_rows) values_ = other_than({});
    return {keys_, values_};
  }

 private:
  /// An exact name wins over one in another letter case.
  [[nodiscard]] positions named(const std::string& wanted) const {
    positions exact;
    positions alike;
    for (auto [at, end] = by_name_.equal_range(lower_case(wanted)); at != end; ++at)
      (names_[at->second] == wanted ? exact : alike).push_back(at->second);
    return exact.empty() ? alike : exact;
  }

  /// A name wins over a number.
  [[nodiscard]] std::size_t find(const std::string& wanted) const {
    const positions found = named(wanted);
    if (found.size() > 1) fail("several columns are named " + quote(wanted) + ", so give a number");
    if (!found.empty()) return found.front();
    const std::size_t number = column_number(wanted);
    if (number == 0 || number > names_.size()) fail("there is no column " + quote(wanted));
    return number - 1;
  }

  /// Unset unless each name is that of one column.
  [[nodiscard]] std::optional<positions> all_named(const std::vector<std::string>& wanted) const {
    positions all;
    for (const std::string& name : wanted) {
      const positions found = named(name);
      if (found.size() != 1) return std::nullopt;
      all.push_back(found.front());
    }
    return all;
  }

  [[nodiscard]] positions other_than(positions taken) const {
    std::ranges::sort(taken);
    positions others;
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (!std::ranges::binary_search(taken, i)) others.push_back(i);
    }
    return others;
  }

  [[nodiscard]] positions only_other_than(const positions& taken,
                                          const std::string& problem) const {
    positions others = other_than(taken);
    if (others.size() != 1) fail(problem);
    return others;
  }

  [[noreturn]] void fail(const std::string& problem) const {
    constexpr std::size_t most_listed = 30;
    std::string list;
    for (std::size_t i = 0; i < std::min(names_.size(), most_listed); ++i)
      list += (i == 0 ? "" : ", ") + quote(names_[i]);
    throw format_error(file_ + ": " + problem + "; the columns are " + list +
                       (names_.size() > most_listed ? ", ..." : ""));
  }

  /// Fills in what was not asked for, where this file has the names that an earlier one had.
  void follow_earlier() {
    const bool has_values = request_.wanted == column_request::kind::keys_and_value;
    for (const chosen_names& earlier : request_.earlier) {
      const auto keys = all_named(earlier.keys);
      if (keys_.empty() && keys && std::ranges::find_first_of(*keys, values_) == keys->end())
        keys_ = *keys;
      if (!has_values || request_.takes_all_values || !values_.empty() ||
          (!earlier.keys.empty() && keys != keys_))
        continue;
      if (const auto values = all_named(earlier.values)) values_ = *values;
    }
  }

  /// Puts the values in the order in which an earlier file had their names.
  void pair_by_name(const std::vector<std::string>& theirs) {
    const auto name_at = [&](std::size_t index) -> const std::string& { return names_[index]; };
    if ((theirs.size() == 1 && values_.size() == 1) ||
        std::ranges::equal(values_, theirs, {}, name_at))
      return;
    const auto paired = all_named(theirs);
    if (!paired || paired->size() != values_.size() || other_than(*paired) != other_than(values_)) {
      fail(
          "its columns do not all have the names of the other table's; choose those to compare "
          "with --value");
    }
    values_ = *paired;
  }

  void complete_table() {
    follow_earlier();
    if (!values_.empty()) {
      if (keys_.empty()) keys_ = only_other_than(values_, "choose the key column with --key");
      return;
    }
    if (request_.takes_lists && (names_.size() == 1 || other_than(keys_).empty())) {
      if (keys_.empty()) keys_ = {0};
      return;
    }
    if (names_.size() == 1)
      fail("there are keys but no values; give a table, or name a second file with --values");
    if (keys_.empty()) {
      // kvtool writes a compound key before one of these names.
      if (names_.size() > 2 && names_.back() != "count" && names_.back() != "value")
        fail("choose the columns with --key and --value");
      keys_ = other_than({names_.size() - 1});
    }
    values_ = other_than(keys_);
    if (values_.empty() || (values_.size() > 1 && !request_.takes_all_values))
      fail("choose the value column with --value");
    if (request_.takes_all_values && !request_.earlier.empty() &&
        !request_.earlier.front().values.empty())
      pair_by_name(request_.earlier.front().values);
  }

  /// Throws if a column was taken for its place, where an earlier file had another of this one's.
  void require_same_places() const {
    const std::vector<std::string> asked = request_.names();
    const auto is_asked_for = [&](std::size_t index) {
      return std::ranges::any_of(
          asked, [&](const std::string& name) { return named(name) == positions{index}; });
    };
    for (const chosen_names& earlier : request_.earlier) {
      for (const bool of_keys : {true, false}) {
        const std::vector<std::string>& theirs = of_keys ? earlier.keys : earlier.values;
        const positions& ours = of_keys ? keys_ : values_;
        for (std::size_t i = 0; i < std::min(theirs.size(), ours.size()); ++i) {
          const positions same = named(theirs[i]);
          if (same.size() != 1 || same.front() == ours[i] || is_asked_for(ours[i])) continue;
          fail(
              fmt::format("column {} ({}) stands where an earlier file had {}, which is column {} "
                          "here; give {} a name to match columns by it",
                          ours[i] + 1, quote(names_[ours[i]]), quote(theirs[i]), same.front() + 1,
                          of_keys ? "--key" : "--value"));
        }
      }
    }
  }

  const std::string& file_;
  const std::vector<std::string>& names_;
  const column_request& request_;
  /// In lower case.
  std::multimap<std::string, std::size_t> by_name_;
  positions keys_;
  positions values_;
};

}  // namespace

std::vector<std::string> column_request::names() const {
  std::vector<std::string> all = keys;
  for (const value_request& value : values) all.push_back(value.name);
  return all;
}

std::size_t column_number(const std::string& name) {
  return parse_whole<std::size_t>(name).value_or(0);
}

positions source::choose(const std::vector<std::string>& names, const column_request& request) {
  const auto [keys, values] = column_chooser(name_, names, request).choose();
  key_count_ = keys.size();
  places_ = keys;
  places_.insert(places_.end(), values.begin(), values.end());
  return places_;
}

}  // namespace kvtool::io
