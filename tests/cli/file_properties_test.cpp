// Seeded tables, saved in many ways and passed from command to command.
#include <map>
#include <random>

#include "support/shell.hpp"

namespace kvtool::test {
namespace {

class FileProperties : public in_shell {
 protected:
  bool chance(unsigned in) { return random() % in == 0; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
  }

  std::mt19937 random{15};
};

/// A way in which someone might save a table.
struct manner {
  [[nodiscard]] std::string amount(long cents) const {
    std::string whole = std::to_string(std::abs(cents) / 100);
    for (std::size_t at = whole.size(); !group_mark.empty() && at > 3;)
      whole.insert(at -= 3, group_mark);
    const std::string fraction = std::to_string(100 + std::abs(cents) % 100).substr(1);
    return (cents < 0 ? "-" : "") + whole +
           (fraction == "00" && drops_zeros ? "" : decimal_mark + fraction);
  }

  [[nodiscard]] std::string line(const std::array<std::string, 3>& cells) const {
    std::string text;
    for (const std::size_t i : order) {
      const bool quoted = quotes_all || cells.at(i).find(separator) != std::string::npos;
      text += (i == order.front() ? "" : std::string(1, separator)) +
              (quoted ? '"' + cells.at(i) + '"' : cells.at(i));
    }
    return text + newline;
  }

  std::array<std::size_t, 3> order;
  char separator;
  char decimal_mark;
  std::string group_mark;
  bool drops_zeros;
  bool quotes_all;
  std::string newline;
};

TEST_F(FileProperties, ATableGivesItsRowsOrAMessageHoweverItIsSaved) {
  constexpr int trials = 250;
  int right = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const char mark = one_of({'.', ','});
    manner saved{{0, 1, 2},
                 one_of({',', ';', '\t'}),
                 mark,
                 one_of<std::string>({"", "", " ", mark == '.' ? "," : "."}),
                 chance(2),
                 chance(4),
                 one_of({"\n", "\r\n"})};
    std::ranges::shuffle(saved.order, random);
    const bool has_header = !chance(4);
    std::string text =
        one_of({"", "", "", "Sales\n", "# made 2020, by hand\n", "Sales; by town, in euros\n\n"});
    if (has_header) text += saved.line({"town", "amount", "note"});
    std::map<std::string, long> totals;
    const long unit = one_of({25, 100});
    for (unsigned row = 0, rows = 1 + random() % 9; row < rows; ++row) {
      const std::string town = one_of({"Bonn", "Zürich", "St John’s", "Rome"});
      const long cents = (static_cast<long>(random() % one_of({40, 9000, 9000000})) - 9) * unit;
      totals[town] += cents;
      text += saved.line({town, saved.amount(cents), one_of({"paid", "late, again", "a;b"})});
    }
    std::string expected = "key,value\n";
    for (const auto& [town, cents] : totals) {
      std::string sum = manner{.order = {},
                               .separator = ',',
                               .decimal_mark = '.',
                               .group_mark = "",
                               .drops_zeros = true,
                               .quotes_all = false,
                               .newline = ""}
                            .amount(cents);
      if (cents % 100 != 0 && sum.ends_with('0')) sum.pop_back();
      expected += town + "," + sum + "\n";
    }
    save("clean", text);
    const auto place_of = [&](std::size_t column) {
      return std::to_string(std::ranges::find(saved.order, column) - saved.order.begin() + 1);
    };
    const std::string encoding = one_of({"utf8", "utf8", "utf16", "cp1252"});
    const std::string script =
        "iconv -f utf8 -t " + encoding + " clean > a.csv\n" +
        one_of({"kvtool reduce a.csv", "cat a.csv | kvtool reduce -",
                "gzip < a.csv | kvtool reduce -"}) +
        (has_header && chance(2) ? " --key town --value amount"
                                 : " --key " + place_of(0) + " --value " + place_of(1)) +
        (!has_header && chance(2) ? " --no-header" : "") + (chance(2) ? " --skip-missing" : "") +
        (encoding == "cp1252" ? " --encoding latin1" : "");
    const outcome result = run(script);
    right += result.status == 0 && result.out == expected ? 1 : 0;
    // The note on a title is about the title, and excuses no wrong number.
    const bool is_excused = result.status == 0
                                ? result.err.find("skipped") != std::string::npos
                                : result.status == 1 && result.out.empty() && !result.err.empty();
    EXPECT_TRUE(result.out == expected || is_excused) << script << '\n'
                                                      << text << result.out << result.err;
  }
  EXPECT_GT(right, trials * 2 / 3);
}

TEST_F(FileProperties, WhatOneCommandWritesTheNextReadsBack) {
  for (int trial = 0; trial < 120; ++trial) {
    std::string table = "[";
    const bool has_numbers = chance(3);
    for (unsigned row = 0, rows = 1 + random() % 6; row < rows; ++row) {
      const auto text = [&] {
        return '"' +
               std::string(one_of({"a", "key", "", " b ", "x,y", "p;q", "t\\tu", "two\\nlines",
                                   "\\\"q\\\"", "é", "#c", "1.5", "\\u0001"})) +
               '"';
      };
      table += std::string(row == 0 ? "" : ",") + "{\"name\":" +
               (has_numbers ? std::to_string(static_cast<int>(random() % 30) - 9) : text()) +
               ",\"part\":" + text() + ",\"n\":" + std::to_string(1 + random() % 3) + "}";
    }
    save("t.json", table + "]");
    const std::string format = one_of({"csv", "tsv", "json", "jsonl", "npy"});
    const bool is_compound = chance(3);
    const std::string key = is_compound ? " --key name --key part" : " --key name";
    // Only CSV and TSV can mark several columns as one key.
    const std::string named =
        format == "csv" || format == "tsv" || !(is_compound || format == "jsonl") ? ""
        : is_compound                                                             ? key
                                                                                  : " --key 1";
    const auto [writer, reader, direct] = one_of<std::array<std::string, 3>>(
        {{"expand t.json --value n" + key, "histogram" + named, "reduce t.json --value n" + key},
         {"show t.json" + key, "histogram" + named, "histogram t.json" + key},
         {"histogram t.json" + key, "reduce", "histogram t.json" + key},
         {"reduce t.json --op mean --value n" + key, "reduce",
          "reduce t.json --op mean --value n" + key},
         {"diff t.json t.json --value n" + key, "show", "diff t.json t.json --value n" + key},
         {"lookup t.json t.json --value n" + key, "show", "lookup t.json t.json --value n" + key}});
    const std::string file = "out." + format + one_of({"", ".gz", ".zst"});
    const std::string script =
        chance(2) ? "kvtool " + writer + " --format " + format + " | kvtool " + reader + " -"
                  : "kvtool " + writer + " -o " + file + "; kvtool " + reader + " " + file;
    EXPECT_EQ(output(script + " | tail -n +2"), output("kvtool " + direct + " | tail -n +2"))
        << script << '\n'
        << table;
  }
}

}  // namespace
}  // namespace kvtool::test
