#include <fstream>

#include "support/shell.hpp"

namespace kvtool::test {
namespace {

namespace fs = std::filesystem;

/// Without indentation or blank lines.
std::string code_of(const fs::path& path) {
  std::ifstream file(path);
  std::string text = "\n";
  for (std::string line; std::getline(file >> std::ws, line);) text += line + '\n';
  return text;
}

class Manual : public in_shell {
 protected:
  void SetUp() override {
    in_shell::SetUp();
    if (!fs::exists(root / "docs")) GTEST_SKIP() << "no source tree";
  }

  fs::path root = KVTOOL_SOURCE_DIR;
};

TEST_F(Manual, ItsCodeComesFromTheExamples) {
  std::string examples;
  for (const auto& entry : fs::recursive_directory_iterator(root / "examples")) {
    if (entry.is_regular_file()) examples += code_of(entry);
  }
  std::string pages = code_of(root / "README.md");
  for (const auto& entry : fs::directory_iterator(root / "docs")) pages += code_of(entry);
  int blocks = 0;
  for (const std::string opening : {"```cpp\n", "```cmake\n", "```sh\nkvtool "}) {
    for (std::size_t at = 0; (at = pages.find(opening, at)) != std::string::npos; ++blocks) {
      at = pages.find('\n', at);
      const std::string block = pages.substr(at, pages.find("```", at) - at);
      EXPECT_NE(examples.find(block), std::string::npos) << block;
    }
  }
  EXPECT_GE(blocks, 8);
}

TEST_F(Manual, ItsCommandsRun) {
  EXPECT_THAT(output((root / "examples/commands.sh").string()),
              testing::HasSubstr("\nABW,2020,3\n"));
}

}  // namespace
}  // namespace kvtool::test
