#include "compat/benchmark_model/timings.h"

#include <fmt/core.h>

namespace edgewise::compat::benchmark {

// The original has a short form for samples that are all the same, which most scripts cannot parse. Only a single run
// takes it here.
std::string Timings::text(bool with_percentiles) const {
  if (count() == 0) return "count=0";
  const Statistics all = statistics();
  std::string line = fmt::format("count=1 curr={:.0f}", last_);
  if (count() > 1) {
    line = fmt::format("count={} first={:.0f} curr={:.0f} min={:.0f} max={:.0f} avg={:g} std={:.0f}", count(), first_,
                       last_, all.min, all.max, all.mean, all.deviation);
  }
  if (with_percentiles)
    line += fmt::format(" p5={:.0f} median={:.0f} p95={:.0f}", all.percentiles[5], all.median, all.p95);
  return line;
}

}  // namespace edgewise::compat::benchmark
