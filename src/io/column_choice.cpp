#include "io/column_choice.hpp"

#include <fmt/format.h>
#include <kvtool/error.hpp>

#include <algorithm>
#include <map>

#include "io/parse_whole.hpp"

namespace kvtool::io {
namespace {

using positions = std::vector<std::size_t>;

class column_chooser {
 public:
  column_chooser(const std::string& file, const std::vector<std::string>& names)
      : file_(file), names_(names) {
    for (std::size_t i = 0; i < names.size(); ++i) by_name_.emplace(lower_case(names[i]), i);
  }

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

 private:
  const std::string& file_;
  const std::vector<std::string>& names_;
  /// In lower case.
  std::multimap<std::string, std::size_t> by_name_;
};

struct keys_and_values {
  positions keys;
  positions values;
};

/// Fills in what was not asked for, where this file has the names that an earlier one had.
void follow_earlier(const column_chooser& chooser, const column_request& request,
                    keys_and_values& chosen) {
  const bool has_values = request.wanted == column_request::kind::keys_and_value;
  for (const chosen_names& earlier : request.earlier) {
    const auto keys = chooser.all_named(earlier.keys);
    if (chosen.keys.empty() && keys &&
        std::ranges::find_first_of(*keys, chosen.values) == keys->end())
      chosen.keys = *keys;
    if (!has_values || request.takes_all_values || !chosen.values.empty() ||
        (!earlier.keys.empty() && keys != chosen.keys))
      continue;
    if (const auto values = chooser.all_named(earlier.values)) chosen.values = *values;
  }
}

/// Puts `values` in the order in which an earlier file had their names.
void pair_by_name(const column_chooser& chooser, const std::vector<std::string>& names,
                  const std::vector<std::string>& theirs, positions& values) {
  const auto name_at = [&](std::size_t index) -> const std::string& { return names[index]; };
  if ((theirs.size() == 1 && values.size() == 1) || std::ranges::equal(values, theirs, {}, name_at))
    return;
  const auto paired = chooser.all_named(theirs);
  if (!paired || paired->size() != values.size() ||
      chooser.other_than(*paired) != chooser.other_than(values)) {
    chooser.fail(
        "its columns do not all have the names of the other table's; choose those to compare with "
        "--value");
  }
  values = *paired;
}

void complete_table(const column_chooser& chooser, const std::vector<std::string>& names,
                    const column_request& request, keys_and_values& chosen) {
  if (!chosen.values.empty()) {
    if (chosen.keys.empty())
      chosen.keys = chooser.only_other_than(chosen.values, "choose the key column with --key");
    return;
  }
  if (request.takes_lists && (names.size() == 1 || chooser.other_than(chosen.keys).empty())) {
    if (chosen.keys.empty()) chosen.keys = {0};
    return;
  }
  if (names.size() == 1)
    chooser.fail("there are keys but no values; give a table, or name a second file with --values");
  if (chosen.keys.empty()) {
    // kvtool writes a compound key before one of these names.
    if (names.size() > 2 && names.back() != "count" && names.back() != "value")
      chooser.fail("choose the columns with --key and --value");
    chosen.keys = chooser.other_than({names.size() - 1});
  }
  chosen.values = chooser.other_than(chosen.keys);
  if (chosen.values.empty() || (chosen.values.size() > 1 && !request.takes_all_values))
    chooser.fail("choose the value column with --value");
  if (request.takes_all_values && !request.earlier.empty() &&
      !request.earlier.front().values.empty())
    pair_by_name(chooser, names, request.earlier.front().values, chosen.values);
}

/// Throws if a column was taken for its place, where an earlier file had another of this one's.
void require_same_places(const column_chooser& chooser, const std::vector<std::string>& names,
                         const column_request& request, const keys_and_values& chosen) {
  const std::vector<std::string> asked = request.names();
  const auto is_asked_for = [&](std::size_t index) {
    return std::ranges::any_of(
        asked, [&](const std::string& name) { return chooser.named(name) == positions{index}; });
  };
  for (const chosen_names& earlier : request.earlier) {
    for (const bool of_keys : {true, false}) {
      const std::vector<std::string>& theirs = of_keys ? earlier.keys : earlier.values;
      const positions& ours = of_keys ? chosen.keys : chosen.values;
      for (std::size_t i = 0; i < std::min(theirs.size(), ours.size()); ++i) {
        const positions same = chooser.named(theirs[i]);
        if (same.size() != 1 || same.front() == ours[i] || is_asked_for(ours[i])) continue;
        chooser.fail(
            fmt::format("column {} ({}) stands where an earlier file had {}, which is column {} "
                        "here; give {} a "
                        "name to match columns by it",
                        ours[i] + 1, quote(names[ours[i]]), quote(theirs[i]), same.front() + 1,
                        of_keys ? "--key" : "--value"));
      }
    }
  }
}

}  // namespace

std::vector<std::string> column_request::names() const {
  std::vector<std::string> all = keys;
  for (const value_request& value : values) all.push_back(value.name);
  return all;
}

std::size_t column_number(const std::string& name) {
  return parse_whole<std::size_t>(name).value_or(0);
}

column_choice choose_columns(const std::string& file, const std::vector<std::string>& names,
                             const column_request& request) {
  using kind = column_request::kind;
  const column_chooser chooser(file, names);
  keys_and_values chosen;
  for (const std::string& key : request.keys) chosen.keys.push_back(chooser.find(key));
  for (const value_request& value : request.values)
    chosen.values.push_back(chooser.find(value.name));
  switch (request.wanted) {
    case kind::everything:
      if (chosen.keys.empty() && chosen.values.empty()) chosen = {{0}, chooser.other_than({0})};
      break;
    case kind::whole_rows:
    case kind::keys:
      if (chosen.keys.empty() && names.size() > 1 && !request.usual_key.empty())
        chosen.keys = {chooser.find(request.usual_key)};
      follow_earlier(chooser, request, chosen);
      if (chosen.keys.empty())
        chosen.keys = chooser.only_other_than({}, "choose the key column with --key");
      break;
    case kind::value:
      if (chosen.values.empty())
        chosen.values = chooser.only_other_than({}, "choose the value column with --value");
      break;
    case kind::keys_and_value:
      follow_earlier(chooser, request, chosen);
      complete_table(chooser, names, request, chosen);
  }
  require_same_places(chooser, names, request, chosen);
  if (request.wanted == kind::whole_rows) chosen.values = chooser.other_than({});
  column_choice choice{chosen.keys, chosen.keys.size()};
  choice.indices.insert(choice.indices.end(), chosen.values.begin(), chosen.values.end());
  return choice;
}

}  // namespace kvtool::io
