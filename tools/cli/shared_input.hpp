#pragma once

#include "io/source.hpp"
#include "stream/peers.hpp"

namespace kvtool::cli {

/// This rank's share of an input. The first rank gets all of one that cannot be divided, such as a
/// pipe, and the others then get its columns without any rows.
std::unique_ptr<io::source> open_share(const io::input_options& options, io::input_opener& opener,
                                       detail::stream::peers& team);

}  // namespace kvtool::cli
