// The files of micro/, as they were when this executable was built.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "aot/target.h"

namespace edgewise::aot {

struct MicroSource {
  std::string_view path;  ///< From the repository's root.
  std::string_view text;
};

std::span<const MicroSource> micro_sources();

/// These headers and all that they include, as one text, less the loops of instruction sets that the target lacks.
std::string amalgamate(const std::vector<std::string>& headers, const Target& target);

}  // namespace edgewise::aot
