// Output that harms no other file, stays within its memory, and stays text where people look at it.
#include <unistd.h>
#include <nlohmann/json.hpp>

#include "support/tables.hpp"

namespace kvtool::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class SafeOutput : public with_tables {};

TEST_F(SafeOutput, AClosedDescriptorNeverStandsForAFile) {
  save("a.csv", "Title\n\nk,v\na,1\n");
  EXPECT_EQ(output("kvtool reduce a.csv --stats -o out.csv 2>&-; cat out.csv"), "key,value\na,1\n");
  for (const std::string input : {"- <&-", "/dev/stdin <&-", "/dev/fd/3 3<&-"})
    fails("kvtool histogram -o out.csv " + input, "Bad file descriptor");
  fails("kvtool reduce a.csv --plot p.svg >&-", "standard output: cannot write");
  EXPECT_EQ(output("ls; cat out.csv"), "a.csv\nout.csv\nkey,value\na,1\n");
}

TEST_F(SafeOutput, ANoteEscapesTheNameOfAFileOfValues) {
  save("k.csv", "k\na\n");
  save("v\x1B\xFF.csv", "Title\n\nv,w\n1,2\n");
  const std::string reduce = "kvtool reduce k.csv --values v*.csv --value v -o out.csv 2>&1";
  EXPECT_THAT(output(reduce), testing::HasSubstr(R"(its values in v\x1b\xff.csv)"));
  EXPECT_THAT(output(reduce + " --stats"), testing::HasSubstr(R"(v\\x1b\\xff.csv)"));
}

TEST_F(SafeOutput, ADescriptorIsWrittenThrough) {
  for (const std::string output_to :
       {"/dev/fd/3 3>>log", "/dev/stderr 2>>log", "/proc/self/fd/4 4>>log", "link 2>>log"})
    EXPECT_EQ(output("ln -sf /dev/stderr link; echo old > log; echo a | kvtool histogram -o " +
                     output_to + "; cat log"),
              "old\nkey,count\na,1\n");
}

TEST_F(SafeOutput, AReplacedFileKeepsItsOwner) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can give a file away";
  EXPECT_EQ(
      output(
          "touch a.csv; chown 12:34 a.csv; kvtool generate --rows 1 -o a.csv; stat -c %u:%g a.csv"),
      "12:34\n");
}

TEST_F(SafeOutput, AReplacedFileIsSyncedFirst) {
  if (run("strace true").status != 0) GTEST_SKIP() << "no strace";
  // The leak checker of a sanitized build cannot run in a traced process.
  const std::string calls =
      "ASAN_OPTIONS=detect_leaks=0 "
      "strace -qqe trace=fsync,/^rename kvtool generate --rows 1 -o a.csv 2>&1 | cut -c1-5";
  EXPECT_EQ(output(calls), "");
  EXPECT_EQ(output(calls), "fsync\nrenam\n");
}

TEST_F(SafeOutput, ALongRowIsRefusedUnderASmallLimit) {
  ok(R"((printf '[{"k":"'; head -c 9M /dev/zero | tr '\0' a; printf '"}]') > a.json)");
  fails("kvtool histogram a.json --memory-limit 16M", "longer than the limit of 2 MiB");
  EXPECT_EQ(output("kvtool histogram a.json | wc -c"), std::to_string((9 << 20) + 13) + "\n");
}

TEST_F(SafeOutput, ASpreadsheetGetsTextAsText) {
  for (const std::string key :
       {"MARCH1", "Jan 5", "sept-2", "TRUE", "false", "#N/A", "＝1+1", "£5"})
    EXPECT_THAT(output("echo '" + key + "' | kvtool histogram - --spreadsheet"),
                HasSubstr("\n'" + key + ",1\n"));
  for (const std::string key : {"March", "Mars 5", "truest", "999999999999999"})
    EXPECT_THAT(output("echo '" + key + "' | kvtool histogram - --spreadsheet"),
                HasSubstr("\n" + key + ",1\n"));
  EXPECT_THAT(output("echo 1234567890123456789 | kvtool histogram - --spreadsheet"),
              HasSubstr("\n'1234567890123456789,1\n"));
}

TEST_F(SafeOutput, BinsArePlottedAlongAnAxis) {
  ok("kvtool generate --shape normal --key-type f64 --rows 9999 -o a.npy");
  const std::string command =
      "kvtool histogram a.npy --range=-4,4 --drop-outside --plot a.svg --bins ";
  EXPECT_THAT(output(command + "400 --format table"),
              testing::AllOf(HasSubstr("-0.92 "), Not(HasSubstr("999999"))));
  EXPECT_EQ(output("grep -c crispEdges a.svg"), "400\n");
  EXPECT_THAT(load("a.svg"),
              testing::AllOf(HasSubstr(">-3<"), HasSubstr(">0<"), Not(HasSubstr("999999"))));
  ok(command + "4000");
  EXPECT_THAT(load("a.svg"), HasSubstr("4 bins to a bar"));
}

TEST_F(SafeOutput, ATableFitsTheTerminal) {
  save("a.txt", std::string(300, 'x') + "\nshort\n");
  const std::string shown =
      output("LC_ALL=C script -qec 'stty cols 60; kvtool histogram a.txt' /dev/null | tee shown");
  EXPECT_THAT(shown, testing::AllOf(HasSubstr("xxx...  "), HasSubstr("#####")));
  EXPECT_LE(std::stoi(output("tr -d '\\r' < shown | wc -L")), 60);
  EXPECT_THAT(output("kvtool histogram a.txt --format table"), HasSubstr(std::string(300, 'x')));
}

TEST_F(SafeOutput, MistakesGetAdvice) {
  fails("kvtool hist f.csv", "did you mean 'histogram'?", 2);
  fails("kvtool redcue f.csv", "did you mean 'reduce'?", 2);
  EXPECT_THAT(run("script -qec 'kvtool histogram' /dev/null").out,
              HasSubstr("name a file, or pipe one in"));
  EXPECT_THAT(output("kvtool generate --help | grep -e '--shape SHAPE'"), HasSubstr("zipf"));
}

}  // namespace
}  // namespace kvtool::test
