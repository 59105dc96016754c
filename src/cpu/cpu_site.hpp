// The CPU as a site.
#pragma once

#include <kvtool/host.hpp>

#include "base/tuning.hpp"
#include "site/site.hpp"

namespace kvtool::detail {

std::unique_ptr<site> make_cpu_site(run_report* report = nullptr, const tuning& thresholds = {});

/// A grouping for that site, from each row's i64 number among `size` groups.
grouped numbered_rows(column inverse, std::size_t size, const tuning& thresholds = {});
/// The same where the caller keeps the numbers.
grouped numbered_rows(column_view inverse, std::size_t size);

}  // namespace kvtool::detail
