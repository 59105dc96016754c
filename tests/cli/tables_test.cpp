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
  for (const std::string wrong :
       {"sum", "sum:", "avg:n", "p:n", "p101:n", "p-1:n", "p95", "argmin:n"})
    fails("kvtool reduce a.csv --agg " + wrong, "is not 'count' or OP:COLUMN", 2);
  fails("kvtool reduce a.csv --value n --value price", "several --agg", 2);
}

TEST_F(Tables, PercentilesAndDeviationsAreTheSameHoweverTheyAreRead) {
  save("b.csv",
       "k,v,big\na,40,1700000000000000001\na,10,1700000000000000003\na,20,1700000000000000002\n");
  const std::string results =
      " --key k --agg p0:v --agg p12.5:v --agg p50:v --agg p95:v --agg p100:v --agg stddev:big";
  for (const std::string files : {"b.csv", "b.csv /dev/null"}) {
    EXPECT_EQ(output("kvtool reduce " + files + results),
              "k,v_p0,v_p12.5,v_p50,v_p95,v_p100,big_stddev\na,10,12.5,20,38,40,1\n");
  }
  gives("kvtool reduce b.csv --key k --agg p75:v", "a 30");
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

TEST_F(Tables, SidesAreAsTypedUnlessTheyAreSums) {
  save("new.csv", "k,v\na,3.10\nb,1.50\nb,1.50\nc,192168100200.0\n");
  save("old.csv", "k,v\na,3.1\nb,$2.00\n");
  gives("kvtool diff new.csv old.csv --sides",
        "a 0 3.10 3.1 same / b 1 3 $2.00 changed / c 192168100200 192168100200.0 0 added");
  gives("printf 'k,v\\na,192.168.100.200\\n' > ip.csv; kvtool diff ip.csv ip.csv --sides",
        "a 0 192.168.100.200 192.168.100.200 same");
  save("new.json", R"([{"k":"a","v":"3.10"}])");
  gives("sed s/3.10/3.1/ new.json | kvtool diff new.json - --sides", "a 3.10 3.1 changed");
}

TEST_F(Tables, ListsAreComparedByTheirCounts) {
  save("a.txt", "ann\nbob\nann\ncy\n");
  save("b.txt", "bob\ndi\nann\n");
  gives("kvtool diff a.txt b.txt", "ann 1 / bob 0 / cy 1 / di -1");
  gives("sort a.txt | kvtool diff - <(sort b.txt) --sorted --sides --changed",
        "ann 1 2 1 changed / cy 1 1 0 added / di -1 0 1 removed");
  gives(
      "(echo name; cat a.txt) > a.csv; kvtool show b.txt -o b.npy; kvtool diff a.csv b.npy --join "
      "inner",
      "ann 1 / bob 0");
  fails("cp b.txt b.csv; kvtool diff a.csv b.csv", "give --no-header, or --key and --b-key");
  gives("kvtool diff /dev/null b.txt --top 1", "ann -1");
  gives("printf '\\1\\2' > 1.bin; printf '\\2' | kvtool diff 1.bin - --key-type u8", "1 1 / 2 0");
  gives("printf 'x,y\\n1,2\\n' > p.csv; kvtool diff p.csv p.csv --key x --key y", "1 2 0");
  fails("kvtool histogram b.txt | kvtool diff a.txt -", "give two lists or two tables");
}

TEST_F(Tables, SmallDifferencesMayBeNoChangeAndAnyMayBeAnExitStatus) {
  save("new.csv", "k,v,n\na,1.1,7\nb,5,9\nc,nan,1\n");
  save("old.csv", "id,before,n\na,1,5\nb,5.2,9\nc,nan,1\n");
  const std::string diff = "kvtool diff new.csv old.csv --key k --b-key id";
  const std::string floats = diff + " --value v --b-value before --precision 3";
  gives(floats + " --changed", "a 0.1 / b -0.2");
  gives(floats + " --changed --tolerance 0.1", "b -0.2");
  gives(floats + " --sides --tolerance 0.1",
        "a 0.1 1.1 1 same / b -0.2 5 5.2 changed / c nan nan nan same");
  gives(diff + " --value n --changed --tolerance 2 --exit-code", "");
  const outcome differing = run(diff + " --value n --tolerance 1.5 --exit-code -o out.csv");
  EXPECT_EQ(differing.status, 3);
  EXPECT_EQ(load("out.csv"), "key,value\na,2\nb,0\nc,0\n");
  ok("kvtool show new.csv -o new.npy; kvtool diff new.npy new.csv --key k --value v --exit-code");
  fails(diff + " --tolerance -1", "a number that is not negative", 2);
}

TEST_F(Tables, TextAndTimesHaveExtremes) {
  gives("kvtool reduce a.csv --key shop --agg min:item --agg max:item", "a ink ink / b 007 pen");
  save("b.csv", "k,day,n\na,2024-03-01,9\na,2023-12-31,10\na,2024-01-15,oops\n");
  gives("kvtool reduce b.csv b.csv --key k --agg min:day --agg max:day", "a 2023-12-31 2024-03-01");
  gives("kvtool show b.csv -o b.npy; kvtool reduce b.npy --key k --value day --op max",
        "a 2024-03-01");
  fails("kvtool reduce b.csv --key k --agg max:n", "'oops' is not a number");
  fails("sed 2,3d b.csv | kvtool reduce - <(sed 4d b.csv) --key k --agg max:n",
        "give --value-type str");
  gives("kvtool reduce b.csv --key k --agg max:n --agg min:n --value-type n=str", "a oops 10");
  const std::array<i64, 6> ticks{1, 19000, 1, -1, 1, 19000};
  save_array("t.npy", "[('k', '<i8'), ('day', '<M8[D]')]", 3,
             {reinterpret_cast<const char*>(ticks.data()), sizeof(ticks)});
  gives(
      "kvtool reduce t.npy --agg min:day --agg max:day --agg first:day --agg last:day --agg "
      "distinct:day",
      "1 1969-12-31 2022-01-08 2022-01-08 2022-01-08 2");
}

TEST_F(Tables, WideOnesSpillLikeAnyOthers) {
  ok(R"(for s in 1 2; do awk -v s=$s 'BEGIN { for (r = 0; r <= 60; r++) { printf r ? r : "k"
          for (c = 1; c <= 600; c++) printf ",%s", r ? (c % 2 ? "t" : "") (r * c + s * (r == c)) : "c" c
          print "" } }' > $s.csv; done)");
  const std::string diff = "kvtool diff 1.csv 2.csv --key k --sides --changed";
  EXPECT_EQ(output(diff + " --memory-limit 1M | tee small | wc -l; " + diff + " | cmp - small"),
            "61\n");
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
