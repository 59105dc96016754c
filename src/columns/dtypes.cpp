#include "columns/dtypes.hpp"

#include <kvtool/error.hpp>

#include <array>
#include <string>

namespace kvtool {
namespace {

struct type_facts {
  std::string_view name;
  std::size_t bytes;
};

// In the order of the enumerators.
constexpr std::array<type_facts, 14> facts{{{"i8", 1},
                                            {"i16", 2},
                                            {"i32", 4},
                                            {"i64", 8},
                                            {"u8", 1},
                                            {"u16", 2},
                                            {"u32", 4},
                                            {"u64", 8},
                                            {"f32", 4},
                                            {"f64", 8},
                                            {"str", 1},
                                            {"bool", 1},
                                            {"f16", 2},
                                            {"bf16", 2}}};

}  // namespace

std::size_t size_of(dtype type) { return facts.at(static_cast<std::size_t>(type)).bytes; }

std::string_view name_of(dtype type) { return facts.at(static_cast<std::size_t>(type)).name; }

void detail::fail_no_arithmetic(dtype type) {
  throw invalid_argument("this operation does not take elements of type " +
                         std::string(name_of(type)));
}

std::optional<dtype> parse_dtype(std::string_view name) {
  for (std::size_t i = 0; i < facts.size(); ++i) {
    if (facts[i].name == name) return static_cast<dtype>(i);
  }
  return std::nullopt;
}

}  // namespace kvtool
