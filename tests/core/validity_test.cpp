#include <kvtool/host.hpp>

#include <gtest/gtest.h>

#include <array>

#include "columns/convert.hpp"
#include "columns/missing.hpp"
#include "columns/select_rows.hpp"

namespace kvtool::test {
namespace {

/// The rows with a dash for each that is missing.
std::string shown(column_view rows) {
  std::string text;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    text += rows.is_missing(row)        ? "-"
            : rows.type() == dtype::str ? std::string(rows.string_at(row))
                                        : std::to_string(rows.as<std::int32_t>()[row]);
  }
  return text;
}

class Validity : public testing::Test {
 protected:
  std::array<std::int32_t, 10> digits{0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
  std::array<std::uint8_t, 2> bits{0b11101000, 0b00001011};
  column_view holed = column_view(digits).with_validity(bits.data(), 3);
};

TEST_F(Validity, FollowsTheRows) {
  EXPECT_EQ(shown(holed), "0-23456-8-");
  EXPECT_EQ(shown(holed.slice(6, 3)), "6-8");
  EXPECT_EQ(shown(detail::concatenate({holed.slice(2, 3), holed.slice(7, 2)})), "234-8");
  const std::array<std::int64_t, 3> rows{7, -1, 8};
  EXPECT_EQ(shown(detail::gather(holed, rows)), "-08");
  EXPECT_EQ(shown(detail::gather_or_missing(holed, rows)), "--8");
  EXPECT_EQ(shown(detail::gather_rows(holed, 2, std::array<std::int64_t, 2>{3, 1})), "6-23");
  EXPECT_EQ(shown(detail::filled(holed, holed.slice(5, 1))), "0523456585");
  EXPECT_FALSE(detail::has_missing(holed.slice(2, 5)));
  EXPECT_EQ(detail::present_rows(holed.slice(6, 4)), (std::vector<std::int64_t>{0, 2}));
}

TEST_F(Validity, AMissingCodeDecodesAsMissing) {
  const column words(std::array{"a", "b"});
  for (const std::int64_t left_behind : {0, 99}) {
    const std::array<std::int64_t, 3> codes{1, left_behind, 0};
    EXPECT_EQ(shown(host::decode(words, column_view(codes).with_validity(bits.data(), 3))), "b-a");
  }
}

TEST_F(Validity, AColumnGrowsAndShrinks) {
  column rows(column_view{digits});
  rows.append(holed);
  rows.append(rows.view().slice(9, 3));
  EXPECT_EQ(shown(rows), "01234567890-23456-8-90-");
  rows.resize(11);
  rows.append(digits);
  EXPECT_EQ(shown(rows), "012345678900123456789");
  column words(std::array{"a", "b"});
  words.set_missing(1);
  for (int i = 0; i < 9; ++i) words.push_back("c");
  EXPECT_EQ(shown(words), "a-ccccccccc");
}

TEST_F(Validity, AMissingRowNeedsNoExactEqual) {
  const std::array<double, 2> reals{2, 0.5};
  EXPECT_EQ(shown(detail::converted(column_view(reals).with_validity(bits.data(), 3), dtype::i32)),
            "2-");
}

}  // namespace
}  // namespace kvtool::test
