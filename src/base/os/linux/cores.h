// What Linux says of the cores, from files that a test can supply.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/os/cores.h"
#include "base/os/pipeline.h"

namespace edgewise {

/// Such as "AMD EPYC 7763" or "Cortex-A55 + Cortex-A76", from the text of /proc/cpuinfo. Blank if it does not say.
std::string processor_name(std::string_view cpuinfo);

/// By core number, from the text of /proc/cpuinfo.
std::vector<Pipeline> pipelines_of_cores(std::string_view cpuinfo);

/// `sysfs` stands for /sys/devices/system/cpu.
CoreRating rate_core_in(const std::string& sysfs, int core);

}  // namespace edgewise
