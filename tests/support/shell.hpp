// Runs the kvtool command as a user would, in a directory of its own.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "support/backends.hpp"
#include "support/columns.hpp"

namespace kvtool::test {

struct outcome {
  int status;
  std::string out;
  std::string err;
};

class in_shell : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// `kvtool` is on the path, and $DATA is the directory of real files.
  [[nodiscard]] outcome run(const std::string& script) const;
  /// The output of a script that must succeed.
  [[nodiscard]] std::string output(const std::string& script) const;
  void ok(const std::string& script) const { (void)output(script); }
  /// Expects one line on standard error that contains `text`.
  void fails(const std::string& script, const std::string& text, int status = 1) const;

  void save(const std::string& name, std::string_view bytes) const;
  void save(const std::string& name, const column& elements) const;
  [[nodiscard]] std::string load(const std::string& name) const;

  std::filesystem::path directory;
  /// Runs before each script.
  std::string preamble;
};

/// The same, with every `kvtool` that computes given --backend.
class in_shell_on_backend : public in_shell, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override;
};

#define RUN_ON_CPU_AND_CUDA(suite)                                     \
  INSTANTIATE_TEST_SUITE_P(Cli, suite, testing::Values("cpu", "cuda"), \
                           [](const auto& test) { return test.param; })

/// Real files with known answers: $KVTOOL_TEST_DATA, or by default shared/data beside the project.
std::filesystem::path data_directory();

#define SKIP_WITHOUT_DATA()                                     \
  if (!std::filesystem::exists(kvtool::test::data_directory())) \
  GTEST_SKIP() << "no real data "                               \
                  "files"

}  // namespace kvtool::test
