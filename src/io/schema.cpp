#include "io/schema.hpp"

#include <kvtool/error.hpp>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <numeric>

#include "base/text_escape.hpp"

namespace kvtool::io {
namespace {

class column_chooser {
 public:
  column_chooser(const std::string& file, const std::vector<std::string>& names)
      : file_(file), names_(names) {}

  /// An exact name wins over one in another letter case, and either over a number.
  [[nodiscard]] std::size_t find(const std::string& wanted) const {
    for (const bool fold : {false, true}) {
      const auto matches = [&](const std::string& name) {
        return fold ? lower_case(name) == lower_case(wanted) : name == wanted;
      };
      const auto found = std::ranges::count_if(names_, matches);
      if (found > 1) fail("several columns are named " + quote(wanted) + ", so give a number");
      if (found == 1)
        return static_cast<std::size_t>(std::ranges::find_if(names_, matches) - names_.begin());
    }
    std::size_t number = 0;
    const char* end = wanted.data() + wanted.size();
    if (std::from_chars(wanted.data(), end, number).ptr != end || number == 0 ||
        number > names_.size()) {
      fail("there is no column " + quote(wanted));
    }
    return number - 1;
  }

  /// The one column that is not in `taken`.
  [[nodiscard]] std::size_t remaining(const std::vector<std::size_t>& taken,
                                      const std::string& problem) const {
    std::vector<std::size_t> others;
    for (std::size_t i = 0; i < names_.size(); ++i) {
      if (std::ranges::find(taken, i) == taken.end()) others.push_back(i);
    }
    if (others.size() != 1) fail(problem);
    return others.front();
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

}  // namespace

std::string lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

std::optional<file_format> format_of_path(const std::string& path) {
  static const std::map<std::string, file_format> known{
      {".npy", file_format::npy},   {".csv", file_format::csv},   {".tsv", file_format::tsv},
      {".json", file_format::json}, {".txt", file_format::lines}, {".log", file_format::lines}};
  const auto found = known.find(lower_case(std::filesystem::path(path).extension()));
  return found != known.end() ? std::optional(found->second) : std::nullopt;
}

std::vector<std::size_t> choose_columns(const std::string& file,
                                        const std::vector<std::string>& names,
                                        const column_request& request) {
  using kind = column_request::kind;
  const column_chooser chooser(file, names);
  std::vector<std::size_t> chosen;
  chosen.reserve(request.keys.size() + 2);
  for (const std::string& key : request.keys) chosen.push_back(chooser.find(key));

  if (request.wanted == kind::everything) {
    if (!request.value.empty()) chosen.push_back(chooser.find(request.value));
    if (!chosen.empty()) return chosen;
    chosen.resize(names.size());
    std::iota(chosen.begin(), chosen.end(), 0);
  } else if (request.wanted == kind::keys) {
    if (chosen.empty() && names.size() > 1 && !request.usual_key.empty())
      chosen.push_back(chooser.find(request.usual_key));
    if (chosen.empty()) chosen.push_back(chooser.remaining({}, "choose the key column with --key"));
  } else if (request.wanted == kind::value) {
    chosen.push_back(request.value.empty()
                         ? chooser.remaining({}, "choose the value column with --value")
                         : chooser.find(request.value));
  } else if (!request.value.empty()) {
    const std::size_t value = chooser.find(request.value);
    if (chosen.empty())
      chosen.push_back(chooser.remaining({value}, "choose the key column with --key"));
    chosen.push_back(value);
  } else if (names.size() == 1) {
    chooser.fail("there are keys but no values; give a table, or name a second file with --values");
  } else {
    if (chosen.empty() && names.size() > 2)
      chooser.fail("choose the columns with --key and --value");
    if (chosen.empty()) chosen.push_back(0);
    chosen.push_back(chooser.remaining(chosen, "choose the value column with --value"));
  }
  return chosen;
}

}  // namespace kvtool::io
