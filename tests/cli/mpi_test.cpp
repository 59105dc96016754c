#include <nlohmann/json.hpp>

#include "support/sample_files.hpp"
#include "support/shell.hpp"

namespace kvtool::test {
namespace {

class Ranks : public in_shell_on_backend {
 protected:
  void SetUp() override {
    in_shell_on_backend::SetUp();
    if (run("type kvtool-mpi mpirun").status != 0) GTEST_SKIP() << "no MPI";
    // One host, and nothing that looks for a network.
    preamble +=
        "\nranks() { mpirun -n $1 --quiet --oversubscribe --allow-run-as-root --mca "
        "oob_tcp_if_include lo "
        "--mca pml ob1 --mca btl self,vader kvtool-mpi \"${@:2}\" --backend " +
        GetParam() + "; }";
  }

  void expect_same(int ranks, const std::string& command, const std::string& file) {
    EXPECT_EQ(
        run("command kvtool " + command + " -o one" + file + "\nranks " + std::to_string(ranks) +
            " " + command + " -o many" + file + "\ncmp one" + file + " many" + file)
            .status,
        0)
        << ranks << " ranks: " << command << '\n'
        << load("../err");
  }
};
RUN_ON_CPU_AND_CUDA(Ranks);

TEST_P(Ranks, TwoWriteTheBytesOfOneProcess) {
  ok(make_sample_files);
  for (const std::string command : shared_commands) expect_same(2, command, ".npy");
}

TEST_P(Ranks, ThreeDoSoWhileSpilling) {
  ok(make_sample_files);
  for (const std::string command : shared_commands)
    expect_same(3, command + " --memory-limit 256K", ".csv");
  expect_same(3, "reduce 1.npy", ".csv.gz");
  expect_same(1, "diff 1.npy 2.npy", ".npy");
  EXPECT_EQ(output("ls -A | grep -c kvtool- || true"), "0\n");
}

TEST_P(Ranks, PipesOneKeyAndNoKeys) {
  EXPECT_EQ(output("echo b a b c | ranks 3 histogram --words -"), "key,count\na,1\nb,2\nc,1\n");
  ok("kvtool generate --shape equal --rows 1000 -o equal.npy; touch none.txt");
  expect_same(3, "histogram equal.npy", ".npy");
  expect_same(3, "histogram none.txt", ".npy");
}

TEST_P(Ranks, AllHearOfMissingCellsADifferenceAndATotal) {
  ok("(echo k,v; seq 3000 | sed 's/.*5$/&,/; s/[^,]$/&,1/') > a.csv; sed '$s/1$/2/' a.csv > b.csv");
  const outcome differing = run("ranks 3 diff a.csv b.csv --changed --exit-code");
  EXPECT_EQ(differing.status, 3);
  EXPECT_EQ(differing.out, "key,value\n3000,-1\n");
  EXPECT_THAT(differing.err, testing::HasSubstr("b.csv: missing cells: 300 in 'v'"));
  fails("echo Total,2700 >> a.csv; ranks 3 reduce a.csv", "the last row is the total");
  expect_same(3, "reduce a.csv --totals skip", ".csv");
}

TEST_P(Ranks, EachSendsOnlyItsDistinctKeys) {
  ok("kvtool generate --shape scattered --rows 1M --distinct 10000 --key-type u64 -o a.npy");
  const auto stats = nlohmann::json::parse(run("ranks 2 histogram a.npy -o b.npy --stats").err);
  EXPECT_EQ(stats["rows_in"], 1 << 20);
  EXPECT_EQ(stats["rows_out"], 10000);
  EXPECT_THAT(stats["bytes_sent"].get<std::vector<int>>(),
              testing::Each(testing::AllOf(testing::Gt(70000), testing::Lt(100000))));
}

TEST_P(Ranks, EachLocksItsPartOfTheFile) {
  if (run("strace true").status != 0) GTEST_SKIP() << "no strace";
  ok("seq 9999 > a.txt; mkdir bin; echo \"exec strace -qo calls.\\$\\$ -e trace=fcntl $(type -p "
     "kvtool-mpi) \\$@\" > bin/run");
  ok("printf '#!/bin/sh\\n' | cat - bin/run > bin/kvtool-mpi; chmod +x bin/kvtool-mpi");
  EXPECT_EQ(output("PATH=$PWD/bin:$PATH ranks 3 histogram a.txt -o b.csv; cat calls.* | grep -c "
                   "F_OFD_SETLKW"),
            "2\n");
}

TEST_P(Ranks, OneRanksErrorEndsAllWithOneMessage) {
  ok("(echo k,n; seq 3000 | sed 's/$/,1/'; echo 5,x) > a.csv; head -3001 a.csv > b.csv; echo 1,1 "
     ">> b.csv; echo precious > out.csv");
  fails("ranks 3 reduce a.csv -o out.csv", "a.csv: line 3002");
  fails("ranks 3 reduce b.csv --sorted -o out.csv", "row 3001 is below");
  fails("ranks 2 reduce missing.csv", "missing.csv: cannot open");
  fails("ranks 2 expand a.csv", "only histogram, diff and reduce", 2);
  EXPECT_EQ(output("ls -A; cat out.csv"), "a.csv\nb.csv\nout.csv\nprecious\n");
}

}  // namespace
}  // namespace kvtool::test
