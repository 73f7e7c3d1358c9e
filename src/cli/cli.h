// The `edgewise` executable.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace edgewise::cli {

inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kUsageError = 2;

/// Takes the whole command line, the program's name first, and returns the exit status. Does not throw.
int main(const std::vector<std::string>& command_line, std::ostream& out, std::ostream& err);

}  // namespace edgewise::cli
