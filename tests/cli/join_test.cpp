#include "support/tables.hpp"

namespace kvtool::test {
namespace {

class Join : public with_tables {
 protected:
  void SetUp() override {
    with_tables::SetUp();
    save("a.csv", "n,id,note\n3.10,2,NA\n007,1,\n1,9,\"x,y\"\n5,2,z\n");
    save("b.csv", "id,n,city\n2,+1,Bonn\n7,0,Rome\n1,,Oslo\n2,1e3,Bern\n");
  }
};

TEST_F(Join, CellsComeAsTheyWereTypedInTheOrderOfAAndThenB) {
  const std::string pairs =
      "n_a,id,note,n_b,city\n3.10,2,NA,+1,Bonn\n3.10,2,NA,1e3,Bern\n007,1,,,Oslo\n";
  const std::string later = "5,2,z,+1,Bonn\n5,2,z,1e3,Bern\n";
  const std::string join = "kvtool join a.csv b.csv --key id";
  EXPECT_EQ(output(join), pairs + later);
  EXPECT_EQ(output(join + " --join left"), pairs + "1,9,\"x,y\",,\n" + later);
  EXPECT_EQ(output(join + " --join outer"), pairs + "1,9,\"x,y\",,\n" + later + ",7,,0,Rome\n");
  EXPECT_EQ(output(join + " --join semi"), "n,id,note\n3.10,2,NA\n007,1,\n5,2,z\n");
  EXPECT_EQ(output(join + " --join anti"), "n,id,note\n1,9,\"x,y\"\n");
}

TEST_F(Join, KeysMayHaveOtherNamesSpellingsAndFormats) {
  save("c.tsv", "user\tkind\tage\n2.0\tz\t30\n4.0\tz\t40.50\n");
  gives("kvtool join a.csv c.tsv --key id --key note --b-key user --b-key kind", "5 2 z 30");
  ok("kvtool show c.tsv --key-type u8 -o c.npy; kvtool show c.tsv --key-type u8 -o c.json");
  for (const auto& [name, age] : {std::pair{"c.npy", "40.5"}, {"c.json", "40.50"}}) {
    gives("head -2 a.csv | kvtool join - " + std::string(name) +
              " --key id --b-key user --join outer",
          std::string("3.10 2 NA z 30 /  4  z ") + age);
  }
  EXPECT_EQ(
      output("kvtool join b.csv c.tsv --key id --b-key user --join outer --format jsonl | tail -1"),
      R"({"id":4,"n":null,"city":null,"kind":"z","age":40.50})"
      "\n");
  gives("kvtool join c.npy c.npy --key user -o d.npy; kvtool show d.npy",
        "2 z 30 z 30 / 4 z 40.5 z 40.5");
  gives("seq 3 > 3.txt; seq 2 5 | kvtool join - 3.txt --join anti", "4 / 5");
  gives("head -1 b.csv | kvtool join a.csv - --key id --join left | cut -d, -f2", "2 / 1 / 9 / 2");
  fails("kvtool join a.csv b.csv", "choose the key column with --key");
  fails("kvtool join a.csv c.tsv --key id", "c.tsv: there is no column 'id'");
}

TEST_F(Join, OneKeysPartnersNeedNotFitInMemory) {
  ok("(echo k,a; seq 900 | awk '{ print ($1 % 300 ? $1 : 7) \",\" $1 }') > a.csv");
  ok("(echo k,b; seq 6000 | awk '{ print ($1 % 2 ? $1 % 1300 : 7) \",\" $1 }') > b.csv");
  for (const std::string kind : {"inner", "left", "outer", "semi", "anti"}) {
    const std::string join = "kvtool join a.csv b.csv --key k --join " + kind;
    const outcome spilled = run(join + " --memory-limit 128K --stats");
    EXPECT_TRUE(spilled.out == output(join)) << kind;
    EXPECT_THAT(spilled.err, testing::HasSubstr("spill-runs"));
  }
  EXPECT_EQ(output("kvtool join a.csv b.csv --key k | grep -c ^7,"),
            std::to_string(4 * 3005) + "\n");
}

}  // namespace
}  // namespace kvtool::test
