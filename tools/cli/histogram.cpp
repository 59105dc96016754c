#include <kvtool/detail/arithmetic.hpp>

#include "cli/commands.hpp"
#include "core/convert.hpp"
#include "core/elements.hpp"

namespace kvtool::cli {
namespace {

column read_keys(session& run) {
  column keys = std::move(run.read_all(*run.open(0, wanted::keys)).front());
  for (std::size_t input = 1; input < run.given().inputs.size(); ++input) {
    const io::batch more = run.read_all(*run.open(input, wanted::keys));
    const dtype type = detail::common_key_type(keys.type(), more.front().type());
    if (type != keys.type()) keys = column(detail::converted(keys, type).view());
    keys.append(detail::converted(more.front(), type));
  }
  return keys;
}

/// The key of each bin: in the input's type if that holds them all, otherwise in 64 bits.
column bin_keys(dtype preferred, detail::wide_int min, std::size_t bins) {
  const detail::wide_int last = min + std::max<std::size_t>(bins, 1) - 1;
  for (const dtype type : {preferred, dtype::i64, dtype::u64}) {
    const bool holds_all = detail::with_type(type, [&]<class Key>(Key) {
      return std::is_integral_v<Key> && detail::fits<Key>(min) && detail::fits<Key>(last);
    });
    if (!holds_all) continue;
    column keys(type, bins);
    const auto width = static_cast<std::uint32_t>(size_of(type));
    for (std::size_t bin = 0; bin < bins; ++bin) detail::store_bits(keys.bytes(), width, bin, static_cast<std::uint64_t>(min) + bin);
    return keys;
  }
  throw too_many_bins("the last bin's key does not fit 64 bits; give fewer bins");
}

column_table count_densely(session& run, column_view keys) {
  const dense_options& options = run.given().bins;
  column counts = host::dense_histogram(keys, options, run.how());
  return {bin_keys(keys.type(), options.min.value(), counts.size()), std::move(counts)};
}

}  // namespace

void histogram(session& run) {
  const column keys = read_keys(run);
  const column_table counted = run.given().dense ? count_densely(run, keys) : host::histogram(keys, run.given().order(), run.how());
  run.begin_output({{"key", counted.keys.type()}, {"count", dtype::i64}}, counted.keys.size(), true);
  run.write({counted.keys, counted.values});
}

}  // namespace kvtool::cli
