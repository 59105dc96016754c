#include "read_all.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  kvtool::io::input_options options;
  options.format = kvtool::io::file_format::npy;
  options.columns.wanted = kvtool::io::column_request::kind::everything;
  kvtool::fuzz::read_every_way({data, size}, options);
  return 0;
}
