#include "io/column_choice.hpp"

#include <fmt/format.h>
#include <kvtool/error.hpp>

#include <algorithm>
#include <charconv>

namespace kvtool::io {
namespace {

using positions = std::vector<std::size_t>;

class column_chooser {
 public:
  column_chooser(const std::string& file, const std::vector<std::string>& names)
      : file_(file), names_(names) {}

  /// An exact name wins over one in another letter case.
  [[nodiscard]] positions named(const std::string& wanted) const {
    positions found;
    for (const bool fold : {false, true}) {
      for (std::size_t i = 0; i < names_.size(); ++i) {
        if (names_[i].size() == wanted.size() &&
            (fold ? lower_case(names_[i]) == lower_case(wanted) : names_[i] == wanted))
          found.push_back(i);
      }
      if (!found.empty()) break;
    }
    return found;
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

  [[nodiscard]] positions other_than(const positions& taken) const {
    positions others;
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (std::ranges::find(taken, i) == taken.end()) others.push_back(i);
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
};

struct keys_and_values {
  positions keys;
  positions values;
};

/// Fills in what was not asked for, if this file has all the names that an earlier one had.
void follow_earlier(const column_chooser& chooser, const column_request& request,
                    keys_and_values& chosen) {
  const bool has_values = request.wanted == column_request::kind::keys_and_value;
  for (const chosen_names& earlier : request.earlier) {
    const auto keys = chooser.all_named(earlier.keys);
    const auto values = has_values ? chooser.all_named(earlier.values) : positions();
    if (!keys || !values || (!chosen.keys.empty() && chosen.keys != keys) ||
        (!chosen.values.empty() && chosen.values != values))
      continue;
    chosen = {*keys, *values};
    return;
  }
}

void complete_table(const column_chooser& chooser, const std::vector<std::string>& names,
                    const column_request& request, keys_and_values& chosen) {
  if (!chosen.values.empty()) {
    if (chosen.keys.empty())
      chosen.keys = chooser.only_other_than(chosen.values, "choose the key column with --key");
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
}

std::string doubt_about(const column_chooser& chooser, const std::vector<std::string>& names,
                        const column_request& request, const keys_and_values& chosen) {
  for (const chosen_names& earlier : request.earlier) {
    for (const bool of_keys : {true, false}) {
      const std::vector<std::string>& theirs = of_keys ? earlier.keys : earlier.values;
      const positions& ours = of_keys ? chosen.keys : chosen.values;
      for (std::size_t i = 0; i < std::min(theirs.size(), ours.size()); ++i) {
        const positions same = chooser.named(theirs[i]);
        if (same.size() != 1 || same.front() == ours[i]) continue;
        return fmt::format(
            "took column {} ({}) where an earlier file had {}, which is column {} here; give {} a "
            "name to match columns by it",
            ours[i] + 1, quote(names[ours[i]]), quote(theirs[i]), same.front() + 1,
            of_keys ? "--key" : "--value");
      }
    }
  }
  return {};
}

}  // namespace

std::vector<std::string> column_request::names() const {
  std::vector<std::string> all = keys;
  for (const value_request& value : values) all.push_back(value.name);
  return all;
}

std::size_t column_number(const std::string& name) {
  std::size_t number = 0;
  const char* end = name.data() + name.size();
  return std::from_chars(name.data(), end, number).ptr == end ? number : 0;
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
  column_choice choice{chosen.keys, chosen.keys.size(),
                       doubt_about(chooser, names, request, chosen)};
  choice.indices.insert(choice.indices.end(), chosen.values.begin(), chosen.values.end());
  return choice;
}

}  // namespace kvtool::io
