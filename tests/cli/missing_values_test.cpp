// Holes in tables: what is missing, and what each command makes of it.
#include "support/tables.hpp"

namespace kvtool::test {
namespace {

using testing::HasSubstr;

class MissingValues : public with_tables {};

TEST_F(MissingValues, EachAggregatePassesOverItsOwn) {
  save("a.csv", "k,x,y\na,1,\na,2,5\nb,,\n");
  notes("kvtool reduce a.csv --key k --agg sum:x --agg mean:y --agg count:y --agg count",
        "a 3 5 1 2 / b   0 1", "a.csv: missing cells: 1 in 'x', 2 in 'y'\n");
  notes(
      "kvtool reduce a.csv --key k --agg min:y --agg max:y --agg first:y --agg last:x --agg "
      "median:y --agg stddev:y --agg distinct:y",
      "a 5 5 5 2 5 nan 1 / b       0", "2 in 'y', 1 in 'x'\n");
  notes("kvtool reduce a.csv --key k --value y --op count", "a 1 / b 0", "2 in 'y'");
  notes("kvtool reduce a.csv --key k --agg sum:x --agg mean:y --skip-missing", "a 2 5",
        "skipped 2 rows");
  notes("echo c,-4,1 | cat a.csv - | kvtool reduce --key k --value x --top all", "a 3 / c -4 / b ",
        "1 in 'x'");
  notes("kvtool histogram a.csv --key x --value y --dense --skip-missing", "0 0 / 1 0 / 2 5",
        "skipped");
  notes("sed '$d' a.csv | kvtool histogram --key x --value y --dense", "0 0 / 1 0 / 2 5",
        "1 in 'y'");
  fails("kvtool expand a.csv --key k --value x", "line 4: column 2 ('x'): the number is missing");
}

TEST_F(MissingValues, MarksAreMissingAmongNumbersAndTextAmongText) {
  for (const std::string mark : {"", "\"\"", "NA", "N/A", "#N/A", "null", "NULL", "\\N", " NA "}) {
    // The first comes when the column's type is settled, or has been guessed.
    for (const std::string number : {"2", "2.5"}) {
      ok("(echo k,v; seq 20000 | sed 's/.*/a," + number + "/'; printf '%s\\n' 'a," + mark +
         "') > a.csv");
      notes("kvtool reduce --agg mean:v --agg last:v --agg count:v --agg distinct:v < a.csv",
            "a " + number + " " + number + " 20000 1", "1 in 'v'");
    }
  }
  save("a.csv", "k,v\nNA,NA\nNA,DE\nNA,\n,null\n");
  notes("kvtool reduce a.csv --agg first:v --agg last:v --agg count:v --agg distinct:v",
        "\"\" null null 1 1 / NA NA DE 2 2", "1 in 'v'");
  fails("printf 'k,v\\na,1\\nb,none\\n' | kvtool reduce", "'none' is not a number");
}

TEST_F(MissingValues, ABlankDoesNotMakeAColumnText) {
  save("a.csv", "k,v\na,5\na,5\nc,\n");
  notes("sed 2d a.csv | kvtool diff a.csv - --key k --sides --changed", "a 5 10 5 changed",
        "1 in 'v'");
  fails("echo d,n/a | cat a.csv - | kvtool diff - a.csv --sides", "or --value-type COL=str");
  save("b.csv", "id,fee\n1,3.0\n2,\n");
  notes("sed s/3.0/3/ b.csv | kvtool diff b.csv - --sides", "1 0 3.0 3 same / 2    same",
        "1 in 'fee'");
}

TEST_F(MissingValues, ADifferenceIsMissingIfASideHasNoValue) {
  save("a.csv", "k,v,t\na,,x\nb,,\nc,1,\nd,,y\n");
  save("b.csv", "k,v,t\na,2,x\nb,,\nc,1,z\ne,0,\n");
  notes("kvtool diff a.csv b.csv --key k --value v", "a  / b  / c 0 / d  / e 0", "3 in 'v'");
  notes("kvtool diff a.csv b.csv --key k --value v --changed --sorted", "a  / d ", "3 in 'v'");
  notes("kvtool diff a.csv b.csv --key k --sides",
        "a   2 x x changed / b      same / c 0 1 1  z changed / d   0 y \"\" added / e 0 0 0 \"\"  "
        "removed",
        "2 in 't'");
}

TEST_F(MissingValues, EachFormatHasItsOwnWayToWriteOne) {
  save("a.csv", "k,n,x,t\na,,,\nb,1,0.5,p\n");
  const std::string reduce = "kvtool reduce a.csv --key k --agg max:x --agg max:t";
  EXPECT_THAT(output(reduce + " --agg sum:n --format jsonl"),
              HasSubstr(R"({"k":"a","x_max":null,"t_max":null,"n_sum":null})"));
  EXPECT_THAT(output(reduce + " --format table --plot a.svg"), testing::ContainsRegex("\na +\n"));
  EXPECT_THAT(load("a.svg"), testing::Not(HasSubstr(">a<")));
  EXPECT_EQ(output(reduce + " --format npy | kvtool show"), "k,x_max,t_max\na,nan,\"\"\nb,0.5,p\n");
  fails(reduce + " --agg sum:n -o a.npy", "'n_sum' has a missing integer, which .npy cannot hold");
  for (const std::string format : {"tsv", "json", "jsonl"})
    EXPECT_EQ(output("kvtool show a.csv --format " + format + " | kvtool show"), load("a.csv"));
  notes("echo a | kvtool lookup a.csv - --key k --value x", "a  1", "1 in 'x'");
}

TEST_F(MissingValues, ANullKeyOfJsonIsOneGroupThatMatchesNothing) {
  save("a.jsonl", R"({"k":10,"v":1}
{"k":null,"v":2}
{"v":3}
{"k":9,"v":4}
)");
  gives("kvtool reduce a.jsonl", "9 4 / 10 1 / \"\" 5");
  EXPECT_THAT(output("kvtool histogram a.jsonl --key k --format jsonl"),
              testing::EndsWith("{\"key\":null,\"count\":2}\n"));
  gives("kvtool diff a.jsonl a.jsonl --sides --top 1 --changed", "");
  gives("kvtool lookup a.jsonl a.jsonl", "10 1 1 / \"\" 0 0 / \"\" 0 0 / 9 4 1");
  gives("kvtool join a.jsonl a.jsonl --key k --join outer",
        "10 1 1 /  2  /  3  / 9 4 4 /   2 /   3");
  gives("echo x > x.txt; kvtool show a.jsonl --key k -o k.jsonl; kvtool histogram x.txt k.jsonl",
        "10 1 / 9 1 / x 1 / \"\" 2");
  fails("kvtool histogram a.jsonl --key k --dense", "a key is missing, and so has no bin");
  notes("kvtool histogram a.jsonl --key k --dense --min 9 --skip-missing", "9 1 / 10 1",
        "skipped 2 rows");
  save("b.json", R"([{"k":null},{"k":""},{"k":"z"}])");
  EXPECT_EQ(output("kvtool histogram b.json --format jsonl | cut -d, -f1 | paste -sd ' '"),
            "{\"key\":\"\" {\"key\":\"z\" {\"key\":null\n");
}

}  // namespace
}  // namespace kvtool::test
