#include <nlohmann/json.hpp>

#include "support/shell.hpp"

namespace kvtool::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Commands : public in_shell_on_backend {
 protected:
  /// Checks that a command ran on the chosen backend, and on the GPU that it took `gpu_path`.
  nlohmann::json stats_of(const std::string& command, const std::string& gpu_path) {
    auto stats = nlohmann::json::parse(run(command + " --stats").err);
    EXPECT_EQ(stats["backend"], GetParam());
    if (GetParam() == "cuda") {
      EXPECT_THAT(stats["path"].get<std::vector<std::string>>(), Contains(gpu_path));
    }
    return stats;
  }
};
RUN_ON_CPU_AND_CUDA(Commands);

TEST_P(Commands, Histogram) {
  save("keys", of<i16>({5, 1, 1, 3, 5, 1}));
  EXPECT_EQ(output("kvtool histogram keys --key-type i16"), "key,count\n1,3\n3,1\n5,2\n");
  EXPECT_EQ(output("cat keys | kvtool histogram - keys --key-type i16 --format tsv"),
            "key\tcount\n1\t6\n3\t2\n5\t4\n");
  EXPECT_EQ(output("kvtool histogram keys --key-type i16 --dense --min -1 --bins 4 --drop-outside"),
            "key,count\n-1,0\n0,0\n1,3\n2,0\n");
  fails("kvtool histogram keys --key-type i16 --sorted", "keys: the input was declared sorted");
  fails("kvtool histogram keys --key-type i16 --dense --bins 4", "key 5 has no bin");
}

TEST_P(Commands, ExpandAndDiff) {
  save("keys", of<u8>({7, 2}));
  save("counts", of<i32>({2, 1}));
  save("other", of<i32>({5, -1}));
  const std::string types = " --key-type u8 --value-type i32";
  EXPECT_EQ(output("kvtool expand keys --values counts --with-counts" + types),
            "key,count\n7,2\n7,2\n2,1\n");
  EXPECT_EQ(output("kvtool diff keys keys --values counts --values other" + types),
            "key,value\n2,2\n7,-3\n");
  fails("kvtool expand keys --values other -o out.npy" + types, "row 2 is negative");
  EXPECT_EQ(output("ls"), "counts\nkeys\nother\n");
}

TEST_P(Commands, TopRangeAndWeights) {
  save("keys", of<u8>({4, 2, 4, 3, 2, 1}));
  EXPECT_EQ(output("kvtool histogram keys --key-type u8 --top 3"), "key,count\n2,2\n4,2\n1,1\n");
  EXPECT_EQ(output("kvtool histogram keys --key-type u8 --bins 2 --range 1,4"),
            "key,count\n1,3\n2.5,3\n");
  fails("kvtool histogram keys --key-type u8 --bins 2 --range=-1,3",
        "value 4 is outside the range -1 to 3");
  EXPECT_EQ(
      output("kvtool histogram keys --key-type u8 --dense --min 1 --values keys --value-type u8"),
      "key,value\n1,1\n2,4\n3,3\n4,8\n");
}

TEST_P(Commands, ReduceMergesPartialHistograms) {
  ok("for s in 1 2; do kvtool generate --shape zipf --rows 5000 --seed $s -o $s.npy; kvtool "
     "histogram $s.npy -o h$s.npy; done");
  EXPECT_EQ(output("kvtool reduce h1.npy h2.npy"), output("kvtool histogram 1.npy 2.npy"));
  EXPECT_EQ(output("kvtool reduce h1.npy h1.npy --op mean | tail -n +2"),
            output("kvtool show h1.npy | tail -n +2"));
  EXPECT_EQ(output("kvtool diff h1.npy h1.npy --changed"), "key,value\n");
}

TEST_P(Commands, Lookup) {
  save("keys", of<i64>({INT64_MIN, -1, 0, INT64_MAX}));
  save("values", of<u8>({1, 2, 3, 4}));
  save("queries", of<i64>({INT64_MAX, 5, INT64_MIN}));
  const std::string command =
      "kvtool lookup keys queries --values values --key-type i64 --value-type u8";
  EXPECT_EQ(output(command),
            "key,value,found\n9223372036854775807,4,1\n5,0,0\n-9223372036854775808,1,1\n");
  EXPECT_THAT(output(command + " --default 99"), HasSubstr("\n5,99\n"));
  fails(command + " --default 256", "not a value of the table's type, u8", 2);
}

TEST_P(Commands, ASamplingSeedIsReportedAndChangesNoRow) {
  const std::string command =
      "kvtool generate --rows 50K --shape scattered -o a.npy; kvtool histogram a.npy";
  const outcome replayed = run(command + " --sampling-seed 4000000000 --stats");
  EXPECT_EQ(nlohmann::json::parse(replayed.err)["sampling_seed"], 4000000000U);
  EXPECT_TRUE(replayed.out == output(command));
}

TEST_P(Commands, EmptyInputGivesEmptyOutput) {
  save("none", "");
  EXPECT_EQ(output("kvtool histogram none --key-type f64"), "key,count\n");
  EXPECT_EQ(output("kvtool diff none none --key-type u8 --value-type u8 --format json"), "[\n]\n");
}

TEST_P(Commands, FlightsExpandAndCountBack) {
  SKIP_WITHOUT_DATA();
  EXPECT_EQ(
      stats_of("kvtool expand $DATA/flights-routes.npy -o all.npy", "tiled-expansion")["rows_out"],
      7009728);
  const std::string counted = output("kvtool histogram all.npy");
  EXPECT_EQ(
      counted,
      output(
          "echo key,count; kvtool show $DATA/flights-routes.npy | tail -n +2 | sort -t, -k1,1n"));
  EXPECT_THAT(counted, HasSubstr("\n216403171,13788\n"));
}

TEST_P(Commands, PopulationDifference) {
  SKIP_WITHOUT_DATA();
  EXPECT_EQ(
      stats_of("kvtool diff $DATA/population-2026-03.npy $DATA/population-2020-04.npy -o d.csv",
               "fold-runs")["rows_out"],
      17195);
  EXPECT_EQ(output("tail -n +2 d.csv | grep -vc ',0$'"), "14391\n");
  EXPECT_EQ(output("kvtool diff $DATA/population-2026-03.npy $DATA/population-2020-04.npy "
                   "--changed --join inner | wc -l"),
            "12606\n");
  EXPECT_THAT(load("d.csv"), HasSubstr("\n151612018,102963380\n"));
}

TEST_P(Commands, BytesOfANovel) {
  SKIP_WITHOUT_DATA();
  EXPECT_EQ(
      stats_of(
          "kvtool histogram $DATA/alice-en-utf8.txt --input-format raw --key-type u8 -o bytes.csv",
          "shared-counters")["rows_out"],
      92);
  EXPECT_THAT(load("bytes.csv"), HasSubstr("\n32,27973\n"));
}

}  // namespace
}  // namespace kvtool::test
