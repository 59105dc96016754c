#include "support/shell.hpp"

namespace kvtool::test {
namespace {

using namespace std::string_literals;

class BinaryFiles : public in_shell {
 protected:
  void save_npy(const std::string& dictionary, const std::string& data, char version = 1) {
    std::string length{static_cast<char>(dictionary.size()), '\0'};
    if (version != 1) length += "\0\0"s;
    save("a.npy", "\x93NUMPY"s + version + '\0' + length + dictionary + data);
  }
};

TEST_F(BinaryFiles, EveryTypeSurvivesFilesAndPipes) {
  for (const dtype type : all_types) {
    const std::string types =
        " --key-type "s + name_of(type).data() + " --value-type " + name_of(type).data();
    const std::string expected = output("kvtool generate --rows 300 --shape normal" + types);
    EXPECT_EQ(output("kvtool generate --rows 300 --shape normal -o t.bin" + types +
                     "\nkvtool show t.bin --format npy" + types +
                     " | kvtool show - -o t.npy\nkvtool show t.npy"),
              expected);
  }
}

TEST_F(BinaryFiles, WritesTheHeaderThatNumpyExpects) {
  save("keys", of<u8>({4, 4}));
  ok("kvtool histogram keys --key-type u8 -o t.npy");
  const std::string file = load("t.npy");
  EXPECT_THAT(
      file,
      testing::HasSubstr(
          "{'descr': [('key', '|u1'), ('count', '<i8')], 'fortran_order': False, 'shape': (1,),"));
  EXPECT_EQ((file.size() - 9) % 64, 0U);
  EXPECT_TRUE(file.ends_with("\n\4\2\0\0\0\0\0\0\0"s));
}

TEST_F(BinaryFiles, PaddedBigEndianFieldsInEveryVersion) {
  for (const char version : {'\1', '\2', '\3'}) {
    save_npy(
        "{'descr': [('id', '>u2'), ('', '|V1'), ('half', '|V2'), ('n', '|i1')], 'fortran_order': "
        "False, 'shape': (), }",
        "\1\2---\xFF", version);
    EXPECT_EQ(output("kvtool show a.npy --key ID --value 3"), "id,n\n258,-1\n");
    fails("kvtool show a.npy", "'|V2' is not supported");
    fails("kvtool expand a.npy", "the columns are 'id', 'half', 'n'");
  }
}

TEST_F(BinaryFiles, ARecordWithStringsBeforeNumbersIsReadToItsEnd) {
  save_npy(
      "{'descr': [('k', '|S3'), ('', '|V1'), ('v', '|u1')], 'fortran_order': False, 'shape': (1,)}",
      "abc-\7");
  EXPECT_EQ(output("kvtool show a.npy"), "k,v\nabc,7\n");
}

TEST_F(BinaryFiles, FilesFromOtherWriters) {
  SKIP_WITHOUT_DATA();
  EXPECT_EQ(output("kvtool histogram $DATA/win64python2.npy"), "key,count\n1,2\n");
  EXPECT_EQ(output("kvtool show $DATA/example_f64_big_endian_fortran.npy"),
            output("echo key; seq 0 23"));
  fails("kvtool histogram $DATA/py3-objarr.npy", "object array");
}

TEST_F(BinaryFiles, WrongSizesAreNamed) {
  ok("kvtool generate --rows 1000 -o a.npy; head -c -1 a.npy > short.npy; head -c 20 a.npy > "
     "stub.npy");
  fails("kvtool histogram short.npy", "short.npy: the file is cut short");
  fails("cat short.npy | kvtool histogram -", "standard input: the file is cut short");
  fails("kvtool histogram stub.npy", "cut short inside its .npy header");
  fails("cat a.npy a.npy | kvtool histogram -", "more follows");
  save("odd", "\1\2\3\4\5");
  fails("kvtool histogram odd --key-type u32", "5 bytes, is not a multiple of the 4");
  fails("cat odd | kvtool histogram - --key-type u32", "5 bytes, is not a multiple of the 4");
  fails("kvtool histogram odd", "give --key-type");

  fails("kvtool expand odd --key-type u8", "give --value-type");
  fails("kvtool expand odd --key-type u8 --values a.npy",
        "a.npy: it has more values than odd has keys");
  fails("kvtool expand a.npy --values odd --value-type u8", "odd: it has fewer values");
}

TEST_F(BinaryFiles, WhatCannotBeReadIsNamed) {
  const auto refuses = [&](const std::string& type, const std::string& text, char version = 1) {
    save_npy("{'descr': " + type + ", 'fortran_order': False, 'shape': (1,)}", "\xFF\xFF\xFF\xFF",
             version);
    fails("kvtool reduce a.npy", text);
  };
  refuses("'<u4'", "keys but no values");
  refuses("'<u4'", "version 4 is not one of", 4);
  refuses("'<u'", "'<u' is unknown");
  refuses("'|S0'", "its rows take 0 bytes");
  refuses("[]", "lacks its type or its shape");
  refuses("[('k', [('a', '<u4')])]", "field 'k' is nested");
  refuses("[('k', '<u2', (2,))]", "field 'k' is an array");
  refuses("[('k', '<u2'), ('v', '|S2')]", "field 'v' holds strings");
  save_npy("{'descr': '<U1', 'fortran_order': False, 'shape': (1,)}", "\xFF\xFF\xFF\xFF");
  fails("kvtool histogram a.npy", "no Unicode character");
  fails("seq 9 > a.npy; kvtool histogram a.npy", "does not start as a .npy file");
}

TEST_F(BinaryFiles, AbsurdHeadersAreRefusedWithoutAllocating) {
  save_npy("{'descr': '<u8', 'fortran_order': False, 'shape': (1000000000000000,)}", "12345678");
  fails("kvtool histogram a.npy", "cut short");
  fails("cat a.npy | kvtool histogram -", "cut short");
  save_npy("{'descr': '<u8', 'fortran_order': True, 'shape': (4294967296, 4294967296)}", "");
  fails("kvtool histogram a.npy", "too large for any file");
  save("a.npy", "\x93NUMPY\2\0\xFF\xFF\xFF\xFF"s);
  fails("kvtool histogram a.npy", "claims 4294967295 bytes");
  save_npy("{'descr': \x1b[2J", "");
  fails("kvtool histogram a.npy", "damaged at '\\x1b[2J'");
}

}  // namespace
}  // namespace kvtool::test
