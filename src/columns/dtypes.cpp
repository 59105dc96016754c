#include "columns/dtypes.hpp"

#include <array>

namespace kvtool {
namespace {

struct type_facts {
  std::string_view name;
  std::size_t bytes;
};

// In the order of the enumerators.
constexpr std::array<type_facts, 11> facts{{{"i8", 1},
                                            {"i16", 2},
                                            {"i32", 4},
                                            {"i64", 8},
                                            {"u8", 1},
                                            {"u16", 2},
                                            {"u32", 4},
                                            {"u64", 8},
                                            {"f32", 4},
                                            {"f64", 8},
                                            {"str", 1}}};

}  // namespace

std::size_t size_of(dtype type) { return facts.at(static_cast<std::size_t>(type)).bytes; }

std::string_view name_of(dtype type) { return facts.at(static_cast<std::size_t>(type)).name; }

std::optional<dtype> parse_dtype(std::string_view name) {
  for (std::size_t i = 0; i < facts.size(); ++i) {
    if (facts[i].name == name) return static_cast<dtype>(i);
  }
  return std::nullopt;
}

}  // namespace kvtool
