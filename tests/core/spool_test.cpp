#include <filesystem>

#include "base/parallel.hpp"
#include "os/batch_spool.hpp"
#include "support/columns.hpp"

namespace kvtool::test {
namespace {

TEST(Background, KeepsToItsCallersShareOfTheThreads) {
  const std::size_t usual = detail::most_threads();
  detail::background worker;
  std::size_t seen = 0;
  omp_set_num_threads(static_cast<int>(usual) + 1);
  worker.run([&] { seen = detail::most_threads(); }).get();
  omp_set_num_threads(static_cast<int>(usual));
  EXPECT_EQ(seen, usual + 1);
}

TEST(Spools, GivingSpaceBackHarmsNoUnreadBatch) {
  // Neither size is a multiple of a disk block, so the holes end inside blocks that are in use.
  const auto batch_number = [](u64 seed) { return make_values(dtype::u8, 3000001, seed); };
  const auto file =
      std::make_shared<detail::byte_spool>(std::filesystem::temp_directory_path(), 1001);
  detail::batch_spool first(file);
  detail::batch_spool second(file);
  for (u64 i = 0; i < 14; ++i) (i < 7 ? first : second).push({batch_number(i)});
  for (u64 i = 0; i < 7; ++i) {
    EXPECT_TRUE(same(second.pop().front(), batch_number(7 + i)));
    EXPECT_TRUE(same(first.pop().front(), batch_number(i)));
  }
  EXPECT_TRUE(first.empty() && second.empty());
}

}  // namespace
}  // namespace kvtool::test
