#include <gtest/gtest.h>
#include <kvtool/detail/rules/float_sum.hpp>

#include <bit>
#include <cfloat>
#include <vector>

#include "base/sampling.hpp"

namespace kvtool::detail {
namespace {

float_sum total(const std::vector<double>& terms) {
  float_sum sum;
  for (const double term : terms) sum = sum + float_sum(term);
  return sum;
}

TEST(FloatSum, OneTermComesBackExactly) {
  for (std::uint64_t i = 0; i < 100000; ++i) {
    const auto term = std::bit_cast<double>(random_word(i) >> (i % 2 * i % 20));
    if (std::isfinite(term)) {
      ASSERT_EQ(float_sum(term).value(), term);
    }
  }
}

TEST(FloatSum, TwoNearbyTermsRoundAsTheHardwareDoes) {
  for (std::uint64_t i = 0; i < 100000; ++i) {
    const double a = std::ldexp(std::sin(i), static_cast<int>(i % 300));
    const double b =
        a * std::ldexp(0.75 + std::cos(i) / 4, -static_cast<int>(i % 24)) * (i % 3 == 0 ? -1 : 1);
    ASSERT_EQ(total({a, b}).value(), a + b) << i;
  }
}

TEST(FloatSum, DigitsOfAnySizeAndSignRoundOnce) {
  for (std::uint64_t i = 0; i < 100000; ++i) {
    float_sum sum;
    sum.position = 40;
    wide_int exact = 0;
    for (std::uint64_t digit = float_sum::digit_count; digit-- != 0;) {
      const std::uint64_t word = random_word(4 * i + digit);
      // Digits with few bits make ties.
      const std::uint64_t kept = i % 2 == 0 ? word : word & 0xC000000000000000U;
      sum.digits[digit] = static_cast<std::int64_t>(kept) >> (20 + word % 44);
      exact = exact * (1 << float_sum::digit_bits) + sum.digits[digit];
    }
    constexpr int scale = 39 * float_sum::digit_bits - 1074;
    ASSERT_EQ(sum.value(), std::ldexp(static_cast<double>(exact), scale)) << i;
    ASSERT_EQ(sum.value(3), std::ldexp(static_cast<double>(exact) / 3, scale)) << i;
  }
}

TEST(FloatSum, GroupingDoesNotMatter) {
  std::vector<float_sum> level;
  float_sum serial;
  for (int i = 0; i < 4096; ++i) {
    level.emplace_back(std::ldexp(std::sin(i), i * 7 % 200));
    serial = serial + level.back();
  }
  for (std::size_t half = level.size() / 2; half != 0; half /= 2) {
    for (std::size_t i = 0; i < half; ++i) level[i] = level[i + half] + level[i];
  }
  EXPECT_EQ(level[0].value(), serial.value());
}

TEST(FloatSum, SurvivesCancellationAndLargeTotals) {
  EXPECT_EQ(total({1e16, 1, -1e16}).value(), 1);
  EXPECT_EQ(total({DBL_MAX, DBL_MAX, -DBL_MAX}).value(), DBL_MAX);
  EXPECT_EQ(total({DBL_MAX, DBL_MAX}).value(), INFINITY);
  EXPECT_EQ(total({DBL_MAX, DBL_MAX}).value(2), DBL_MAX);
  for (int exponent = 0; exponent < 26; ++exponent) {
    float_sum many(std::ldexp(-0.1, exponent));
    for (int doubling = 0; doubling < 37; ++doubling) many = many + many;
    EXPECT_EQ(many.value(), std::ldexp(-0.1, exponent + 37));
  }
}

TEST(FloatSum, InfinitiesAndNansPropagate) {
  EXPECT_EQ(total({1, -INFINITY}).value(), -INFINITY);
  EXPECT_TRUE(std::isnan(total({INFINITY, -INFINITY}).value()));
  EXPECT_TRUE(std::isnan(total({1, NAN}).value()));
}

}  // namespace
}  // namespace kvtool::detail
