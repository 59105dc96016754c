// What the library keeps on the GPU between calls.
#include "cuda/runtime/resources.cuh"

#include "cuda/runtime/context.cuh"
#include "support/backends.hpp"
#include "support/columns.hpp"
#include "support/oracle.hpp"

namespace kvtool::test {
namespace {

TEST(Resources, CallsWorkAfterTheDeviceIsReset) {
  SKIP_WITHOUT_GPU();
  // Large enough to go through pinned memory.
  const column keys = make_keys(dtype::u64, {data::shape::scattered, 1500000, 1000});
  const column_table expected = oracle::histogram(keys);
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_TRUE(same(host::histogram(keys, input_order::any, backend::cuda), expected));
    ASSERT_EQ(cudaDeviceReset(), cudaSuccess);
  }
}

TEST(Resources, ACardWithoutKernelsIsToldHowToBuildThem) {
  using testing::HasSubstr;
  EXPECT_THAT([] { detail::gpu::check(cudaErrorNoKernelImageForDevice); },
              testing::ThrowsMessage<device_error>(
                  testing::AllOf(HasSubstr("has kernels for sm_"), HasSubstr("which is sm_"),
                                 HasSubstr("-DCMAKE_CUDA_ARCHITECTURES="))));
}

TEST(Resources, ThePoolKeepsNoMoreThanTheManualStates) {
  SKIP_WITHOUT_GPU();
  const column keys = make_keys(dtype::u64, {data::shape::uniform, std::size_t{1} << 25});
  ASSERT_EQ(host::histogram(keys, input_order::any, backend::cuda).keys.size(), keys.size());
  std::uint64_t held = 0;
  ASSERT_EQ(cudaMemPoolGetAttribute(detail::gpu::resources::current().pool(),
                                    cudaMemPoolAttrReservedMemCurrent, &held),
            cudaSuccess);
  EXPECT_LE(held, std::uint64_t{256} << 20);
}

}  // namespace
}  // namespace kvtool::test
