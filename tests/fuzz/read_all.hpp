// What the fuzzers of file formats share.
#pragma once

#include <sys/mman.h>
#include <kvtool/error.hpp>

#include <cstdlib>

#include "io/render/number_text.hpp"
#include "io/source.hpp"

namespace kvtool::fuzz {

/// Every row as text, or nothing if the file is refused as it should be.
inline std::optional<std::string> rows_of(const io::input_options& options, std::size_t batch_bytes,
                                          std::size_t shares) {
  try {
    std::string text;
    for (std::size_t share = 0; share < shares; ++share) {
      io::input_opener opener("/tmp");
      const auto source = io::open_source(options, opener);
      if (shares > 1 && !source->take_share({share, shares}) && share != 0) break;
      for (io::batch rows; !(rows = source->read(batch_bytes)).front().empty();) {
        for (std::size_t row = 0; row < rows.front().size(); ++row) {
          for (const column& cells : rows)
            text += io::element_text(cells, row) + (cells.is_missing(row) ? '?' : '|');
        }
      }
    }
    return text;
  } catch (const format_error&) {
    return std::nullopt;
  }
}

/// Aborts unless the rows are the same whole, in small batches, in shares, and with guessed types
/// unless the guess is found to be wrong.
inline void read_every_way(std::span<const std::uint8_t> bytes, io::input_options options) {
  const io::descriptor file(memfd_create("input", 0), "input");
  file.write_at(0, std::as_bytes(bytes));  // It is read from the descriptor's offset.
  options.path = "/proc/self/fd/" + std::to_string(file.handle());
  options.memory_bytes = 1 << 26;  // So no zstd window is over 128 MiB.
  const auto whole = rows_of(options, 1 << 20, 1);
  if (whole && (rows_of(options, 24, 1) != whole || rows_of(options, 1 << 20, 3) != whole))
    std::abort();
  options.memory_bytes = 16;  // Types are guessed from about so many bytes.
  const auto surveyed = rows_of(options, 1 << 20, 1);
  options.may_guess = true;
  try {
    if (rows_of(options, 1 << 20, 1) != surveyed) std::abort();
  } catch (const io::wrong_guess&) {
    return;
  }
}

}  // namespace kvtool::fuzz
