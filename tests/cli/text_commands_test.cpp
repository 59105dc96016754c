#include "support/shell.hpp"

namespace kvtool::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

class TextCommands : public in_shell_on_backend {};
RUN_ON_CPU_AND_CUDA(TextCommands);

TEST_P(TextCommands, WordsAndLines) {
  EXPECT_EQ(output("echo a b a c | kvtool histogram --words -"), "key,count\na,2\nb,1\nc,1\n");
  EXPECT_EQ(output("echo pear fig pear kiwi fig date | kvtool histogram --words - --top 3"),
            "key,count\nfig,2\npear,2\ndate,1\n");
  EXPECT_EQ(output("echo 'The end, the END. --' | kvtool histogram --words --fold-case "
                   "--strip-punctuation -"),
            "key,count\nend,2\nthe,2\n");
  save("a.log", "key\r\nb c\r\n\r\na\0\r\na\r\nb c"s);
  EXPECT_EQ(output("kvtool histogram a.log"), "key,count\n\"\",1\na,1\na\0,1\nb c,2\nkey,1\n"s);
  EXPECT_EQ(output("cat a.log | kvtool histogram - a.log --top 1"), "key,count\nb c,4\n");
  fails("kvtool histogram a.log --sorted", "row 2 is below");
}

TEST_P(TextCommands, KeysAreIntegersOnlyIfAllAreSpelledSo) {
  EXPECT_EQ(output("printf '%s\\n' NA null nan 007 7 0E0 0E8 | kvtool histogram - | tr '\\n' ' '"),
            "key,count 007,1 0E0,1 0E8,1 7,1 NA,1 nan,1 null,1 ");
  EXPECT_EQ(output("printf '10\\n 9\\n-3\\n' | kvtool histogram -"),
            "key,count\n-3,1\n9,1\n10,1\n");
  EXPECT_EQ(output("printf '10\\n9\\n' | kvtool histogram - --key-type str"),
            "key,count\n10,1\n9,1\n");
  EXPECT_EQ(output("(seq 900000; echo 01) | kvtool histogram - | sed -n 2,4p"),
            "01,1\n1,1\n10,1\n");
  EXPECT_EQ(output("printf '18446744073709551615\\n9\\n' | kvtool histogram -"),
            "key,count\n9,1\n18446744073709551615,1\n");
  EXPECT_EQ(output("printf '0.5\\n1.5\\n' | kvtool histogram - --bins 2 --range 0,2"),
            "key,count\n0,1\n1,1\n");
  fails("printf '1\\nx\\n' | kvtool histogram - --dense", "line 2: column 1");
}

TEST_P(TextCommands, TenorsAreSubtracted) {
  save("a.csv", "tenor,rate\n1D,2.1\n2D,2.2\n1M,2.4\n");
  save("b.csv", "tenor,rate\n1D,2.2\n2D,2.3\n6M,3.1\n");
  EXPECT_EQ(output("kvtool diff a.csv b.csv --precision 6"),
            "key,value\n1D,-0.1\n1M,2.4\n2D,-0.1\n6M,-3.1\n");
}

TEST_P(TextCommands, InputsAgreeOnAKeyType) {
  save("a.csv", "k,v\n7,1\n10,9007199254740993\n");
  save("b.csv", "k,v\n007,1\n10,1\n");
  EXPECT_EQ(output("kvtool diff a.csv b.csv --key-type str"),
            "key,value\n007,-1\n10,9007199254740992\n7,1\n");
  ok("kvtool show a.csv --key-type u64 -o a.npy");
  EXPECT_EQ(output("kvtool diff a.npy a.csv --changed"), "key,value\n");
  fails("kvtool diff a.npy b.csv", "a.npy has keys of type u64 and b.csv of type str");
}

TEST_P(TextCommands, WordsAmongNumbersAreErrorsUnlessSkipped) {
  save("a.csv", "city,n\n\"Bonn, DE\",2\n\"Bonn, DE\",?\n\"Bonn, DE\",3\n");
  fails("kvtool reduce a.csv", "a.csv: line 3: column 2 ('n'): '?' is not a number");
  const outcome skipped = run("kvtool reduce a.csv --skip-missing");
  EXPECT_EQ(skipped.out, "key,value\n\"Bonn, DE\",5\n");
  EXPECT_THAT(skipped.err, HasSubstr("skipped 1 row"));
}

TEST_P(TextCommands, CompoundKeys) {
  save("a.csv", "id,year,n\nab,10,1\na,10,2\na,9,1\na,10,1\n");
  const std::string key = " --key id --key 2";
  EXPECT_EQ(output("kvtool reduce a.csv" + key), "id,year,value\na,9,1\na,10,3\nab,10,1\n");
  EXPECT_EQ(output("kvtool expand a.csv" + key + " | kvtool histogram - --top 1" + key),
            "id,year,count\na,10,3\n");
  save("q.csv", "year,id\n10,a\n11,a\n");
  EXPECT_EQ(output("kvtool lookup a.csv q.csv --key id --key year"),
            "id,year,value,found\na,10,2,1\na,11,0,0\n");
}

TEST_P(TextCommands, EveryFormatReadsBackThroughFilesAndPipes) {
  save("a.csv",
       "key,count\n\"\",1\n\" a \",2\n\"a,b;\tc\",1\n\"say "
       "\"\"hi\"\"\",1\n\"two\r\nlines\",1\nkey,3\n\xC3\xA9,1\n");
  const std::string expected = output("kvtool reduce a.csv");
  for (const std::string format : {"csv", "tsv", "json", "npy"}) {
    EXPECT_EQ(output("kvtool show a.csv -o t." + format + "; kvtool reduce t." + format), expected);
    EXPECT_EQ(output("kvtool show a.csv --format " + format + " | kvtool reduce -"), expected);
    EXPECT_EQ(output("kvtool expand a.csv --format " + format + " | kvtool histogram -"), expected);
    EXPECT_EQ(output("kvtool generate --rows 99 --format " + format +
                     " | kvtool histogram - --key-type u32"),
              output("kvtool generate --rows 99 | kvtool histogram -"));
  }
}

TEST_P(TextCommands, Novels) {
  SKIP_WITHOUT_DATA();
  const std::string summary =
      " --format json | awk -F: '/count/ { n++; s += $NF } END { print n, s }'";
  const std::string alice = "kvtool histogram --words $DATA/alice-en-utf8.txt";
  EXPECT_EQ(output(alice + summary), "6018 29465\n");
  EXPECT_EQ(output(alice + " --top 3"), "key,count\nthe,1664\nand,780\nto,773\n");
  EXPECT_EQ(output(alice + " | LC_ALL=C awk '!/^\"/ { sub(/,[0-9]+$/, \"\"); if (length > m) m = "
                           "length } END { print m }'"),
            "54\n");
  const std::string kafka = "kvtool histogram --words $DATA/verwandlung-de-latin1.txt";
  EXPECT_EQ(output(kafka + summary), "6069 22303\n");
  EXPECT_EQ(output(kafka + " --top 3"), "key,count\ndie,583\nund,581\nder,399\n");
  EXPECT_EQ(
      output(kafka + " --encoding latin1"),
      output(
          "iconv -f latin1 -t utf8 $DATA/verwandlung-de-latin1.txt | kvtool histogram --words -"));
}

TEST_P(TextCommands, FlightsAndAirports) {
  SKIP_WITHOUT_DATA();
  preamble += "\nflights=$DATA/flights-airport.csv airports=$DATA/airports.csv";
  EXPECT_EQ(output("kvtool histogram $flights --key origin --top 3"),
            "key,count\nATL,173\nORD,149\nDFW,134\n");
  EXPECT_EQ(
      output("kvtool histogram $flights --key origin -o o.csv; tail -n +2 o.csv | cut -d, -f2 | "
             "sort -n |"
             "awk '{ d[NR] = $1; ones += $1 == 1; s += $1 } END { print NR, s, d[152], ones }'"),
      "303 5366 7 55\n");
  EXPECT_THAT(output("kvtool reduce $flights --key origin --value count"),
              HasSubstr("\nATL,414513\n"));
  EXPECT_EQ(output("kvtool expand $flights --key origin --value count | wc -l"), "7009729\n");
  EXPECT_EQ(
      output("kvtool histogram $airports --key iata -o i.csv; wc -l < i.csv; grep ^0E[08] i.csv"),
      "3377\n0E0,1\n0E8,1\n");
  EXPECT_EQ(output("kvtool lookup i.csv o.csv --query-key key | grep -c ,1$"), "303\n");
  EXPECT_EQ(output("kvtool histogram $airports --key state -o s.csv; wc -l < s.csv; grep -E "
                   "'^(AK|NA|TX),' s.csv"),
            "58\nAK,263\nNA,12\nTX,209\n");
  EXPECT_THAT(output("kvtool show $airports --key name"), HasSubstr("\"\"Bud\"\""));
}

TEST_P(TextCommands, Population) {
  SKIP_WITHOUT_DATA();
  const std::string diff =
      "kvtool diff $DATA/population-2026-03.csv $DATA/population-2020-04.csv --value Value";
  const std::string by_year = diff + " --key 'Country Code' --key Year";
  const auto rows = [&](const std::string& command) {
    return std::stoi(output(command + " | wc -l")) - 1;
  };
  EXPECT_EQ(rows(by_year), 17195);
  EXPECT_EQ(rows(by_year + " --join left"), 15409 + 1786);
  EXPECT_EQ(rows(by_year + " --join inner"), 15409);
  EXPECT_EQ(rows(by_year + " --join inner --changed"), 12605);
  EXPECT_THAT(output(by_year), HasSubstr("\nWLD,2018,102963380\n"));
  const std::string by_name = diff + " --key 'country name'";
  EXPECT_EQ(rows(by_name + " --join inner"), 254);
  EXPECT_EQ(rows(by_name + " --join left"), 254 + 11);
  EXPECT_EQ(rows(by_name), 254 + 11 + 9);
}

TEST_P(TextCommands, YieldCurve) {
  SKIP_WITHOUT_DATA();
  preamble += "\ncurve=$DATA/treasury-yield-curve-2022.csv";
  EXPECT_THAT(run("kvtool reduce $curve --key Date --value '4 Mo'").err,
              HasSubstr("199 in '4 Mo'"));
  EXPECT_THAT(run("kvtool reduce $curve --key Date --value '4 Mo' --skip-missing").err,
              HasSubstr("skipped 199 rows"));
  const std::string result = output(
      "tenors() { paste -d, <(head -1 $curve | tr -d '\\r' | tr , '\\n') <(sed -n $1p $curve | tr "
      ", '\\n'); }\n"
      "kvtool diff <(tenors 2) <(tenors '$') --skip-missing --precision 6");
  EXPECT_THAT(result, HasSubstr("\n4 Mo,4.69\n"));
  EXPECT_THAT(result, HasSubstr("\n10 Yr,2.25\n"));
}

}  // namespace
}  // namespace kvtool::test
