// One function per command. Each writes its rows to the session, and the caller finishes it.
#pragma once

#include "cli/session.hpp"

namespace kvtool::cli {

/// How much to take at a time where rows need not meet each other. More would only leave the cache.
inline std::size_t piece_bytes(const session& run) {
  return std::min(run.room().step_bytes(), std::size_t{16} << 20);
}

void histogram(session& run);
void expand(session& run);
void diff(session& run);
void reduce(session& run);
void lookup(session& run);
void join(session& run);
void generate(session& run);
void show(session& run);

void info();

}  // namespace kvtool::cli
