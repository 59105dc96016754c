#include "support/sample_files.hpp"
#include "support/shell.hpp"

namespace kvtool::test {
namespace {

using testing::HasSubstr;

class Streaming : public in_shell_on_backend {
 protected:
  void expect_same_at_any_limit(const std::string& command) {
    SCOPED_TRACE(command);
    const std::string expected = output("command kvtool " + command + " --backend cpu");
    EXPECT_GT(expected.size(), 10U);
    for (const std::string limit : {"64K", "1M", "1G"})
      EXPECT_TRUE(output("kvtool " + command + " --memory-limit " + limit) == expected) << limit;
  }
};
RUN_ON_CPU_AND_CUDA(Streaming);

TEST_P(Streaming, TheLimitChangesNoByte) {
  ok(make_sample_files);
  for (const std::string command : shared_commands) expect_same_at_any_limit(command);
  for (const std::string command :
       {"expand 1.csv --key name --value n --with-counts",
        "expand 1.csv --key year --value n --format npy", "lookup 1.npy 2.npy --query-key key",
        "lookup 1.csv 2.csv --key name --key year --default 9", "show 1.csv --format npy",
        "lookup 1.csv 2.csv --key name --value name --default none", "histogram - < words.txt",
        "join holes1.jsonl holes2.jsonl --key k --join outer", "reduce <(cat 1.npy)"}) {
    expect_same_at_any_limit(command);
  }
}

TEST_P(Streaming, FewKeysNeverSpill) {
  ok("seq 0 1023 | kvtool show - --format raw > 0; for i in $(seq 16); do cat 0 0 > 1; mv 1 0; "
     "done");
  const outcome counted =
      run("kvtool histogram 0 --key-type i64 --memory-limit 128M --stats | cut -d, -f2 | uniq -c");
  EXPECT_EQ(counted.out, "      1 count\n   1024 65536\n");
  EXPECT_THAT(counted.err, testing::Not(HasSubstr("spill-runs")));
}

TEST_P(Streaming, ErrorsNameRowsOfTheWholeInput) {
  ok("(echo k,n; seq 30000 | sed 's/$/,1/'; echo 5,-1) > a.csv");
  const outcome negative = run("kvtool expand a.csv --memory-limit 64K");
  EXPECT_THAT(negative.err, HasSubstr("row 30001 is negative"));
  EXPECT_EQ(negative.out, "");
  fails("kvtool reduce a.csv --sorted --memory-limit 64K", "row 30001 is below");
  fails("head -30001 a.csv > b.csv; kvtool reduce b.csv b.csv --sorted", "row 30001 is below");
  save("c.csv", "a,b,n\nx,1,9223372036854775807\nx,1,1\n");
  fails("kvtool reduce c.csv --key a --key b", "key ('x', 1) overflows");
  fails(
      "echo 7,9223372036854775807 | cat b.csv - > d.csv; kvtool diff d.csv <(echo k,n; echo 5,1) "
      "--memory-limit 64K",
      "key 7 overflows");
  fails("(seq -w 30000; echo 00005) | kvtool histogram - --sorted --memory-limit 64K",
        "row 30001 is below");
}

TEST_P(Streaming, LongKeysAreMergedFewRunsAtATime) {
  ok(R"(awk 'BEGIN { for (p = "x"; length(p) < 30000;) p = p p; print "k,v"
                     for (i = 0; i < 60; i++) print p (i * 7 % 50) "," i }' > a.csv)");
  for (const std::string command :
       {"reduce a.csv --agg sum:v --agg median:v --agg last:v", "lookup a.csv a.csv"})
    expect_same_at_any_limit(command);
}

TEST_P(Streaming, ATrillionRowsGoIntoAPipe) {
  save("a.csv", "k,n\nab,1000000000000\n");
  EXPECT_EQ(output("(kvtool expand a.csv || true) | head -3"), "\"key\"\nab\nab\n");
}

class Interruption : public in_shell {};

TEST_F(Interruption, LeavesTheOldOutputAndNoOtherFile) {
  ok("mkdir spill; mkfifo feed; echo precious > out.csv");
  for (const std::string signal : {"INT", "TERM", "KILL"}) {
    // The feed stays open, so the command is still running, with runs spilled, when the signal
    // comes.
    EXPECT_EQ(output("set -m; kvtool histogram feed --key-type u64 --memory-limit 256K --temp-dir "
                     "spill -o out.csv &\n"
                     "exec 3> feed; kvtool generate --key-type u64 --rows 100K --format raw >&3\n"
                     "ls -l /proc/$!/fd | grep -c spill/; kill -" +
                     signal + " $!; wait $! || true; ls -A . spill; cat out.csv"),
              "1\n.:\nfeed\nout.csv\nspill\n\nspill:\nprecious\n");
  }
}

TEST_F(Interruption, AFullSpillDiskIsNamed) {
  ok("kvtool generate --key-type u64 --rows 100K -o a.npy; mkdir spill");
  fails("ulimit -f 64; kvtool histogram a.npy --memory-limit 256K --temp-dir spill -o out.npy",
        "a temporary file in spill: cannot write");
  fails("kvtool histogram a.npy --temp-dir nowhere", "nowhere: cannot create a temporary file");
  EXPECT_EQ(output("ls -A . spill"), ".:\na.npy\nspill\n\nspill:\n");
}

TEST_F(Interruption, ALongRunShowsProgressOnlyOnATerminal) {
  save("slow", "(sleep 0.7; seq 9) | kvtool histogram - -o out.csv");
  EXPECT_THAT(output("script -qec 'sh slow' /dev/null"),
              testing::AllOf(HasSubstr("\rreading"), testing::EndsWith("\r\x1b[K")));
  EXPECT_EQ(run("sh slow").err, "");
}

}  // namespace
}  // namespace kvtool::test
