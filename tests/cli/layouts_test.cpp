// Which row is the header, which column is which, and what is no part of the table.
#include <nlohmann/json.hpp>

#include "support/tables.hpp"

namespace kvtool::test {
namespace {

class Layouts : public with_tables {};

TEST_F(Layouts, ColumnsOfTheSameNamesAreMatchedByName) {
  save("a.csv", "id,qty\n1,50\n");
  save("b.csv", "QTY,id\n50,1\n");
  ok("kvtool show b.csv -o b.json; kvtool show b.csv -o b.jsonl; kvtool show b.csv -o b.npy");
  for (const std::string b : {"b.csv", "b.json", "b.jsonl", "b.npy"}) {
    gives("kvtool diff a.csv " + b, "1 0");
    gives("kvtool diff a.csv " + b + " --key id", "1 0");
    gives("kvtool reduce a.csv " + b + " a.csv", "1 150");
    gives("kvtool lookup a.csv " + b, "1 50 1");
    fails("kvtool histogram a.csv " + b + " --key 1", "give --key a name");
  }
  save("c.csv", "x,y\n2,1\n");
  gives("kvtool reduce c.csv a.csv b.csv", "1 100 / 2 1");
  save("d.csv", "amount,id\n50,1\n");
  gives("kvtool diff a.csv d.csv", "1 0");
  gives("kvtool lookup a.csv d.csv --query-key 1", "50 0 0");
  fails("sed s/amount,id/qty,n/ d.csv | kvtool diff a.csv -", "'qty', which is column 1 here");
}

TEST_F(Layouts, SnapshotsArePairedByName) {
  save("a.csv", "k,x,y\na,1,2\n");
  for (const std::string other : {"k,y,z\na,2,9\n", "k,x,y,note\na,1,2,old\n", "k,x\na,1\n"}) {
    save("b.csv", other);
    for (const std::string files : {"a.csv b.csv", "b.csv a.csv"})
      fails("kvtool diff --key k --sides " + files, "choose those to compare with --value");
  }
  gives("kvtool diff a.csv b.csv --key k --sides --value x", "a 0 1 1 same");
  gives("printf 'Y,k,x\\n2,a,0\\n' | kvtool diff a.csv - --key k --sides", "a 1 1 0 0 2 2 changed");
  gives("printf 'k,z\\na,5\\n' | kvtool diff b.csv - --key k --sides", "a -4 1 5 changed");
}

TEST_F(Layouts, AFirstRowOfDataIsNotTakenForAHeader) {
  save("a.csv", "1,25,x\n2,30,y\n1,40,z\n");
  fails("kvtool reduce a.csv --key 1 --value 2", "give --no-header");
  gives("kvtool reduce a.csv --key 1 --value 2 --no-header", "1 65 / 2 30");
  for (const std::string content :
       {"ann,x,5\nbob,y,7\nann,z,9\n", "ann,2020-01-31,x\nbob,2020-02-01,y\n",
        "ann;31.01.2020;x\nbob;01.02.2020;y\n", "ann,$5.00,x\nbob,$7.00,y\n",
        "ann,\"1,234.50\",x\nbob,7,y\n", "ann,NA,x\nbob,7,y\n"}) {
    save("a.csv", content);
    fails("kvtool histogram a.csv --key 1", "give --no-header");
  }
  save("a.csv", "name,2019,2020\nann,5,7\n");
  gives("kvtool reduce a.csv --key name --value 2", "ann 5");
  gives("kvtool reduce a.csv --key 1 --value 2020", "ann 7");
}

TEST_F(Layouts, AFirstRowOfTextIsNotTakenForAHeaderIfItIsLikeTheRest) {
  save("table.csv", "user,n\nann,1\n");
  for (const std::string content :
       {"ann@example.com\nbob.2@example.com\n", "AB12\nC345\nDE6\n", "/a/b.html\n/c.html\n",
        "3f2504e0-4f89-11d3-9a0c-0305e82c3301\na8098c1a-f86e-11da-bd1a-00112444be1e\n",
        "ann,https://a.org/x\nbob,http://b.org?q=1\n"}) {
    save("a.csv", content);
    fails("kvtool histogram a.csv --key 1", "give --no-header");
    fails("kvtool lookup table.csv a.csv --query-key 1", "give --no-header");
  }
  for (const std::string content :
       {"e-mail\nann@example.com\n", "user_id\nu_1\n", "order-id\nA-1\n",
        "sha1\nda39a3ee5e6b4b0d\n", "first name\nann lee\n"}) {
    save("a.csv", content);
    gives("kvtool histogram a.csv | cut -d, -f2", "1");
  }
  gives("printf 'id1\\nid2\\n' | kvtool histogram - --key id1", "id2 1");
}

TEST_F(Layouts, AHeaderThatComesAgainIsPassedOver) {
  for (const std::string header : {"k,v\n", "\xEF\xBB\xBFk,v\r\n", "\xEF\xBB\xBF\"k\",\"v\"\n"}) {
    save("a.csv", header + "7,1\n" + header + header + "7,2\n");
    gives("kvtool reduce a.csv", "7 3");
    gives("kvtool histogram a.csv --key v", "1 1 / 2 1");
    gives("kvtool show a.csv --format json | kvtool show", "7 1 / 7 2");
  }
  gives("printf 'k,v\\nk,1\\nk,v\\n' | kvtool histogram - --key k", "k 1");
  save("a.csv", "k\na\nk\na\n");
  fails("kvtool histogram a.csv", "line 3: the row is the same as the header");
  gives("kvtool histogram a.csv --header-line 1", "a 2 / k 1");
  gives("kvtool histogram a.csv --no-header", "a 2 / k 2");
  fails("(echo k; seq 99999; echo k) | kvtool histogram - --key k", "line 100001");
}

TEST_F(Layouts, DataIsNotPassedOverAsATitle) {
  for (const std::string content :
       {"shop,item\nA,pen,x\nB,ink,y\nA,pen,z\n", "shop,item\nA,pen,x\nB,ink,y\n"}) {
    save("a.csv", content);
    fails("kvtool histogram a.csv --key 1", "give --header-line");
  }
  save("a.csv", "tag\nred\nblue;green\nred;blue\nred;green\n");
  gives("kvtool histogram a.csv --key 1",
        "\"blue;green\" 1 / red 1 / \"red;blue\" 1 / \"red;green\" 1");
  save("a.csv", "Our staff\n\nname,city\nann,Bonn\nbob,Rome\n");
  notes("kvtool histogram a.csv --key 1", "ann 1 / bob 1", "took line 3 as the header");
}

TEST_F(Layouts, CommentsAreNotTakenForTheHeader) {
  save("a.csv", "# made 2020, by hand\ntag,n\nred,1\n");
  notes("kvtool histogram a.csv --key 1", "red 1", "took line 2 as the header");
  save("a.csv", "# x,y\n1,2\n3,4\n");
  gives("kvtool reduce a.csv", "1 2 / 3 4");
  save("a.csv", "# made 2020, by hand\ntag,kind\nred,x\n");
  fails("kvtool histogram a.csv --key 1", "may be a comment or the header; give --header-line");
  save("a.csv", "Made in 2020, by hand\ntag,n\nred,1\n");
  fails("kvtool histogram a.csv --key 1", "both look like a header; give --header-line");
  save("a.csv", "Made on Monday, by hand, in Bonn\ntag,n\nred,1\n");
  notes("kvtool reduce a.csv", "red 1", "took line 2 as the header");
  save("a.csv", "colour,n\n#f00,1\n");
  gives("kvtool reduce a.csv; tail -1 a.csv | kvtool reduce - --no-header",
        "#f00 1 / key value / #f00 1");
}

TEST_F(Layouts, ATitleMayBeLongerThanTheTable) {
  for (const std::string line : {"# A note, with \"a quote", "Measured at sea level"}) {
    ok("(yes '" + line +
       "' | head -700 || true; printf 'year,mean\\n1959,315.9\\n1960,316.9\\n') > a.csv");
    for (const std::string columns : {"", " --key year --value mean", " --key 1 --value 2"})
      notes("kvtool reduce a.csv" + columns, "1959 315.9 / 1960 316.9",
            "took line 701 as the header");
  }
}

TEST_F(Layouts, NotesUnderTheTableCanBeSkipped) {
  save("a.csv", "k,x,v\n10,p,1\n9,p,1\nSource: office\nTotal,all,see above\n");
  notes("kvtool reduce a.csv --key x --value v --skip-missing", "p 2",
        "skipped 2 rows without a number; line 4");
  notes("kvtool reduce a.csv --key k --value v --skip-missing", "9 1 / 10 1", "'Source: office'");
  fails("kvtool reduce a.csv --key x --value v", "line 4: the row has 1 cells and the first has 3");
}

TEST_F(Layouts, ARowOfTotalsIsNoKey) {
  const std::string rows = "2024-01-01,7,10\n2024-01-02,10,20.5\n";
  for (const std::string& body : {rows + "Total,,30.5\n", "Grand total:,,30.5\n" + rows,
                                  rows + ",,30.5\n\n", rows + "\"\",\"\",\"$30.50\"\n"}) {
    save("a.csv", "date,shop,amount\n" + body);
    for (const std::string command : {"reduce a.csv --value amount", "histogram a.csv",
                                      "diff - a.csv --value amount --sides < a.csv"})
      fails("kvtool " + command + " --key shop", "give --totals skip");
    gives("gzip < a.csv | kvtool reduce --key shop --value amount --totals skip", "7 10 / 10 20.5");
    gives("kvtool reduce a.csv --key shop --value amount --totals keep --top 1", "\"\" 30.5");
  }
  save("a.json", R"([{"k": "a", "v": 33.3}, {"k": "b", "v": 66.6}, {"k": "Total", "v": 100.0}])");
  fails("kvtool reduce a.json", "the last row is the total of the others");
  gives("kvtool reduce a.json --totals skip", "a 33.3 / b 66.6");
  fails(R"(printf 'key,value\na,1\nb,2\nTotal,3\n' | kvtool reduce)", "give --totals skip");
  // This pipe is not kept, so its total can only be seen to be large enough.
  ok("(echo k,v; seq 200000 | sed 's/.*/k&,1/'; echo ,200000) > b.csv");
  fails("kvtool histogram b.csv --key k --memory-limit 1M", "the last row is the total");
  fails("cat b.csv | kvtool histogram --key k", "the last row may be the total");
}

TEST_F(Layouts, ARowThatOnlyLooksLikeATotalIsData) {
  for (const std::string rows : {"a,1,1\nb,2,2\nTotal,4,4\n", "a,1,3\nTotal,2,3\n",
                                 "a,1,5\nb,2,7\n,3,9\n", "a,1,1\nTotal,3,3\nb,2,2\n"}) {
    save("a.csv", "k,id,v\n" + rows);
    for (const std::string totals : {"", " --totals skip"})
      EXPECT_EQ(output("kvtool reduce a.csv --key k --value v" + totals + " | wc -l"),
                output("wc -l < a.csv"));
  }
}

TEST_F(Layouts, QuotesMayBePlainText) {
  save("a.tsv", "lang\ttext\nen\t\"Go on\nfr\tOui\nen\tsize 5\"\n");
  fails("kvtool histogram a.tsv --key lang", "line 2: a quote makes one cell of what look like");
  gives("kvtool histogram a.tsv --key lang --input-format csv", "en 1");
  gives("sed 3d a.tsv | sed 3s/^en.// | kvtool histogram - --key lang", "en 1");
  gives("kvtool histogram a.tsv --key lang --no-quotes", "en 2 / fr 1");
  fails("head -3 a.tsv | kvtool histogram - --key lang", "--no-quotes");
}

TEST_F(Layouts, StatsSayWhatWasDecided) {
  save("a", "Title\n\nk;v\nZ\xFC;1.234,5\n");
  ok("gzip < a > a.csv.gz");
  EXPECT_EQ(
      nlohmann::json::parse(run("kvtool reduce a.csv.gz --encoding latin1 --stats").err)["files"],
      nlohmann::json::parse(R"([{"name": "a.csv.gz", "format": "csv", "compression": "gzip",
              "encoding": "latin1", "separator": ";", "header_line": 3, "columns": [
              {"name": "k", "role": "key", "type": "str"},
              {"name": "v", "role": "value", "type": "f64", "decimal": "comma", "grouping": true}]}])"));
}

TEST_F(Layouts, ThousandsOfFilesAreOpenedInTurn) {
  ok("for i in $(seq 300); do printf 'k,v\\na,1\\n' > $i.csv; echo a > $i.txt; printf a > $i.bin; "
     "done");
  gives("ulimit -n 64; kvtool reduce *.csv", "a 300");
  gives("ulimit -n 64; kvtool reduce *.csv --op last --sorted", "a 1");
  gives("ulimit -n 64; kvtool histogram *.txt", "a 300");
  gives("ulimit -n 64; kvtool histogram *.bin --key-type u8", "97 300");
}

TEST_F(Layouts, ManyColumnsGetDifferentNames) {
  ok("(yes x | head -4000 | paste -sd, || true; yes a | head -4000 | paste -sd, || true) > a.csv");
  EXPECT_EQ(output("kvtool show a.csv | sed -n 1p | tr , '\\n' | sort -u | wc -l"), "4000\n");
  EXPECT_THAT(output("kvtool show a.csv"),
              testing::AllOf(testing::StartsWith("x,x_,x__,"), testing::HasSubstr(",x_3999\n")));
}

}  // namespace
}  // namespace kvtool::test
