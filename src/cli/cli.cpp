#include "cli/cli.h"

#include <new>
#include <ostream>
#include <string_view>

#include "base/error.h"
#include "base/log.h"
#include "base/os/path.h"
#include "cli/commands.h"
#include "cli/common/parser.h"
#include "cli/common/text.h"
#include "compat/benchmark_model/benchmark_model.h"
#include "compat/onnx_test_runner/onnx_test_runner.h"
#include "edgewise/edgewise.h"

namespace edgewise::cli {
namespace {

struct Command {
  std::string_view name;
  std::string_view summary;
  /// Parses the arguments that follow the command's name, and returns the exit status.
  int (*main)(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err);
  /// It stands in for another tool, and is also chosen when the executable has that tool's name.
  bool stands_in = false;
};

constexpr Command kCommands[] = {
    {"run", "Run a model on images, sound, arrays or numbers, and show its answer", run_main},
    {"eval", "Score models side by side on labelled data", eval_main},
    {"inspect", "Show a model's inputs, outputs, metadata, operators and cost", inspect_main},
    {"bench", "Measure start-up, latency, memory and the time of each node", bench_main},
    {"compare", "Measure models, backends, thread counts and boards side by side", compare_main},
    {"explain", "Show which backend runs what, at what cost, and why", explain_main},
    {"verify", "Check a backend against CpuRef, node by node", verify_main},
    {"devices", "List what each backend sees on this machine", devices_main},
    {"benchmark_model", "Take the flags of TFLite's tool, and print as it does", compat::benchmark_model_main, true},
    {"quantize", "Quantise a float model to an int8 .tflite file", quantize_main},
    {"convert", "Write a model as a standard .tflite file", convert_main},
    {"compile", "Compile a model to C for a microcontroller", compile_main},
    {"onnx_test_runner", "Check ONNX models against stored outputs", compat::onnx_test_runner_main, true},
    {"completion", "Print the completion script for bash or zsh", completion_main},
};

const Command* find_command(std::string_view name) {
  for (const Command& command : kCommands) {
    if (command.name == name) return &command;
  }
  return nullptr;
}

void print_help(std::ostream& out) {
  out << "Runs and measures .tflite and .onnx models.\n\nUsage: edgewise COMMAND [OPTIONS]\n\nCommands:\n";
  Table table;
  for (const Command& command : kCommands) table.add({std::string(command.name), std::string(command.summary)});
  out << table.text() << "\n'edgewise COMMAND --help' gives the options and an example; --version gives the version.\n";
}

int dispatch(const std::vector<std::string>& words, std::ostream& out, std::ostream& err) {
  if (!words.empty()) {
    const Command* tool = find_command(stem_of(words[0]));
    if (tool != nullptr && tool->stands_in) return tool->main({words.begin() + 1, words.end()}, out, err);
  }
  if (words.size() < 2) {
    print_help(err);
    return kUsageError;
  }
  const std::string& name = words[1];
  if (const Command* command = find_command(name)) return command->main({words.begin() + 2, words.end()}, out, err);
  if (name == "--version") {
    out << "edgewise " << version() << '\n';
  } else if (name == "--help" || name == "-h" || name == "help") {
    if (const Command* topic = words.size() > 2 ? find_command(words[2]) : nullptr)
      return topic->main({"-h"}, out, err);
    print_help(out);
  } else {
    std::vector<std::string> names;
    for (const Command& command : kCommands) names.emplace_back(command.name);
    throw UsageError(
        fmt::format("there is no command '{}'{}; choose from {}", name, suggestion(name, names), join(names, ", ")));
  }
  return kSuccess;
}

}  // namespace

int main(const std::vector<std::string>& command_line, std::ostream& out, std::ostream& err) {
  const auto complain = [&](std::string_view message, int status) {
    out.flush();
    err << "edgewise: " << printable(message) << '\n';
    return status;
  };
  const WarningRedirect redirect([&](const std::string& line) { err << "edgewise: warning: " << line << '\n'; });
  try {
    const int status = dispatch(command_line, out, err);
    return out.flush() ? status : complain("cannot write to standard output", kFailure);
  } catch (const UsageError& error) {
    return complain(error.what(), kUsageError);
  } catch (const std::bad_alloc&) {
    return complain("out of memory", kFailure);
  } catch (const std::exception& error) {
    return complain(error.what(), kFailure);
  }
}

}  // namespace edgewise::cli
