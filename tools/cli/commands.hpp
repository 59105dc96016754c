// One function per command. Each writes its rows to the session, and the caller finishes it.
#pragma once

#include "cli/session.hpp"

namespace kvtool::cli {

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
