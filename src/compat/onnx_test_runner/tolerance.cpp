#include "compat/onnx_test_runner/tolerance.h"

#include <cmath>
#include <cstring>
#include <sstream>

#include "base/number_text.h"
#include "base/os/file.h"
#include "base/os/path.h"
#include "base/text.h"
#include "graph/types.h"
#include "media/json.h"

namespace edgewise::compat::test_runner {
namespace {

constexpr const char* kOverridesFile = "testdata/onnx_backend_test_series_overrides.jsonc";
/// What one tolerance becomes when the command line gives only the other.
constexpr double kUnstatedTolerance = 1e-5;

void read_config(const std::string& path, Tolerance& tolerance) {
  std::string text(map_file(path).text());
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const size_t colon = line.find(':');
    if (colon == std::string::npos) continue;
    const std::string_view key = trimmed(std::string_view(line).substr(0, colon));
    const std::string_view value = trimmed(std::string_view(line).substr(colon + 1));
    const auto read = [&](double& number) {
      number = real_number_in(value).value_or(-1);
      if (!(number >= 0)) {
        fail(ErrorKind::File, "{}: {} must be a number of 0 or more, not '{}'", path, key, value);
      }
    };
    if (key == "per_sample_tolerance") read(tolerance.absolute);
    if (key == "relative_per_sample_tolerance") read(tolerance.relative);
    if (key == "post_processing") tolerance.clamp_to_pixels = value == "true";
  }
}

double override_for(const std::map<std::string, double>& overrides, const std::string& name, double otherwise) {
  auto found = overrides.find(name);
  if (found == overrides.end()) found = overrides.find("test_" + name);
  return found != overrides.end() ? found->second : otherwise;
}

bool passes(const Tensor& got, const Tensor& want, int64_t index, const Tolerance& tolerance) {
  if (!is_float(want.element())) {
    const size_t size = size_of(want.element());
    return std::memcmp(got.data() + index * size, want.data() + index * size, size) == 0;
  }
  const double expected = number_at(want, index);
  double actual = number_at(got, index);
  if (tolerance.clamp_to_pixels) actual = std::clamp(actual, 0.0, 255.0);
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= tolerance.absolute + tolerance.relative * std::abs(expected);
}

}  // namespace

Tolerances::Tolerances(std::optional<double> absolute, std::optional<double> relative) {
  if (absolute || relative) {
    default_ = {absolute.value_or(kUnstatedTolerance), relative.value_or(kUnstatedTolerance)};
  } else if (path_exists(kOverridesFile)) {
    read_overrides(kOverridesFile);
  }
}

void Tolerances::read_overrides(const std::string& path) {
  const Bytes file = map_file(path);
  try {
    const Json json = Json::parse(file.text());
    if (const Json value = json["atol_default"]; !value.is_null()) default_.absolute = value.number();
    if (const Json value = json["rtol_default"]; !value.is_null()) default_.relative = value.number();
    for (const auto& [name, value] : json["atol_overrides"].members()) absolute_overrides_[name] = value.number();
    for (const auto& [name, value] : json["rtol_overrides"].members()) relative_overrides_[name] = value.number();
  } catch (const Error& error) {
    fail(ErrorKind::File, "{}: {}", path, error.what());
  }
}

Tolerance Tolerances::of(const Case& test) const {
  Tolerance tolerance{override_for(absolute_overrides_, test.name, default_.absolute),
                      override_for(relative_overrides_, test.name, default_.relative)};
  if (const std::string config = test.folder + "/config.txt"; path_exists(config)) read_config(config, tolerance);
  return tolerance;
}

std::optional<std::string> difference(const Tensor& got, const Tensor& want, const Tolerance& tolerance) {
  if (got.element() != want.element() || got.shape() != want.shape()) {
    return fmt::format("expected {}, got {}", want.type(), got.type());
  }
  int64_t count = 0;
  int64_t first = 0;
  for (int64_t i = 0; i < want.size(); ++i) {
    if (!passes(got, want, i, tolerance) && count++ == 0) first = i;
  }
  if (count == 0) return std::nullopt;
  const std::string summary = fmt::format("{} of {} values differ", count, want.size());
  if (want.element() == DataType::Complex64) return summary;
  return fmt::format("{}; at index {}, expected {:.9g}, got {:.9g}", summary, first, number_at(want, first),
                     number_at(got, first));
}

}  // namespace edgewise::compat::test_runner
