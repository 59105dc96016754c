#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <string>

#include "core/key_maps.hpp"
#include "core/parallel.hpp"
#include "io/descriptor.hpp"

namespace kvtool::io {

/// Has threads call `render(first row, rows, bytes)` for pieces of `piece_rows`, and writes the
/// pieces in order. One thread writes while the others render the next ones.
template <class Render>
void write_in_order(const descriptor& file, std::size_t rows, std::size_t piece_rows,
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
    std::string bytes;
#pragma omp for ordered schedule(dynamic)
    for (std::size_t piece = 0; piece < pieces; ++piece) {
      const std::size_t first = piece * piece_rows;
      attempt([&] { render(first, std::min(piece_rows, rows - first), bytes); });
#pragma omp ordered
      attempt([&] { file.write(std::as_bytes(std::span(bytes))); });
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace kvtool::io
