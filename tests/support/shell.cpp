#include "support/shell.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace kvtool::test {

namespace fs = std::filesystem;

namespace {

fs::path own_directory() { return fs::read_symlink("/proc/self/exe").parent_path(); }

}  // namespace

fs::path data_directory() {
  const char* given = std::getenv("KVTOOL_TEST_DATA");
  return given != nullptr ? fs::path(given) : fs::path(KVTOOL_SOURCE_DIR) / "../shared/data";
}

void in_shell::SetUp() {
  std::string name = fs::temp_directory_path() / "kvtool-test-XXXXXX";
  ASSERT_NE(mkdtemp(name.data()), nullptr);
  directory = fs::path(name) / "work";
  fs::create_directory(directory);
}

void in_shell::TearDown() { fs::remove_all(directory.parent_path()); }

outcome in_shell::run(const std::string& script) const {
  std::ostringstream text;
  text << "set -eo pipefail\ncd " << directory << "\nPATH=" << own_directory()
       << ":$PATH DATA=" << data_directory() << "\nexec >../out 2>../err </dev/null\n"
       << preamble << "\n"
       << script << "\n";
  save("../script", text.str());
  // NOLINTNEXTLINE(bugprone-command-processor): running a shell is the point.
  const int status = std::system(("bash '" + (directory / "../script").string() + "'").c_str());
  return {WEXITSTATUS(status), load("../out"), load("../err")};
}

std::string in_shell::output(const std::string& script) const {
  const outcome result = run(script);
  EXPECT_EQ(result.status, 0) << script << '\n' << result.err;
  return result.out;
}

void in_shell::fails(const std::string& script, const std::string& text, int status) const {
  const outcome result = run(script);
  EXPECT_EQ(result.status, status) << script;
  EXPECT_THAT(result.err, testing::HasSubstr(text)) << script;
  EXPECT_EQ(std::ranges::count(result.err, '\n'), 1) << result.err;
}

void in_shell::save(const std::string& name, std::string_view bytes) const {
  std::ofstream(directory / name, std::ios::binary) << bytes;
}

void in_shell::save(const std::string& name, const column& elements) const {
  save(name, {reinterpret_cast<const char*>(elements.view().bytes()), elements.size_bytes()});
}

std::string in_shell::load(const std::string& name) const {
  std::ostringstream bytes;
  bytes << std::ifstream(directory / name, std::ios::binary).rdbuf();
  return bytes.str();
}

void in_shell_on_backend::SetUp() {
  in_shell::SetUp();
  if (GetParam() == "cuda") {
    SKIP_WITHOUT_GPU();
  }
  preamble =
      "kvtool() { case $1 in generate) command kvtool \"$@\";; *) command kvtool \"$@\" "
      "--backend " +
      GetParam() + ";; esac; }";
}

}  // namespace kvtool::test
