// The delegate's options, in the words of Arm NN's, and its log.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace edgewise::delegate {

enum class Severity : uint8_t { Trace, Debug, Info, Warning, Error, Fatal };

struct DelegateOptions {
  /// Writes a line to standard error, if it is severe enough.
  void log(Severity severity, std::string_view message) const;
  bool logs(Severity severity) const { return severity >= least_severity; }

  std::vector<std::string> backends;  ///< Never empty, and never with Npu, which could load this library again.
  std::optional<int> threads;         ///< Otherwise the host's.
  std::optional<bool> exact;
  bool fp16 = false;
  bool must_claim_all = false;
  Severity least_severity = Severity::Warning;
};

using KeysAndValues = std::vector<std::pair<std::string, std::string>>;

/// Throws InvalidArgument, naming the option.
DelegateOptions parse_options(const KeysAndValues& given);

}  // namespace edgewise::delegate
