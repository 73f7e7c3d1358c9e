// When a result counts as the expected one.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "compat/onnx_test_runner/cases.h"
#include "edgewise/tensor.h"

namespace edgewise::compat::test_runner {

/// A float passes when |got - want| <= absolute + relative * |want|.
struct Tolerance {
  double absolute = 1e-3;
  double relative = 1e-3;
  bool clamp_to_pixels = false;  ///< Results are clamped to 0..255 first.
};

/// Each case's tolerance: from its config.txt, else the command line, else the overrides file, else the defaults.
class Tolerances {
 public:
  /// With neither given, reads the overrides file under the working folder, if there is one.
  Tolerances(std::optional<double> absolute, std::optional<double> relative);

  Tolerance of(const Case& test) const;

 private:
  void read_overrides(const std::string& path);

  Tolerance default_;
  std::map<std::string, double> absolute_overrides_;
  std::map<std::string, double> relative_overrides_;
};

/// How a result differs from the expected one; nothing if it passes. Only floats have a tolerance.
std::optional<std::string> difference(const Tensor& got, const Tensor& want, const Tolerance& tolerance);

}  // namespace edgewise::compat::test_runner
