#include "io/quantity.hpp"

#include <gtest/gtest.h>

namespace kvtool::test {
namespace {

TEST(Quantity, UnitsArePowersOf1024) {
  EXPECT_EQ(io::parse_quantity("1000"), 1000U);
  EXPECT_EQ(io::parse_quantity("7B"), 7U);
  EXPECT_EQ(io::parse_quantity("64k"), 65536U);
  EXPECT_EQ(io::parse_quantity("256MB"), 268435456U);
  EXPECT_EQ(io::parse_quantity("1.5GiB"), 1610612736U);
  EXPECT_EQ(io::parse_quantity("0.0625K"), 64U);
  EXPECT_EQ(io::parse_quantity("2^28"), 268435456U);
  EXPECT_EQ(io::parse_quantity("8388607T"), (1ULL << 63) - (1ULL << 40));
}

TEST(Quantity, AnythingElseIsRefused) {
  for (const char* text : {"", "K", "-1", "1.5", "1.K", ".5K", "1 K", "1X", "1KK", "2^", "2^63",
                           "2^3K", "3^2", "8388608T", "99999999999999999999"})
    EXPECT_EQ(io::parse_quantity(text), std::nullopt) << text;
}

}  // namespace
}  // namespace kvtool::test
