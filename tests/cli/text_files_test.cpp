#include "support/shell.hpp"

namespace kvtool::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

class TextFiles : public in_shell {
 protected:
  void refuses(const std::string& content, const std::string& text,
               const std::string& options = "") {
    save("a.csv", content);
    fails("kvtool reduce a.csv " + options, text);
  }
};

TEST_F(TextFiles, AsPeopleSaveThem) {
  const std::string expected = "key,value\nBonn,3.75\nZ\xC3\xBCrich,-1\n";
  const std::string clean = "City,Rate\nBonn,1.5\nZ\xC3\xBCrich,-1\nBonn,2.25\n";
  save("clean", clean);
  for (const std::string change :
       {"cat",
        "(printf '\\xEF\\xBB\\xBF'; cat)",
        "iconv -f utf8 -t utf16",
        "iconv -f utf8 -t utf16be",
        "iconv -f utf8 -t utf32",
        "sed 's/$/\\r/'",
        "tr '\\n' '\\r'",
        "head -c -1",
        "tr , ';'",
        "tr , '\\t'",
        "tr ,. ';,'",
        "tr ,. '\\t,'",
        "sed -E 's/([0-9]+)\\.([0-9]+)/\"\\1,\\2\"/'",
        "sed -E 's/[^,]+/\"&\"/g'",
        "sed -E 's/[^,]+/  & /g'",
        "sed -E 's/[^,]+/ \"&\" /g'",
        "sed 's/$/\\n\\n , /'",
        "sed 's/$/,/'",
        "sed '1!s/$/,/' | tr , ';'",
        "(echo; echo Rates of 2024; echo; cat)",
        "(echo 'Rates,'; cat)",
        "(echo 'sep=|'; tr , '|')",
        "(echo 'Rates, by city'; tr ,. ';,') | sed 's/$/\\r/' | iconv -f utf8 -t utf16"}) {
    SCOPED_TRACE(change);
    ok("( " + change + " ) < clean > a.csv");
    EXPECT_EQ(output("kvtool reduce a.csv"), expected);
    EXPECT_EQ(output("cat a.csv | kvtool reduce - --key city --value RATE"), expected);
  }
}

TEST_F(TextFiles, ATitleIsReportedAndNeverGuessedAgainstData) {
  save("a.csv", "\"Source\",\"Bank\",\n\nname,code,1960\nAruba,ABW,5\n");
  EXPECT_THAT(run("kvtool reduce a.csv --key code --value 1960").err,
              HasSubstr("took line 3 as the header"));
  EXPECT_EQ(output("kvtool reduce a.csv --key 2 --value 3 --header-line 3"), "key,value\nABW,5\n");
  refuses("Title\na,1\nb,2\n", "line 2: this row has more cells");
  refuses("a,1\nb,2\n", "give --no-header");
  EXPECT_EQ(output("kvtool reduce a.csv --no-header"), "key,value\na,1\nb,2\n");
}

TEST_F(TextFiles, DoubtIsAnError) {
  refuses("k,v\na,\"1,234\"\n", "line 2: column 2 ('v'): '1,234' may have a decimal mark");
  EXPECT_EQ(output("kvtool reduce a.csv --decimal comma"), "key,value\na,1.234\n");
  refuses("k;v\na;1,5\nb;1.234\n", "line 3", "--skip-missing");
  refuses("a;1,5\nb;2,5\n", "give --separator", "--no-header");
  refuses("k,v\n\"a\nb\",1\nc,2,3\nd,4\n", "line 4: the row has 3 cells and the first has 2");
  refuses("k,v\na,1\n\"b,2\nc,3\n", "line 3: the quoted cell in column 1 is never closed");
  refuses("k,v\na,1\n\"b\"c,2\n", "text after its closing quote");
  refuses("k,v\na,1\nb\n", "line 3: the row has 1 cells and the first has 2");
  refuses("k,v\na,99999999999999999999\n", "not a number of type i64");
  refuses("k,v,V\na,1,2\n", "the columns are 'k', 'v', 'V'");
  refuses("\xFF\xFEk\0\0\xD8v\0"s, "it starts as UTF-16LE");
}

TEST_F(TextFiles, OptionsSettleTheDoubt) {
  save("a.csv", "a;1,5\nb;2,5\n");
  EXPECT_EQ(output("kvtool reduce a.csv --no-header --separator ';'"), "key,value\na,1.5\nb,2.5\n");
  EXPECT_EQ(output("tr ';' '\\t' < a.csv | kvtool reduce - --no-header --separator tab"),
            "key,value\na,1.5\nb,2.5\n");
  EXPECT_EQ(output("kvtool reduce a.csv --no-header --separator , --key 2 --op count"),
            "key,count\n5,2\n");
  EXPECT_EQ(output("kvtool histogram a.csv --input-format lines | tail -1"), "\"b;2,5\",1\n");
  fails("kvtool reduce a.csv --header-line 9", "ends above --header-line");
  fails("kvtool reduce a.csv --separator '\"'", "one character or 'tab'", 2);
}

TEST_F(TextFiles, ColumnsAreFoundAcrossFiles) {
  save("table.csv", "count,v\n7,1.5\n");
  save("queries.csv", "note,count\nx,7\n");
  save("names.txt", "seven\n");
  EXPECT_EQ(output("kvtool lookup table.csv queries.csv --key count"),
            "key,value,found\n7,1.5,1\n");
  EXPECT_EQ(output("kvtool histogram queries.csv --key note --key count"),
            "note,count,count_\nx,7,1\n");
  EXPECT_EQ(output("echo 7 > 7.txt; kvtool diff 7.txt names.txt --values table.csv --values "
                   "table.csv --value v"),
            "key,value\n7,1.5\nseven,-1.5\n");
  fails("kvtool histogram table.csv --key w", "there is no column 'w'");
}

TEST_F(TextFiles, QuotedLinesSurviveEveryBlockEdge) {
  ok("(echo k,v; yes $'\"a\\n\"\"b\",1\\n5\" nail,2' | head -600000 || true) > a.csv");
  EXPECT_EQ(output("kvtool reduce a.csv"),
            "key,value\n\"5\"\" nail\",400000\n\"a\n\"\"b\",200000\n");
  fails("echo x,y | cat a.csv - | kvtool reduce -", "line 600002");
}

TEST_F(TextFiles, MixedEncodingsAreNotMatchedSilently) {
  save("a.csv",
       "k,Gr\xF6\xDF"
       "e\nZ\xFCrich,3\n");
  save("b.csv", "k,v\nZ\xC3\xBCrich,1\n");
  EXPECT_EQ(output("kvtool reduce a.csv --value Gr\xC3\xB6\xC3\x9F"
                   "e"),
            "key,value\nZ\xFCrich,3\n");
  fails("kvtool diff a.csv b.csv", "give --encoding latin1");
  EXPECT_EQ(output("kvtool diff a.csv b.csv --encoding latin1"), "key,value\nZ\xC3\xBCrich,2\n");
  EXPECT_EQ(output("kvtool diff a.csv b.csv --encoding bytes | wc -l"), "3\n");
}

TEST_F(TextFiles, ALatin1SeparatorIsNotConvertedWithTheKeys) {
  save("a.csv",
       "sep=\xA7\nk\xA7v\nZ\xFC\xA7"
       "2\n");
  EXPECT_EQ(output("kvtool reduce a.csv --encoding latin1"), "key,value\nZ\xC3\xBC,2\n");
  save("a.csv", "sep=\xB9\nv\xB9k\n1\xB9\xFF\n");
  EXPECT_EQ(output("kvtool reduce a.csv --value v --encoding latin1"), "key,value\n\xC3\xBF,1\n");
}

TEST_F(TextFiles, EndlessRowsAreRefused) {
  const std::string endless = "(tr '\\0' a < /dev/zero || true) 2>/dev/null";
  fails(endless + " | kvtool reduce -", "the header is longer than the limit of 1 MiB");
  fails(endless + " | kvtool histogram -", "longer than the limit of 64 MiB");
  refuses("k,v\na,1\n" + std::string(70000, ',') + "x\n", "more than 65536 cells");
  refuses(std::string(2 << 20, '\n') + "k,v\n", "nothing but blank rows");
  fails("(printf 'k,v\\n\"'; " + endless + ") | kvtool reduce -", "line 2: a row here");
}

TEST_F(TextFiles, EmptyFilesHaveNoRows) {
  ok("touch a.csv a.txt; echo k,v > b.csv");
  EXPECT_EQ(output("kvtool histogram a.txt a.csv"), "key,count\n");
  EXPECT_EQ(output("kvtool diff a.csv b.csv --key k --value v"), "key,value\n");
}

TEST_F(TextFiles, NumpyStrings) {
  save("a.txt", "\xC3\xA9t\xC3\xA9\nb\n");
  ok("kvtool show a.txt -o a.npy");
  EXPECT_THAT(load("a.npy"), HasSubstr("'<U3'"));
  EXPECT_TRUE(load("a.npy").ends_with("\xE9\0\0\0t\0\0\0\xE9\0\0\0b\0\0\0\0\0\0\0\0\0\0\0"s));
  save("b.txt", "\xE9\0t\nb\n"s);
  EXPECT_EQ(output("kvtool show b.txt -o b.npy; kvtool histogram b.npy"),
            "key,count\nb,1\n\xE9\0t,1\n"s);
  EXPECT_THAT(load("b.npy"), HasSubstr("'|S3'"));
  fails("printf 'a\\0\\n' | kvtool histogram - -o c.npy", "ends in NUL");
  fails("kvtool histogram a.txt -o c.bin", "a raw file cannot hold strings");
}

TEST_F(TextFiles, KeysStayTextWhereverTheyGo) {
  save("a.txt", "=1+1\n\x1b[2J\n<script>&\n");
  EXPECT_EQ(output("kvtool histogram a.txt --spreadsheet | tail -1"), "'=1+1,1\n");
  EXPECT_THAT(output("kvtool histogram a.txt --format table --plot a.svg"),
              HasSubstr("\n\\x1b[2J "));
  EXPECT_THAT(output("script -qec 'kvtool histogram a.txt --format csv' /dev/null"),
              HasSubstr("\n\\x1b[2J,1"));
  EXPECT_THAT(load("a.svg"), HasSubstr(">&lt;script&gt;&amp;<"));
  EXPECT_THAT(load("a.svg"), HasSubstr(">\\x1b[2J<"));
  ok("seq 500 | kvtool histogram - --plot b.svg");
  EXPECT_THAT(load("b.svg"), HasSubstr("the 100 largest of 500 rows"));
  ok("(seq 500; echo 499) | kvtool histogram - --plot b.svg");
  EXPECT_THAT(load("b.svg"), testing::AllOf(HasSubstr(">499<"), HasSubstr(">99<"),
                                            testing::Not(HasSubstr(">100<"))));
}

}  // namespace
}  // namespace kvtool::test
