#include "measure/latency.h"

#include "base/os/process.h"
#include "base/stopwatch.h"

namespace edgewise {

Latency measure_latency(FunctionRef<void()> run, RunLength length) {
  Series times;
  const double cpu_start = cpu_seconds();
  const Stopwatch total;
  do {
    const Stopwatch one;
    run();
    times.add(1e3 * one.seconds());
  } while (times.count() < length.runs || total.seconds() < length.seconds);
  const double cpu_milliseconds = 1e3 * (cpu_seconds() - cpu_start) / static_cast<double>(times.count());
  return {times.statistics(), cpu_milliseconds};
}

}  // namespace edgewise
