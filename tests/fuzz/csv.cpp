// The first two bytes pick the options, and the rest is the file: lines, CSV or JSON, perhaps
// packed.
#include "read_all.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace kvtool::io;
  using kind = column_request::kind;
  if (size < 2) return 0;
  const auto bit = [choice = data[0] | data[1] << 8](int index) {
    return (choice >> index & 1) != 0;
  };
  input_options options;
  options.format = bit(0) && bit(1) ? file_format::lines : file_format::csv;
  if (size > 2 && data[2] == '[') options.format = file_format::json;
  if (size > 2 && data[2] == '{') options.format = file_format::jsonl;
  if (bit(8)) options.format.reset();
  options.columns.wanted = bit(0) ? kind::everything : bit(1) ? kind::keys : kind::keys_and_value;
  if (bit(2) && options.format != file_format::lines) options.columns.keys = {bit(3) ? "k" : "2"};
  if (bit(3)) options.text.tokens.kind = kvtool::token_kind::words;
  options.text.has_header = !bit(4);
  options.text.skip_missing = bit(5);
  if (bit(6)) options.text.encoding = "latin1";
  if (bit(7)) options.text.header_line = 2;
  options.text.has_quotes = !bit(9);
  if (bit(10)) options.text.decimal_mark = ',';
  if (bit(11)) options.columns.unnamed_values = bit(14) ? value_kind::picked : value_kind::compared;
  if (!bit(11) && bit(14)) options.columns.unnamed_values = value_kind::ordered;
  if (bit(15)) options.text.totals = totals_row::skip;
  if (bit(12)) options.key_type = kvtool::dtype::i16;
  if (bit(13) && !bit(3)) options.text.field = 2;
  kvtool::fuzz::read_every_way({data + 2, size - 2}, options);
  return 0;
}
