#include "io/quantity.hpp"

#include <cstdlib>
#include <string>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using kvtool::io::parse_quantity;
  const auto number = parse_quantity({reinterpret_cast<const char*>(data), size});
  if (number && parse_quantity(std::to_string(*number)) != number) std::abort();
  return 0;
}
