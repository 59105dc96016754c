#include <nlohmann/json.hpp>

#include "support/shell.hpp"

namespace kvtool::test {
namespace {

class Output : public in_shell {};

TEST_F(Output, FloatsAreShortestUnlessToldOtherwise) {
  save("x", of<double>({0.1, 100000, 1e300, 1.0 / 3, -INFINITY, NAN}));
  EXPECT_EQ(output("kvtool show x --key-type f64"),
            "key\n0.1\n100000\n1e+300\n0.3333333333333333\n-inf\nnan\n");
  EXPECT_THAT(output("kvtool show x --key-type f64 --precision 3"),
              testing::HasSubstr("\n0.333\n"));
  const auto rows = nlohmann::json::parse(output("kvtool show x --key-type f64 --format json"));
  EXPECT_EQ(rows[3]["key"], 1.0 / 3);
  EXPECT_EQ(rows[5]["key"], "nan");
}

TEST_F(Output, ATableIsAlignedAndHasBars) {
  save("x", of<i32>({-100, 7, 7}));
  EXPECT_EQ(output("LC_ALL=C kvtool histogram x --key-type i32 --format table"),
            " key  count\n-100      1  " + std::string(25, '#') + "\n   7      2  " +
                std::string(50, '#') + "\n");
}

TEST_F(Output, AFullDiskLeavesTheOldFileAndNothingElse) {
  save("out.csv", "precious");
  fails("ulimit -f 8; kvtool generate -o out.csv", "out.csv: cannot write");
  fails("kvtool generate > /dev/full", "No space left on device");
  EXPECT_EQ(output("ls -A; cat out.csv"), "out.csv\nprecious");
}

TEST_F(Output, ReplacingKeepsLinksAndPermissions) {
  EXPECT_EQ(output("touch real.csv; chmod 600 real.csv; ln -s real.csv link.csv\n"
                   "kvtool generate --rows 1 --shape range --distinct 1 -o link.csv\n"
                   "stat -c %a real.csv; cat real.csv; ls -A"),
            "600\nkey\n0\nlink.csv\nreal.csv\n");
}

TEST_F(Output, BadPathsAreNamed) {
  fails("kvtool histogram missing.npy", "missing.npy: cannot open: No such file");
  fails("kvtool histogram .", "Is a directory");
  fails("kvtool generate -o nowhere/x.npy", "nowhere/x.npy: cannot create");
  fails("kvtool histogram $'a\\nb\\e[0m'", "a\\nb\\x1b[0m");
}

TEST_F(Output, BadUsageExitsWithTwo) {
  fails("kvtool", "a command is needed", 2);
  fails("kvtool histogram x --key-type u128", "'u128' is not one of", 2);
  fails("kvtool histogram x --bins 3", "--dense", 2);
  fails("kvtool diff x", "see 'kvtool diff --help'", 2);
  fails("kvtool diff - -", "only once", 2);
  fails("kvtool generate --rows -5", "'-5' is not a number", 2);
  fails("kvtool generate --key-type str", "generate makes numbers", 2);
  fails("kvtool generate --value-type u8 --max-value 256", "does not fit --value-type", 2);
  fails("kvtool histogram x --value 2", "weights need --dense", 2);
  fails("kvtool diff x y --values z", "once for each table", 2);
  fails("kvtool reduce x --values z --skip-missing", "keys and values in one file", 2);
  fails("kvtool histogram x -o a.svg --plot a.svg", "name the same file", 2);
  fails("kvtool histogram x -o a.npy --spreadsheet", "is for CSV and TSV", 2);
}

TEST_F(Output, BinaryGoesToANamedPipeButNotToATerminal) {
  EXPECT_EQ(
      output("mkfifo p.npy; seq 3 | kvtool histogram - -o p.npy & kvtool show p.npy; wait $!"),
      "key,count\n1,1\n2,1\n3,1\n");
  EXPECT_THAT(run("script -qec 'kvtool generate --format npy' /dev/null").out,
              testing::HasSubstr("would garble the terminal"));
}

TEST_F(Output, HelpHasExamplesAndInfoNeedsNoGpu) {
  for (const std::string command :
       {"histogram", "expand", "diff", "reduce", "lookup", "join", "generate", "show", "info"}) {
    EXPECT_THAT(output("kvtool " + command + " --help"),
                testing::HasSubstr("\n  kvtool " + command));
  }
  EXPECT_THAT(output("CUDA_VISIBLE_DEVICES= kvtool info"), testing::HasSubstr("backends: cpu"));
  fails("kvtool generate -o a.npy; CUDA_VISIBLE_DEVICES= kvtool histogram a.npy --backend cuda",
        "use the cpu backend");
}

}  // namespace
}  // namespace kvtool::test
