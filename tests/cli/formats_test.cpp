// What kind of file this is: its packing, its encoding and its format.
#include "support/tables.hpp"

namespace kvtool::test {
namespace {

using namespace std::string_literals;

class Formats : public with_tables {};

TEST_F(Formats, PipedTextIsNotReadAsRawBytes) {
  gives("printf '1.5\\n2.5\\n3.5\\nNaN\\n' | kvtool histogram - --key-type f64",
        "1.5 1 / 2.5 1 / 3.5 1 / nan 1");
  notes("printf '10\\n20\\nNA\\n30\\n' | kvtool histogram - --key-type u32 --skip-missing",
        "10 1 / 20 1 / 30 1", "'NA'");
  fails("printf 'ten\\nsix\\n' | kvtool histogram - --key-type u32", "'ten' is not a number");
  gives("echo aab | kvtool histogram - --key-type u8", "10 1 / 97 2 / 98 1");
  for (const std::string make :
       {"seq 1000 1003", "printf 1,2,3,45", "printf 'ann\\nbob\\n'", "seq 99 | iconv -t utf16"})
    fails(make + " > a.dat; kvtool histogram a.dat --key-type u16", "give --input-format");
  fails("seq 4 > a.dat; kvtool histogram a.dat --key-type u8", "give --input-format");
  fails("seq 9 | kvtool reduce - --values a.dat --value-type i16", "give --input-format");
  gives("echo aab | kvtool histogram - --key-type u8 --input-format raw", "10 1 / 97 2 / 98 1");
}

TEST_F(Formats, OrdinaryPipesWork) {
  save("s.csv", "key,count\nab\1cd,90\n");
  gives("kvtool expand - < s.csv | kvtool histogram -", "ab\1cd 90");
  gives("kvtool reduce /dev/stdin < s.csv", "ab\1cd 90");
  gives("cp s.csv s.dat; kvtool reduce s.dat", "ab\1cd 90");
  gives("echo a | kvtool histogram", "a 1");
  gives("printf 'a\\rb\\ra\\r' | kvtool histogram", "a 2 / b 1");
  for (const std::string format : {"npy", "csv", "json", "jsonl"})
    gives("kvtool histogram /dev/null -o none." + format + "; kvtool reduce none." + format +
              " s.csv",
          "ab\1cd 90");
  EXPECT_EQ(output("kvtool reduce none.json s.csv"), load("s.csv"));
}

TEST_F(Formats, Latin1IsWindows1252AndAnyEncodingCanBeNamed) {
  save("utf8.csv", "k,v\nCôte d’Ivoire,1\n€ fund,2\n");
  const std::string zeros = "Côte d’Ivoire 0 / € fund 0";
  gives("iconv -f utf8 -t cp1252 utf8.csv | kvtool diff - utf8.csv --encoding latin1", zeros);
  save("jp.csv", "k|v\nポ|1\n");
  gives("iconv -f utf8 -t sjis jp.csv | kvtool reduce - --encoding shift_jis --separator '|'",
        "ポ 1");
  gives("printf 'a\\x81\\n' | kvtool histogram - --encoding latin1", "a\xC2\x81 1");
  fails("printf 'a\\n\\xFF\\n' | kvtool histogram - --encoding euc-kr", "byte 3 is not");
  fails("kvtool reduce utf8.csv --encoding klingon", "iconv -l", 2);
  fails("printf '\\xE9\\n' > a.txt; echo é > b.txt; kvtool histogram a.txt b.txt",
        "give --encoding");
}

TEST_F(Formats, ALetterThatAnAccentCouldFollowIsNotLost) {
  gives("printf 'a\\xF9\\xE1' | kvtool histogram - --encoding windows-1255", "aשב 1");
  gives("printf 'k,v\\n1,ba' | kvtool show - --encoding windows-1258", "1 ba");
}

TEST_F(Formats, AZstdStreamMayStartWithAnySkippedFrameAndHaveAWideWindow) {
  ok("echo a | kvtool histogram -o a.csv.zst");
  for (const char kind : {'\x50', '\x51', '\x5F'}) {
    save("b", kind + "\x2A\x4D\x18\1\0\0\0x"s + load("a.csv.zst"));
    gives("kvtool reduce b", "a 1");
  }
  // One block as it stands, in a frame that asks for 2 GiB.
  save("c.csv.zst", "\x28\xB5\x2F\xFD\0\xA8\x41\0\0k,v\na,1\n"s);
  gives("kvtool reduce c.csv.zst --memory-limit 2G", "a 1");
  fails("kvtool reduce c.csv.zst --memory-limit 1G",
        "a window of 2048 MiB, and the memory limit is 1024 MiB");
}

TEST_F(Formats, ANameOfAPackedFileIsBelievedUnlessItHoldsText) {
  for (const std::string name : {"a.txt.gz", "a.txt.zst"}) {
    ok("seq 9 | kvtool show -o " + name + "; (printf x; tail -c +2 " + name + ") > bad-" + name);
    for (const std::string options : {"", " --words", " --input-format csv"})
      fails("kvtool histogram bad-" + name + options, "cannot be unpacked");
    gives("echo plain > " + name + "; kvtool histogram " + name, "plain 1");
  }
}

TEST_F(Formats, PackedFilesAreReadAndWritten) {
  ok("(echo k,v; seq 50000 | sed 's/$/,1/') > a.csv");
  const std::string expected = output("kvtool reduce a.csv");
  for (const std::string packing : {"gz", "zst"}) {
    for (const std::string format : {"csv", "tsv", "json", "jsonl", "ndjson", "npy"}) {
      const std::string name = "b." + format + "." + packing;
      EXPECT_TRUE(output("kvtool show a.csv -o " + name + "; kvtool reduce " + name) == expected)
          << name;
      EXPECT_TRUE(output("cat " + name + " | kvtool reduce -") == expected) << name;
    }
    gives("echo a b | kvtool show - -o w.csv." + packing +
              "; cat w.csv.* w.csv.* | kvtool histogram --words - --top 1; rm w.*",
          "\"\"\"key\"\"\" 2");
    ok("kvtool show a.csv --memory-limit 64K -o c.csv." + packing + "; cmp {b,c}.csv." + packing);
  }
  ok("gunzip < b.csv.gz | cmp - a.csv");
  gives("printf '\\7\\0\\7\\0' | gzip > a.bin.gz; kvtool histogram a.bin.gz --key-type u16", "7 2");
  gives(
      "kvtool histogram a.bin.gz --key-type u8 --input-format raw --dense --min 139 --bins 1 "
      "--drop-outside",
      "139 1");
}

TEST_F(Formats, ADamagedStreamGivesNoRows) {
  ok("(echo k,v; seq 200000 | sed 's/$/,x/') > a.csv");
  for (const std::string name : {"a.csv.gz", "a.csv.zst"}) {
    ok("kvtool show a.csv -o " + name + "; head -c -3 " + name + " > cut-" + name +
       "; (head -c -4 " + name + "; printf 1234) > bad-" + name + "; : > none-" + name);
    for (const std::string command : {"show ", "histogram --key k "}) {
      fails("kvtool " + command + "cut-" + name + " --memory-limit 1M > out",
            "stream is cut short");
      fails("cat bad-" + name + " | kvtool " + command + "- --memory-limit 1M >> out",
            "cannot be unpacked");
      fails("kvtool " + command + "none-" + name, "stream is cut short");
      EXPECT_EQ(load("out"), "");
    }
  }
  fails("head -c 70M /dev/zero | tr '\\0' a | gzip -1 > bomb.gz; kvtool histogram bomb.gz",
        "limit of 64 MiB");
}

TEST_F(Formats, OtherFormatsAreNamedAndRefused) {
  save("a.npz", "PK\3\4abcd");
  save("a.parquet", "PAR1\x15\4ab");
  save("a.txt", "BZh91AY&SYab");
  for (const std::string options :
       {"", "--words", "--key-type u32", "--input-format csv", "--input-format lines"}) {
    fails("kvtool histogram a.npz " + options, "a zip archive");
    fails("kvtool histogram a.txt " + options, "bzip2");
  }
  fails("kvtool histogram - < a.parquet",
        "a Parquet file needs the kvtool command that comes with");
  fails("kvtool histogram a.parquet --input-format csv", "it is a .parquet file");
  fails("kvtool generate -o out.arrow", "pip install '.[parquet]'");
  gives("kvtool histogram a.parquet --input-format raw --key-type u64 | cut -d, -f2", "1");
  fails("kvtool generate -o a.npy; kvtool histogram --words - < a.npy", "are for plain text");
  for (const std::string name : {"out.orc", "out.XLSX", "out.npz", "out.csv.bz2"})
    fails("kvtool generate -o " + name, "kvtool does not write", 2);
  EXPECT_EQ(output("ls"), "a.npy\na.npz\na.parquet\na.txt\n");
}

TEST_F(Formats, JsonValuesOfTwoKindsAreOneKeyOnlyIfThatIsAskedFor) {
  save("a.json", R"([{"a":true},{"a":1}])");
  fails("kvtool histogram a.json", "true and false are the keys 1 and 0");
  gives("kvtool histogram a.json --key-type u8", "1 2");
  save("a.json", R"([{"a":7},{"a":"7"}])");
  fails("kvtool histogram a.json", "a number and a string of its digits");
  gives("kvtool histogram a.json --key-type str", "7 2");
}

TEST_F(Formats, JsonMayHaveLateNamesAndNestedValues) {
  ok(R"((yes '{"k":"a","deep":{"v":[1,{"k":2}]}}' | head -9000 || true; echo '{"v":2,"k":"b"}') > a.jsonl)");
  ok("(echo [; sed '$!s/$/,/' a.jsonl; echo ]) > a.json; cp a.jsonl lines.json");
  for (const std::string name : {"a.jsonl", "a.json", "lines.json", "- < a.jsonl", "- < a.json"}) {
    gives("kvtool histogram --key k " + name, "a 9000 / b 1");
    notes("kvtool reduce --key k --value v --skip-missing " + name, "b 2", "skipped 9000 rows");
  }
  fails("kvtool show a.json", "row 1: 'deep' holds an object or array");
  save("a.json", R"([{"k":"a \" NaN","v":-Infinity},{"k":"b","v":NaN},{"k":"c","v":Infinity}])");
  gives("kvtool reduce a.json", "\"a \"\" NaN\" -inf / b nan / c inf");
}

TEST_F(Formats, OurOwnKeysReadBack) {
  save("t.csv", "name,year,n\nann,10,2\nbob,9,1\n");
  gives("kvtool show t.csv --key name | kvtool histogram -", "ann 1 / bob 1");
  gives("kvtool show t.csv --key year | kvtool histogram -", "9 1 / 10 1");
  gives("kvtool expand t.csv --key name --key year | kvtool histogram -", "ann 10 2 / bob 9 1");
  gives("kvtool show t.csv -o t.txt; kvtool show t.txt", "ann 10 2 / bob 9 1");
  gives("kvtool histogram t.csv --key name --key year | kvtool reduce -", "ann 10 1 / bob 9 1");
  gives("kvtool expand t.csv --key year --value n --key-type str | kvtool histogram - --sorted",
        "10 2 / 9 1");
  notes("kvtool histogram t.csv --key year --key-type str | kvtool reduce - --sorted", "10 1 / 9 1",
        "in order as text");
  gives("printf '\"a\"\\n\"b\"\\n' | kvtool histogram - | cut -d, -f2", "1 / 1");
  fails("cat t.csv | kvtool histogram -", "give --key to read a column, or --input-format lines");
}

TEST_F(Formats, NumpyNamesAreLatin1WithEscapes) {
  save_array("a.npy",
             "[('Gr\xF6\xDF"
             "e', '|u1'), (('a title', '\\u20ac\\t\\xe4'), '|u1')]",
             1, "\1\2");
  EXPECT_EQ(output("kvtool show a.npy --key Größe --value 2"), "Größe,\"€\tä\"\n1,2\n");
  ok("kvtool show a.npy -o b.npy; kvtool show a.npy --key 1 --key 1 -o c.npy");
  EXPECT_THAT(load("b.npy"),
              testing::AllOf(testing::StartsWith("\x93NUMPY\3"), testing::HasSubstr("'€\\x09ä'")));
  EXPECT_THAT(load("c.npy"),
              testing::AllOf(testing::StartsWith("\x93NUMPY\1"), testing::HasSubstr("'Gr\xF6\xDF"
                                                                                    "e'")));
  EXPECT_EQ(output("kvtool show b.npy"), output("kvtool show a.npy"));
}

TEST_F(Formats, HalvesKeepTheirType) {
  // Keys 0.1, -2, 0.1 and NaN, with the values 1, 1, 0.5 and 1.
  save_array("a.npy", "[('k', '<f2'), ('v', '>f2')]", 4,
             "\x66\x2E\x3C\0\0\xC0\x3C\0\x66\x2E\x38\0\0\x7E\x3C\0"s);
  gives("kvtool histogram a.npy --key k", "-2 1 / 0.1 2 / nan 1");
  gives("kvtool reduce a.npy a.npy", "-2 2 / 0.1 3 / nan 2");
  gives("kvtool diff a.npy a.npy --sides --top 1", "-2 0 1 1 same");
  gives("kvtool lookup a.npy a.npy --default 0.1", "0.1 1 / -2 1 / 0.1 1 / nan 1");
  gives("kvtool histogram a.npy --key k --bins 2 --range=-2,2 --drop-outside", "-2 1 / 0 2");
  EXPECT_THAT(output("kvtool reduce a.npy a.npy --op max --format npy"),
              testing::HasSubstr("('key', '<f2'), ('value', '<f2')"));
  gives("kvtool show a.npy --key k --format raw | kvtool histogram - --key-type f16",
        "-2 1 / 0.1 2 / nan 1");
}

TEST_F(Formats, TimesKeepTheirType) {
  const auto save_times = [&](const std::string& name, const std::string& type,
                              const std::vector<i64>& ticks, std::size_t rows) {
    save_array(name, type, rows,
               {reinterpret_cast<const char*>(ticks.data()), ticks.size() * sizeof(i64)});
  };
  save_times("a.npy", "[('day', '<M8[D]'), ('span', '<m8[s]')]", {19000, 5, -1, 7, 19000, 60}, 3);
  gives("kvtool reduce a.npy", "1969-12-31 7 s / 2022-01-08 65 s");
  EXPECT_THAT(output("kvtool diff a.npy a.npy --format npy"),
              testing::HasSubstr("('key', '<M8[D]'), ('value', '<m8[s]')"));
  save_times("b.npy", "'<M8[ms]'", {1709210096789, INT64_MIN}, 2);
  gives("kvtool show b.npy", "2024-02-29T12:34:56.789 / NaT");
  const std::string nat_last = "2024-02-29T12:34:56.789 1 / NaT 1";
  gives("kvtool histogram b.npy", nat_last);
  gives("kvtool histogram b.npy --sorted -o c.npy; kvtool reduce c.npy --sorted", nat_last);
  gives("kvtool histogram b.npy --key 1 --key 1 | cut -d, -f2,3", nat_last);
  gives("kvtool lookup c.npy b.npy --default 0", nat_last);
  save_times("old.npy", "[('key', '<M8[ms]'), ('count', '<i8')]", {INT64_MIN, 3, 5, 1}, 2);
  gives("cat old.npy | kvtool diff - c.npy --sorted",
        "1970-01-01T00:00:00.005 1 / 2024-02-29T12:34:56.789 -1 / NaT 2");
  save_times("d.npy", "'<M8[ms]'", {1, INT64_MIN, 2}, 3);
  fails("kvtool histogram d.npy --sorted", "row 3 is below");
  fails("kvtool lookup a.npy b.npy", "times of type M8[D] and b.npy has M8[ms]");
  fails("kvtool reduce b.npy --values b.npy --op min", "has a NaT");
  fails("kvtool reduce a.npy --key span", "dates have no sum", 2);
}

}  // namespace
}  // namespace kvtool::test
