#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <string_view>

#include "base/parallel.hpp"
#include "columns/key_maps.hpp"
#include "io/file/output_file.hpp"

namespace kvtool::io {

/// A piece of output is small enough to be in the cache still when it is written.
inline constexpr std::size_t output_piece_bytes = std::size_t{1} << 20;

/// Has threads call `render(first row, rows, scratch)` for pieces of `piece_rows`, and writes the
/// bytes that it returns in order. One thread writes while the others render the next ones.
template <class Render>
void write_in_order(const output_file& file, std::size_t rows, std::size_t piece_rows,
                    Render render) {
  const std::size_t pieces = detail::divide_up(rows, piece_rows);
  std::exception_ptr failure;
  std::atomic<bool> failed = false;
  const auto attempt = [&](auto step) {
    try {
      if (!failed) step();
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
#pragma omp parallel num_threads(std::clamp<std::size_t>(pieces, 1, detail::most_threads()))
  {
    detail::host_memory scratch;
    std::string_view bytes;
#pragma omp for ordered schedule(dynamic)
    for (std::size_t piece = 0; piece < pieces; ++piece) {
      const std::size_t first = piece * piece_rows;
      attempt([&] { bytes = render(first, std::min(piece_rows, rows - first), scratch); });
#pragma omp ordered
      attempt([&] { file.write(bytes); });
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace kvtool::io
