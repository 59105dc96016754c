#include "support/shell.hpp"

namespace kvtool::test {
namespace {

class JsonFiles : public in_shell {
 protected:
  void refuses_json(const std::string& content, const std::string& text) {
    save("a.json", content);
    fails("kvtool reduce a.json", text);
  }
};

TEST_F(JsonFiles, NamesComeInAnyOrderAndValuesInAnyKind) {
  save("a.json", R"([{"k": "a,\"", "v": -2}, {"v": 1.5e1, "k": "a,\""}, {"k": "", "v": true},
                     {"k": "b", "v": "-inf"}])");
  EXPECT_EQ(output("kvtool reduce a.json"), "key,value\n\"\",1\n\"a,\"\"\",13\nb,-inf\n");
}

TEST_F(JsonFiles, StringsOfDigitsStayStrings) {
  save("a.json", R"([{"n": 10, "id": "10"}, {"n": 9, "id": "9"}])");
  EXPECT_EQ(output("kvtool histogram a.json --key n"), "key,count\n9,1\n10,1\n");
  EXPECT_EQ(output("kvtool histogram a.json --key id"), "key,count\n10,1\n9,1\n");
  EXPECT_EQ(output("kvtool show a.json --format json"),
            "[\n{\"n\":10,\"id\":\"10\"},\n{\"n\":9,\"id\":\"9\"}\n]\n");
  EXPECT_EQ(output("kvtool histogram a.json --key id --key-type u8"), "key,count\n9,1\n10,1\n");
}

TEST_F(JsonFiles, NullIsAMissingNumber) {
  save("a.json", R"([{"k": "a\n\n", "v": 2}, {"k": "b", "v": null}, {"k": "b"}])");
  EXPECT_EQ(output("kvtool reduce a.json"), "key,value\n\"a\n\n\",2\nb,\n");
  EXPECT_EQ(output("kvtool reduce a.json --skip-missing"), "key,value\n\"a\n\n\",2\n");
}

TEST_F(JsonFiles, OtherShapesAreRefused) {
  for (const std::string content : {R"({"k": 1})", "[1]", "[[1]]", "7"})
    refuses_json(content, "row 1: JSON must be an array of flat objects");
  for (const auto& [content, shape] :
       {std::pair{"{\n\"data\": [\n{\"k\": 1}\n]\n}\n", "this is one object"},
        {"{\"k\": {\"0\": 1},\n\"v\": {\"0\": 2}}\n", "this is one object"},
        {"[[1, 2],\n[3, 4]]", "an array in place of an object"},
        {"[\"a\"]", "a single value in place of an object"}}) {
    refuses_json(content, shape);
    fails("cp a.json a.jsonl; kvtool histogram a.jsonl", shape);
  }
  refuses_json("[{}]", "its objects have no names");
  refuses_json(R"([{"k": [1], "v": 1}])", "row 1: 'k' holds an object or array");
  refuses_json(R"([{"k": 1, "v": {"a": 1}}])", "row 1: 'v' holds an object or array");
  refuses_json(R"([{"k": 1, "v": 1, "k": 2}])", "row 1: the object has 'k' twice");
  refuses_json(R"([{"k": 1, "v": 2}, {"k": 1, "w": 2}])", "the columns are 'k', 'v', 'w'");
  refuses_json(R"([{"k": 1, "v": 2})", "the JSON is damaged");
  refuses_json(R"([{"k": 1, "v": 2},])", "the JSON is damaged");
  refuses_json(R"([{"k": 1, "v": 2},)", "the JSON is damaged");
  refuses_json(R"([{"k": 1, "v": 2}] [])", "the JSON is damaged");
}

}  // namespace
}  // namespace kvtool::test
