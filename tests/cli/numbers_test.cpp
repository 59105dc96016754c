// Numbers as people write them, and types that show only far down a file.
#include "support/tables.hpp"

namespace kvtool::test {
namespace {

class Numbers : public with_tables {};

TEST_F(Numbers, GroupedOnesAreRead) {
  for (const std::string skip : {"", " --skip-missing"}) {
    save("a.csv", "k,v\na,\"1,234.50\"\nb,12.5\nc,\"1,200\"\n");
    gives("kvtool reduce a.csv" + skip, "a 1234.5 / b 12.5 / c 1200");
    save("a.csv", "k,v\na,\"1,234,567\"\nb,\"-12,34,567\"\nc,1 000\nd,1'000\ne,\u22125\n");
    gives("kvtool reduce a.csv" + skip, "a 1234567 / b -1234567 / c 1000 / d 1000 / e -5");
    save("a.csv", "k;v\na;1.299,99\nb;1\u202F000,5\n");
    gives("kvtool reduce a.csv" + skip, "a 1299.99 / b 1000.5");
    save("a.csv", "k,v\na,\"1,200\"\n");
    fails("kvtool reduce a.csv" + skip, "with --decimal");
    gives("kvtool reduce a.csv --decimal point" + skip, "a 1200");
  }
}

TEST_F(Numbers, DoubtfulGroupingIsAnError) {
  save("a.csv", "k;v\nA;1.200\nA;950\n");
  for (const std::string change :
       {"cat", "tr . ,", "tr ';' '\\t'", "sed 's/;1.200/;1.234/; s/;/\\t/'"})
    fails(change + " < a.csv | kvtool reduce -", "line 2: column 2 ('v'): '1");
  fails("kvtool reduce a.csv --value-type f64", "--decimal comma");
  gives("tr ';' , < a.csv | kvtool reduce -", "A 951.2");
  gives("kvtool show a.csv", "A 1.200 / A 950");
  gives("kvtool reduce a.csv --decimal comma", "A 2150");
  gives("kvtool reduce a.csv --decimal point", "A 951.2");
  gives("echo 'B;0.5' | cat a.csv - | kvtool reduce -", "A 951.2 / B 0.5");
}

TEST_F(Numbers, AmountsOfOneCurrencyAreRead) {
  for (const auto& [cells, sum] : {std::pair{"\"$1,234.50\"|-$4|$-0.5|$ (5.75)|($2)|3", "1225.25"},
                                   {"\"1.234,50 €\"|\"-0,5\u00A0€\"", "1234"},
                                   {"£67.40|(0.40)", "67"},
                                   {"5 EUR|EUR 6", "11"}}) {
    save("cells", cells);
    gives("(echo k,v; tr '|' '\\n' < cells | sed s/^/a,/) | kvtool reduce",
          std::string("a ") + sum);
  }
  save("a.csv", "k,v\na,$5\n");
  fails("echo b,£5 | cat a.csv - | kvtool reduce", "has another currency than");
  fails("sed 's/[$]/€/' a.csv | kvtool diff a.csv -", "another currency than an earlier file's");
  fails("(echo k,v; seq -f a,%.1f 30000; echo 'a,$5'; echo a,£5) | kvtool reduce", "line 30003");
}

TEST_F(Numbers, WhatIsPickedStaysAsItWasTyped) {
  save("q.txt", "a\n");
  for (const std::string cell :
       {"192.168.100.200", "02134", "+4915112345678", "3.10", "1e3", "$5"}) {
    // It comes once the column has been taken for plain integers.
    ok("(echo k,v; seq -f k%.0f,1 9000; echo 'a," + cell + "') > a.csv");
    gives("kvtool lookup a.csv q.txt", "a " + cell + " 1");
    gives("kvtool reduce a.csv --agg first:v --agg last:v | sed -n 1,2p", "a " + cell + " " + cell);
    gives("kvtool show a.csv | sed -n '1p;$p'", "a " + cell);
    gives("tail -1 a.csv | cut -d, -f2 > v.txt; kvtool lookup q.txt q.txt --values v.txt",
          "a " + cell + " 1");
  }
  save("a.csv", "k,v\na,3.10\n");
  EXPECT_EQ(
      output("echo b | cat q.txt - | kvtool lookup a.csv - --format jsonl"),
      "{\"key\":\"a\",\"value\":3.10,\"found\":1}\n{\"key\":\"b\",\"value\":0,\"found\":0}\n");
  EXPECT_THAT(output("kvtool lookup a.csv q.txt --format npy"),
              testing::HasSubstr("('value', '<f8')"));
  save("a.json", R"([{"k": "a", "v": "3.10"}, {"k": "a", "v": "3.1"}])");
  gives("kvtool reduce a.json --op distinct", "a 2");
}

TEST_F(Numbers, NoResultChangesAnother) {
  save("a.csv", "k,v\na,07\na,7\n");
  gives("kvtool reduce a.csv --agg distinct:v --agg max:v --agg first:v --agg sum:v",
        "a 2 7 07 14");
}

TEST_F(Numbers, NoneIsSkippedAsMissing) {
  save("a.csv", "k,v\na,1e-400\nb,n/a\nc,\n");
  notes("kvtool reduce a.csv --skip-missing", "a 0",
        "skipped 2 rows without a number; line 3 has 'n/a'");
  for (const auto& [cell, cause] :
       std::vector<std::pair<std::string, std::string>>{{"1e999", "'1e999' is too large"},
                                                        {"$5-", "a sign out of place"},
                                                        {"5-", "minus sign at the end"},
                                                        {"12%", "a percent sign"}}) {
    save("a.csv", "k,v\na,1\nb," + cell + "\n");
    fails("kvtool reduce a.csv", cause);
    fails("kvtool reduce a.csv --skip-missing", cause);
  }
  save("a.csv", "n,name\n1,ann\n2,bob\n");
  fails("kvtool reduce a.csv", "choose the columns with --key and --value");
}

TEST_F(Numbers, AFractionRoundsNoInteger) {
  save("a.csv", "k,v\na,9007199254740993\nb,0.5\n");
  fails("kvtool reduce a.csv --op max", "9007199254740993 has no exact equal of type f64");
  gives("kvtool reduce a.csv --op max --value-type f64", "a 9007199254740992 / b 0.5");
  gives("kvtool show a.csv", "a 9007199254740993 / b 0.5");
}

TEST_F(Numbers, IdsThatBecameFloatsAreIntegers) {
  save("a.csv", "id,shop,v\n1,x,5\n");
  save("b.csv", "id,shop,v\n1.0,x,5\n");
  const std::string diff = "kvtool diff a.csv b.csv --value v --key id";
  gives(diff, "1 0");
  gives(diff + " --key shop", "1 x 0");
  gives("kvtool show a.csv -o a.npy; kvtool lookup a.npy b.csv --key id --value v", "1 5 1");
  gives("kvtool histogram b.csv b.csv --key id", "1.0 2");
  fails("echo 1.5,x,1 | cat b.csv - | kvtool diff a.csv - --key id --value v", "give --key-type");
  fails("sed s/1.0/01/ b.csv | kvtool diff a.csv - --key id --value v", "such as 007");
  gives("printf '02134\\n90210\\n' > zips.txt; echo 90210 | kvtool histogram - zips.txt",
        "02134 1 / 90210 2");
  gives("(seq -f %.1f 30000; echo 7) | kvtool histogram --top 1", "7 2");
  gives("printf '1\\n1.0\\n1.10\\n' | kvtool histogram", "1 1 / 1.0 1 / 1.10 1");
  gives(diff + " --key shop --key-type id=i64", "1 x 0");
  gives(diff + " --key-type str", "1 5 / 1.0 -5");
  gives("tail -1 b.csv | cat a.csv - | kvtool histogram - --key id", "1 2");
  fails(diff + " --key-type idd=i64", "no column of that name", 2);
  fails("sed s/1.0/1.5/ b.csv | kvtool histogram - --key id --key-type i64",
        "not a number of type i64");
}

TEST_F(Numbers, ALateCellChangesATypeAsAnEarlyOneDoes) {
  ok("(echo 'k;v'; seq 40000 | sed 's/.*\\(..\\)/1\\1;7/; s/^.$/5;1/') > top.csv");
  for (const std::string last : {"007;1", "x;1", "5;0.5", "5;0,5", "5;$3", "5.0;1", "5;1.234.567",
                                 "18446744073709551615;1", "5;9223372036854775808"}) {
    SCOPED_TRACE(last);
    ok("echo '" + last + "' | cat top.csv - > late.csv; sed '1a" + last +
       "' top.csv > early.csv; gzip -kf late.csv");
    const outcome expected = run("kvtool reduce - < early.csv");
    EXPECT_EQ(expected.status, 0) << expected.err;
    for (const std::string command :
         {"kvtool reduce - < late.csv", "cat late.csv | kvtool reduce -",
          "cat late.csv.gz | kvtool reduce -"}) {
      const outcome late = run(command);
      EXPECT_EQ(late.out, expected.out);
      EXPECT_EQ(late.err, expected.err);
    }
  }
  // The other side is a pipe too, and has been read to its end by then.
  EXPECT_EQ(output("kvtool diff <(kvtool show top.csv --format npy) <(echo '5;0.5' | cat top.csv "
                   "-) --changed"),
            "key,value\n5,-0.5\n");
}

TEST_F(Numbers, EveryLengthIsReadExactly) {
  std::string table = "k,v\n";
  std::string integers = table;
  for (std::size_t whole = 1; whole <= 18; ++whole) {
    const std::string digits = std::string("918273645546372819").substr(0, whole);
    integers += "a," + digits + "\na,-" + digits + "\n";
    for (std::size_t places = 1; whole + places <= 15; ++places)
      table += "a," + std::string(places % 2, '-') + digits + "." +
               std::string("05070301090807").substr(0, places - 1) + "3\n";
  }
  for (const std::string& content : {table, integers}) {
    save("a.csv", content);
    EXPECT_EQ(output("kvtool show a.csv --key k --value v --format npy | kvtool show"), content);
  }
}

TEST_F(Numbers, WeightsGoInBinsAndDroppedOnesCannotOverflow) {
  save("a.csv", "k,v\n5,9223372036854775807\n5,1\n0,1\n");
  gives("kvtool histogram a.csv --value v --dense --bins 1 --drop-outside", "0 1");
  gives("kvtool histogram a.csv --value v --bins 2 --range 0,1 --drop-outside", "0 1 / 0.5 0");
  save("a.csv", "k,v\n0.1,2.5\n0.9,1\n1,0.25\n");
  gives("kvtool histogram a.csv --value v --bins 2 --range 0,1", "0 2.5 / 0.5 1.25");
}

}  // namespace
}  // namespace kvtool::test
