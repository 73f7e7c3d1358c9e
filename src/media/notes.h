// How this folder tells the user what it did to their files, and why it would not.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace edgewise {

/// Short phrases, in the order in which things were done: "resampled from 44100 to 16000 Hz".
using Notes = std::vector<std::string>;

}  // namespace edgewise
