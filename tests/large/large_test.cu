// Inputs past 2^31 and 2^32 rows. They need a GPU with 70 GiB free, and are made and checked on it.
#include <gtest/gtest.h>
#include <kvtool/async.hpp>
#include <kvtool/kvtool.hpp>

#include <thrust/tabulate.h>

#include "data/shapes.hpp"

namespace kvtool::test {
namespace {

using data::shape;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

constexpr u64 two_31 = u64{1} << 31;
constexpr u64 two_32 = u64{1} << 32;

class Large : public testing::Test {
 protected:
  void SetUp() override {
    const auto gpu = find_gpu();
    if (!gpu || gpu->free_bytes < (u64{70} << 30)) GTEST_SKIP() << "no GPU with 70 GiB free";
  }
};

template <class Function>
u64 sum_over(u64 rows, Function term) {
  return thrust::transform_reduce(thrust::device, thrust::counting_iterator<u64>(0),
                                  thrust::counting_iterator<u64>(rows), term, u64{0},
                                  thrust::plus<u64>());
}

template <class T, class Function>
thrust::device_vector<T> make(u64 rows, Function element_at) {
  thrust::device_vector<T> result(rows);
  thrust::tabulate(result.begin(), result.end(), element_at);
  return result;
}

struct key_from {
  __host__ __device__ u32 operator()(u64 row) const {
    return row == outlier_row ? 0xF0000000U : recipe.key_at<u32>(row);
  }

  data::recipe recipe;
  u64 outlier_row = ~u64{0};
};

/// Equal multisets of keys have equal sums of these, and unequal ones almost surely do not.
struct fingerprint {
  __host__ __device__ u64 operator()(u64 row) const {
    return detail::random_word(keys[row]) * (counts != nullptr ? counts[row] : 1);
  }

  const u32* keys;
  const count_type* counts = nullptr;
};

struct is_bad_row {
  __host__ __device__ u64 operator()(u64 row) const {
    return counts[row] <= 0 || (row != 0 && keys[row - 1] >= keys[row]) ? 1 : 0;
  }

  const u32* keys;
  const count_type* counts;
};

void check_histogram(const key_from& source, u64 most_rows) {
  const auto keys = make<u32>(source.recipe.rows, source);
  thrust::device_vector<u32> distinct(most_rows);
  thrust::device_vector<count_type> counts(most_rows);
  const auto ends =
      histogram(thrust::device, keys.begin(), keys.end(), distinct.begin(), counts.begin());
  const auto rows = static_cast<u64>(ends.first - distinct.begin());
  EXPECT_EQ(static_cast<u64>(thrust::reduce(counts.begin(), ends.second)), keys.size());
  EXPECT_EQ(sum_over(rows, is_bad_row{distinct.data().get(), counts.data().get()}), 0U);
  EXPECT_EQ(sum_over(rows, fingerprint{distinct.data().get(), counts.data().get()}),
            sum_over(keys.size(), fingerprint{keys.data().get()}));
}

TEST_F(Large, OneByteKeyPast2To32) {
  const thrust::device_vector<std::uint8_t> keys(two_32 + 5, 7);
  for (const input_order order : {input_order::any, input_order::sorted}) {
    const auto [distinct, counts] = histogram(keys, order);
    ASSERT_EQ(distinct.size(), 1U);
    EXPECT_EQ(distinct[0], 7);
    EXPECT_EQ(counts[0], 4294967301);
  }
  EXPECT_EQ(dense_histogram(keys)[7], 4294967301);
}

TEST_F(Large, EvenKeysPast2To31) { check_histogram({{shape::uniform, two_31 + 1}}, two_31); }
TEST_F(Large, DistinctKeysPast2To31) { check_histogram({{shape::unique, two_31 + 1}}, two_31 + 1); }
TEST_F(Large, EvenRepeatsPast2To32) {
  check_histogram({{shape::scattered, two_32 + 5, 1 << 28}}, 1 << 28);
}
TEST_F(Large, UnevenKeysPast2To32) { check_histogram({{shape::sparse_bits, two_32 + 5}}, 1 << 28); }
TEST_F(Large, WideWindowPast2To32) {
  check_histogram({{shape::range, two_32 + 5, 1 << 22}}, 1 << 22);
}
TEST_F(Large, DictionaryPast2To32) {
  check_histogram({{shape::zipf, two_32 + 5, 1 << 24}}, 1 << 24);
}
TEST_F(Large, SortedPast2To32) { check_histogram({{shape::sorted, two_32 + 5, 1 << 20}}, 1 << 20); }

TEST_F(Large, OneOutlierIn2To28Rows) {
  for (const shape form : {shape::range, shape::scattered, shape::sorted}) {
    check_histogram({{form, 1 << 28, 1000}, 123456789}, 1001);
  }
}

TEST_F(Large, ShapeChangesHalfway) { check_histogram({{shape::halves, 1 << 28, 1000}}, 1 << 28); }

struct is_wrong_repeat {
  __host__ __device__ u64 operator()(u64 row) const {
    return out[row] != 1 + row / 2147483647 ? 1 : 0;
  }

  const std::uint8_t* out;
};

TEST_F(Large, TheGroupingStagePast2To32) {
  constexpr u64 most_rows = u64{1} << 28;
  const auto keys = make<u32>(two_32 + 5, key_from{{shape::sparse_bits, two_32 + 5}});
  thrust::device_vector<u32> distinct(most_rows);
  thrust::device_vector<count_type> counts(most_rows);
  thrust::device_vector<async::status> status(1);
  std::byte* workspace = nullptr;
  // Two copies of the keys, and tables of about a byte a row, without the room for an inverse.
  const std::size_t bytes = 10 * keys.size();
  ASSERT_EQ(cudaMalloc(&workspace, bytes), cudaSuccess);
  async::unique({nullptr, workspace, bytes, status.data().get()},
                column_view(keys.data().get(), keys.size()),
                {{distinct.data().get(), most_rows}, {counts.data().get(), most_rows}});
  const async::status found = status[0];
  ASSERT_EQ(cudaFree(workspace), cudaSuccess);
  ASSERT_EQ(found.fault, async::fault::none);
  const auto rows = static_cast<u64>(found.rows);
  EXPECT_EQ(sum_over(rows, is_bad_row{distinct.data().get(), counts.data().get()}), 0U);
  EXPECT_EQ(sum_over(rows, fingerprint{distinct.data().get(), counts.data().get()}),
            sum_over(keys.size(), fingerprint{keys.data().get()}));
}

TEST_F(Large, ExpansionPast2To32) {
  const auto out = expand(thrust::device_vector<std::uint8_t>{1, 2, 3},
                          thrust::device_vector<int>{2147483647, 2147483647, 3});
  ASSERT_EQ(out.size(), 4294967297U);
  EXPECT_EQ(sum_over(out.size(), is_wrong_repeat{out.data().get()}), 0U);
}

/// Even or odd keys, in order or taken with a stride.
struct alternate {
  __host__ __device__ u32 operator()(u64 row) const {
    return static_cast<u32>(row * stride % rows * 2 + parity);
  }

  u64 rows;
  u64 stride;
  u64 parity;
};

struct is_wrong_difference {
  __host__ __device__ u64 operator()(u64 row) const {
    return keys[row] != row || values[row] != (row % 2 == 0 ? 1.0F : -1.0F) ? 1 : 0;
  }

  const u32* keys;
  const float* values;
};

TEST_F(Large, DifferencePast2To31) {
  constexpr u64 rows = two_31 / 2 + 1;
  const thrust::device_vector<float> ones(rows, 1);
  for (const u64 stride : {1, 1000003}) {
    const auto [keys, values] = diff(make<u32>(rows, alternate{rows, stride, 0}), ones,
                                     make<u32>(rows, alternate{rows, stride, 1}), ones);
    ASSERT_EQ(keys.size(), two_31 + 2);
    EXPECT_EQ(sum_over(keys.size(), is_wrong_difference{keys.data().get(), values.data().get()}),
              0U);
  }
}

}  // namespace
}  // namespace kvtool::test
