#include "compat/onnx_test_runner/options.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <sstream>

#include <getopt.h>

#include "base/error.h"
#include "base/number_text.h"
#include "base/text.h"
#include "base/thread_pool.h"

namespace edgewise::compat::test_runner {
namespace {

struct Provider {
  const char* name;
  std::string_view backend;
};

// clang-format off
constexpr Provider kProviders[] = {
    {"CpuRef", "CpuRef"},
    {"CpuAcc", "CpuAcc"}, {"cpu", "CpuAcc"}, {"xnnpack", "CpuAcc"}, {"acl", "CpuAcc"}, {"armnn", "CpuAcc"},
    {"dnnl", "CpuAcc"}, {"openvino", "CpuAcc"},
    {"GpuAcc", "GpuAcc"}, {"cuda", "GpuAcc"}, {"tensorrt", "GpuAcc"}, {"rocm", "GpuAcc"}, {"migraphx", "GpuAcc"},
    {"dml", "GpuAcc"}, {"webgpu", "GpuAcc"},
    {"Npu", "Npu"}, {"nnapi", "Npu"}, {"qnn", "Npu"}, {"snpe", "Npu"}, {"coreml", "Npu"}, {"vitisai", "Npu"},
    {"vsinpu", "Npu"}, {"vsi_npu", "Npu"},
};
// clang-format on

void choose_backends(const std::string& list, Options& options) {
  options.session.backends.clear();
  std::istringstream names(list + ",");
  for (std::string name; std::getline(names, name, ',');) {
    const Provider* provider =
        std::ranges::find_if(kProviders, [&](const Provider& p) { return lower_case(p.name) == lower_case(name); });
    if (provider == std::end(kProviders)) fail(ErrorKind::InvalidArgument, "-e: there is no provider '{}'", name);
    options.session.backends.emplace_back(provider->backend);
  }
}

/// As in ONNX Runtime, the CPU's fast kernels run what an accelerator leaves.
void add_cpu_fallback(SessionOptions& session) {
  const bool ends_on_accelerator = !session.backends.empty() && !session.backends.back().starts_with("Cpu");
  if (ends_on_accelerator && !session.strict.value_or(false)) session.backends.emplace_back("CpuAcc");
}

template <typename T>
T number(int option, std::string_view text, T least) {
  const std::optional<T> value = number_in<T>(text);
  if (!value || !std::isfinite(*value) || *value < least) {
    fail(ErrorKind::InvalidArgument, "-{:c} takes a {}number of {} or more, not '{}'", option,
         std::is_integral_v<T> ? "whole " : "", least, text);
  }
  return *value;
}

std::map<std::string, std::string> entries(int option, const std::string& text) {
  std::map<std::string, std::string> result;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    const size_t bar = word.find('|');
    if (bar == std::string::npos || bar == 0 || bar + 1 == word.size()) {
      fail(ErrorKind::InvalidArgument, "-{:c} takes entries of the form KEY|VALUE, not '{}'", option, word);
    }
    result[word.substr(0, bar)] = word.substr(bar + 1);
  }
  return result;
}

void apply(int option, const std::string& value, Options& options) {
  // clang-format off
  switch (option) {
    case 'j': options.parallel_models = number(option, value, 1); break;
    case 'c': options.parallel_runs = number(option, value, 1); break;
    case 'r': options.repeats = number(option, value, 1); break;
    case 'e': choose_backends(value, options); break;
    case 'n': options.names.push_back(value); break;
    case 'a': options.absolute_tolerance = number(option, value, 0.0); break;
    case 't': options.relative_tolerance = number(option, value, 0.0); break;
    case 'v': options.verbose = true; break;
    case 'p': options.pause = true; break;
    case 'h': options.help = true; break;
    case 'C':
      if (entries(option, value)["session.disable_cpu_ep_fallback"] == "1") options.session.strict = true;
      break;
    case 'i':
      for (const auto& entry : entries(option, value)) options.session.npu_options.emplace_back(entry);
      break;
    // The rest tune ONNX Runtime's own machinery. They are checked as it would check them, and change nothing.
    case 'd': number(option, value, 0); break;
    case 'o':
      if (const int level = number(option, value, 0); level > 3 && level < 99) {
        fail(ErrorKind::InvalidArgument, "-o takes 0, 1, 2, 3 or 99, not {}", level);
      }
      break;
    default: break;
  }
  // clang-format on
}

}  // namespace

Options parse_options(const std::vector<std::string>& arguments) {
  std::vector<std::string> words = arguments;
  words.insert(words.begin(), "onnx_test_runner");
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  const int argc = static_cast<int>(words.size());
  constexpr option kLongOptions[] = {{"help", no_argument, nullptr, 'h'}, {}};

  Options options{.parallel_models = available_cores(), .parallel_runs = available_cores()};
  optind = 0;  // Starts getopt afresh.
  for (int code = 0;
       (code = getopt_long(argc, argv.data(), ":j:c:r:e:n:a:t:o:C:i:d:AMxvphzfb", kLongOptions, nullptr)) != -1;) {
    if (code == ':') fail(ErrorKind::InvalidArgument, "-{:c} needs a value", optopt);
    if (code == '?') {
      fail(ErrorKind::InvalidArgument, "there is no option {}",
           optopt != 0 ? std::string{'-', static_cast<char>(optopt)} : argv[optind - 1]);
    }
    apply(code, optarg != nullptr ? optarg : "", options);
  }
  add_cpu_fallback(options.session);
  options.folders.assign(argv.begin() + optind, argv.begin() + argc);
  if (options.folders.empty() && !options.help) fail(ErrorKind::InvalidArgument, "no folder of test cases was given");
  return options;
}

std::string_view usage() {
  return R"(Runs ONNX models on stored inputs, and compares the results with stored outputs.

Usage: onnx_test_runner [OPTIONS] FOLDER...

Options:
  -j N       Models to run at once (default: one per core)
  -c N       Data sets of one model to run at once (default: one per core)
  -r N       Times to run each data set (default: 1)
  -e NAME    A backend such as CpuAcc or CpuRef, a provider such as cpu or xnnpack, or several with commas
  -n NAME    Run only this case; may be repeated
  -a X       Absolute tolerance (default: 1e-3, or 1e-5 if only -t is given)
  -t X       Relative tolerance (default: 1e-3, or 1e-5 if only -a is given)
  -C "K|V"   "session.disable_cpu_ep_fallback|1" forbids backends that -e does not list
  -i "K|V"   Options for the NPU's delegate, which EDGEWISE_NPU_DELEGATE may name
  -v         Report every data set
  -p         Wait for Enter before starting
  -h         Show this text
Accepted, with no effect: -o N, -d N, -A, -M, -x, -z, -f, -b

Example:
  onnx_test_runner -j 1 -c 1 -r 1 -e cpu ./tiny-yolov3/
)";
}

}  // namespace edgewise::compat::test_runner
