// Small tables in a shell, for tests that say what a command makes of a file.
#pragma once

#include <algorithm>

#include "support/shell.hpp"

namespace kvtool::test {

class with_tables : public in_shell {
 protected:
  /// The rows below the header, parted by " / " and with a space between cells.
  static std::string rows_in(const std::string& csv) {
    std::string rows;
    for (const char c : csv.substr(std::min(csv.size(), csv.find('\n') + 1)))
      rows += c == '\n' ? " / " : std::string(1, c == ',' ? ' ' : c);
    return rows.substr(0, rows.size() - std::min<std::size_t>(rows.size(), 3));
  }

  /// Expects these rows, and nothing on standard error.
  void gives(const std::string& script, const std::string& rows) const {
    const outcome result = run(script);
    EXPECT_EQ(result.status, 0) << script;
    EXPECT_EQ(rows_in(result.out), rows) << script;
    EXPECT_EQ(result.err, "") << script;
  }

  /// Expects these rows, and a note that contains `note`.
  void notes(const std::string& script, const std::string& rows, const std::string& note) const {
    const outcome result = run(script);
    EXPECT_EQ(result.status, 0) << script << '\n' << result.err;
    EXPECT_EQ(rows_in(result.out), rows) << script;
    EXPECT_THAT(result.err, testing::HasSubstr(note)) << script;
  }

  /// A .npy file of version 1.
  void save_array(const std::string& name, const std::string& type, std::size_t rows,
                  std::string_view data) const {
    const std::string header =
        "{'descr': " + type + ", 'fortran_order': False, 'shape': (" + std::to_string(rows) + ",)}";
    save(name, std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header +
                   std::string(data));
  }
};

}  // namespace kvtool::test
