// Several results from one reading, ranking, and comparing two snapshots.
#include <map>
#include <random>

#include "support/tables.hpp"

namespace kvtool::test {
namespace {

using testing::HasSubstr;

class Tables : public with_tables {
 protected:
  void SetUp() override {
    with_tables::SetUp();
    save("a.csv",
         "shop,item,n,price\nb,pen,4,1.5\na,ink,1,2\nb,007,-9,0.25\nb,pen,4,4\nb,cap,5,1\n");
  }
};

TEST_F(Tables, EveryOperationInOneReading) {
  const std::string all =
      " --key shop --agg count --agg sum:n --agg min:N --agg max:price --agg mean:3 --agg first:n "
      "--agg last:price --agg stddev:n --agg median:price --agg distinct:n";
  const std::string expected =
      "shop,count,n_sum,n_min,price_max,n_mean,n_first,price_last,n_stddev,price_median,n_"
      "distinct\n"
      "a,1,1,1,2,1,1,2,nan,2,1\nb,4,4,-9,4,1,4,1,6.683312551921141,1.25,3\n";
  EXPECT_EQ(output("kvtool reduce a.csv" + all), expected);
  EXPECT_EQ(output("head -3 a.csv > b.csv; sed 2,3d a.csv | kvtool reduce b.csv -" + all),
            expected);
  gives(
      "kvtool reduce a.csv --key shop --agg first:item --agg last:item --agg distinct:item --agg "
      "count:item",
      "a ink ink 1 1 / b pen cap 3 4");
  EXPECT_EQ(output("kvtool reduce a.csv --key shop --agg count"), "shop,count\na,1\nb,4\n");
  EXPECT_EQ(output("kvtool reduce a.csv --key shop --value n --op median"),
            "key,value\na,1\nb,4\n");
  save("z.csv", "k,v\na,-0.0\na,0.0\n");
  gives("kvtool reduce z.csv z.csv --agg first:v --agg last:v --agg distinct:v", "a -0.0 0.0 1");
  fails("kvtool reduce a.csv --key shop --agg sum:item", "'pen' is not a number");
  for (const std::string wrong : {"sum", "sum:", "avg:n"})
    fails("kvtool reduce a.csv --agg " + wrong, "is not 'count' or OP:COLUMN", 2);
  fails("kvtool reduce a.csv --value n --value price", "several --agg", 2);
}

TEST_F(Tables, RowsAreRankedByTheirFirstResult) {
  gives("kvtool reduce a.csv --key item --agg sum:n --agg first:shop --top 2", "pen 8 b / cap 5 b");
  gives("kvtool reduce a.csv --key item --agg stddev:price --top all | cut -d, -f1",
        "pen / 007 / cap / ink");
  gives("head -3 a.csv | kvtool diff a.csv - --key item --value n --top 3",
        "007 -9 / cap 5 / pen 4");
  fails("kvtool reduce a.csv --key shop --agg first:item --top 1",
        "a first result that is a number", 2);
}

TEST_F(Tables, PercentIsOfAllRows) {
  EXPECT_EQ(output("kvtool histogram a.csv --key item --percent --top 1"),
            "key,count,percent\npen,2,40\n");
  gives("kvtool histogram a.csv --key n --percent --dense --min 3 --bins 2 --drop-outside",
        "3 0 0 / 4 2 40");
}

TEST_F(Tables, AFieldOfALogIsAKey) {
  save("a.log", "1.2.3.4 \"GET /a\"  200\r\n\t5.6.7.8 \"get /b\" 404 x\n9.9.9.9 \"PUT /a\" 99\n");
  gives("kvtool histogram a.log --field 4", "99 1 / 200 1 / 404 1");
  gives("kvtool histogram a.log --field 5", "\"\" 2 / x 1");
  gives("gzip < a.log | kvtool histogram --field 2 --fold-case --strip-punctuation",
        "get 2 / put 1");
}

TEST_F(Tables, ALookUpMayGiveText) {
  save("q.txt", "ink\nnib\npen\n");
  gives("kvtool lookup a.csv q.txt --key item --value shop", "ink a 1 / nib \"\" 0 / pen b 1");
  gives(
      "kvtool show a.csv -o a.npy; kvtool lookup a.npy q.txt --key item --value shop --default "
      "none",
      "ink a / nib none / pen b");
}

TEST_F(Tables, SidesSayWhatBecameOfEachKey) {
  save("new.csv", "id,n,name\n1,5,ann\n2,nan,bob\n3,7,cy\n4,0,di\n");
  save("old.csv", "name,id,n\nann,1,5\nbob,2,nan\ncyd,3,7\ned,5,0\n");
  EXPECT_EQ(output("kvtool diff new.csv old.csv --key id --sides"),
            "key,n,n_a,n_b,name_a,name_b,status\n1,0,5,5,ann,ann,same\n2,nan,nan,nan,bob,bob,same\n"
            "3,0,7,7,cy,cyd,changed\n4,0,0,0,di,\"\",added\n5,0,0,0,\"\",ed,removed\n");
  EXPECT_EQ(output("kvtool diff new.csv old.csv --key id --value n --sides --changed"),
            "key,value,value_a,value_b,status\n4,0,0,0,added\n5,0,0,0,removed\n");
  EXPECT_EQ(
      output("head -3 a.csv | kvtool diff a.csv - --key shop --value n --value price --changed"),
      "key,n,price\nb,0,5.25\n");
  fails("kvtool diff a.csv a.csv --key shop --value item --sides",
        "key 'b' has several texts in 'item'");
}

TEST_F(Tables, PopulationSnapshots) {
  SKIP_WITHOUT_DATA();
  gives(
      "kvtool diff $DATA/population-20{26-03,20-04}.csv --key 'Country Code' --key Year --value "
      "Value --sides | kvtool histogram - --key status",
      "added 1786 / changed 12605 / same 2804");
}

TEST_F(Tables, SortedOnesAreSubtractedWithoutSpilling) {
  ok("for s in 1 2; do kvtool generate --shape sorted --rows 40000 --distinct 15000 --seed $s "
     "--value-type f64 -o $s.csv; done");
  const outcome streamed =
      run("kvtool diff 1.csv 2.csv --sorted --sides --memory-limit 64K --stats");
  EXPECT_TRUE(streamed.out == output("kvtool diff 1.csv 2.csv --sides"));
  EXPECT_THAT(streamed.err,
              testing::AllOf(HasSubstr("sorted-streams"), testing::Not(HasSubstr("spill-runs"))));
}

// The dictionary meets keys that it has, keys that come late, and keys that differ from its own
// only in their length, in a NUL or far from their start.
TEST_F(Tables, FoldedBlocksGiveTheRowsOfAMap) {
  std::mt19937_64 random(16);
  for (const std::string& prefix :
       {std::string(), std::string("https://example.com/a/long/path/")}) {
    for (const std::size_t longest : {3, 7, 24}) {
      std::map<std::string, std::pair<int, int>> expected;
      std::string table = "k,v\n";
      for (int row = 0; row < 120000; ++row) {
        std::string key = (random() % 5000 == 0 && row > 90000 ? "other" : prefix) + "x";
        const std::size_t size = random() % (longest + 1);
        for (std::size_t i = 0; i < size; ++i)
          key += i + 5 < size ? 'a' : "ab\0\xFF~"[random() % (2 + row / 30000)];
        const int value = static_cast<int>(random() % 99);
        table += key + "," + std::to_string(value) + "\n";
        expected[key].first += value;
        ++expected[key].second;
      }
      std::string rows = "k,v_sum,count\n";
      for (const auto& [key, totals] : expected)
        rows +=
            key + "," + std::to_string(totals.first) + "," + std::to_string(totals.second) + "\n";
      save("b.csv", table);
      // Each thread keeps a state for every key, so 16 threads may have no dictionary within 2M.
      for (const auto& [threads, limit] : {std::pair{"2", "2M"}, {"2", "1G"}, {"16", "1G"}}) {
        const outcome folded =
            run(std::string("OMP_NUM_THREADS=") + threads +
                " kvtool reduce b.csv --agg sum:v --agg count --stats --memory-limit " + limit);
        EXPECT_TRUE(folded.out == rows) << prefix << longest << limit << threads;
        EXPECT_THAT(folded.err, HasSubstr("folded-blocks"));
      }
      EXPECT_TRUE(
          output(
              "OMP_NUM_THREADS=16 kvtool reduce b.csv --agg sum:v --agg count --memory-limit 2M") ==
          rows)
          << prefix << longest;
    }
  }
}

TEST_F(Tables, FoldedNumbersGiveTheRowsOfTheEngine) {
  for (const std::string keys : {"zipf --key-type i64", "outliers --key-type u64",
                                 "halves --key-type i32", "normal --key-type f16"}) {
    const std::string type = keys.substr(keys.find(' '));
    const std::string shape = keys.ends_with("f16") ? "normal --key-type f32" : keys;
    ok("kvtool generate --rows 100K --value-type f64 -o b.csv --shape " + shape +
       "; kvtool show b.csv -o b.npy" + type);
    const std::string results = " --agg mean:value --agg min:value --agg count";
    EXPECT_TRUE(output("kvtool reduce b.csv" + type + results) ==
                output("kvtool reduce b.npy" + results))
        << keys;
  }
}

}  // namespace
}  // namespace kvtool::test
