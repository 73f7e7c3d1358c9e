#include "convert/vela.h"

#include <cmath>
#include <cstdlib>
#include <map>

#include "base/os/file.h"
#include "base/os/path.h"
#include "base/os/subprocess.h"
#include "base/os/write_file.h"
#include "base/text.h"
#include "formats/tflite/operators.h"

namespace edgewise {
namespace {

using tflite::TfliteGraph;
using tflite::TfliteModel;
using tflite::TfliteOperator;

constexpr std::string_view kEthosTargets[] = {"ethos-u55-32",  "ethos-u55-64",   "ethos-u55-128", "ethos-u55-256",
                                              "ethos-u65-256", "ethos-u65-512",  "ethos-u85-128", "ethos-u85-256",
                                              "ethos-u85-512", "ethos-u85-1024", "ethos-u85-2048"};

/// Vela's summary: a line of names, and one of values.
class VelaSummary {
 public:
  explicit VelaSummary(std::string_view text) {
    const std::vector<std::string> lines = split(text, '\n');
    const std::vector<std::string> names = split(trimmed(lines[0]), ',');
    const std::vector<std::string> values = split(lines.size() > 1 ? trimmed(lines[1]) : "", ',');
    for (size_t i = 0; i < std::min(names.size(), values.size()); ++i) fields_[names[i]] = values[i];
  }

  const std::string& text(const std::string& name) const {
    const auto found = fields_.find(name);
    if (found == fields_.end()) fail(ErrorKind::File, "Vela's summary has no '{}'; version 5.2's has", name);
    return found->second;
  }
  double number(const std::string& name) const { return std::strtod(text(name).c_str(), nullptr); }
  int64_t bytes_used(const std::string& memory) const { return std::llround(number(memory + "_memory_used") * 1024); }

 private:
  std::map<std::string, std::string> fields_;
};

/// The rest of the line after the first place where `before` stands.
std::string line_after(std::string_view log, std::string_view before) {
  const size_t found = log.find(before);
  if (found == std::string_view::npos) return "";
  const std::string_view rest = log.substr(found + before.size());
  return std::string(trimmed(rest.substr(0, rest.find('\n'))));
}

/// Vela warns with "ofm: 'NAME'", and then gives the finding and the rule on a line each.
std::string reason_for(std::string_view log, const std::string& output) {
  const std::string start = fmt::format("ofm: '{}'\nReason: ", output);
  const std::string finding = line_after(log, start);
  if (finding.empty()) return "Vela gives no reason";
  if (finding.starts_with("Unsupported opType")) return "the NPU lacks this operator";
  if (finding.find("DataType Float32") != std::string::npos) return "it works on float32 values";
  const std::string rule = line_after(log, start + finding + "\n");
  return rule.empty() || rule.starts_with("Warning") ? finding : fmt::format("{} ({})", finding, rule);
}

std::vector<VelaReport::Operator> operators_in(const TfliteModel& model) {
  std::vector<VelaReport::Operator> operators;
  for (const TfliteGraph& graph : model.graphs) {
    for (const TfliteOperator& op : graph.operators) {
      const bool named = !op.outputs.empty() && op.outputs[0] >= 0 && op.outputs[0] < std::ssize(graph.tensors);
      operators.push_back({named ? graph.tensors[op.outputs[0]].name : "", name_of(op)});
    }
  }
  return operators;
}

/// What is left in Vela's file beside its own operator runs on the CPU.
void place_operators(const TfliteModel& compiled, std::string_view log, VelaReport& report) {
  std::vector<VelaReport::Operator> left = operators_in(compiled);
  report.npu_partitions = static_cast<int>(std::erase_if(left, [](const auto& op) { return op.op == "ethos-u"; }));
  for (const bool by_name : {true, false}) {  // Vela renames a few tensors.
    for (VelaReport::Operator& op : report.operators) {
      const auto twin = std::ranges::find_if(
          left, [&](const auto& other) { return other.op == op.op && (!by_name || other.name == op.name); });
      if (!op.on_npu || twin == left.end()) continue;
      op.on_npu = false;
      op.reason = reason_for(log, twin->name);
      left.erase(twin);
    }
  }
  for (const VelaReport::Operator& added : left)
    report.operators.push_back({added.name, added.op, false, "Vela added it"});
}

}  // namespace

std::span<const std::string_view> ethos_u_targets() { return kEthosTargets; }

VelaReport run_vela(const Bytes& model, const std::string& target) {
  if (!find_program("vela")) fail(ErrorKind::File, "Arm's Vela is not in PATH; 'pip install ethos-u-vela' installs it");
  VelaReport report{.operators = operators_in(tflite::parse(model))};
  if (std::ranges::count(report.operators, "ethos-u", &VelaReport::Operator::op) > 0) {
    fail(ErrorKind::InvalidArgument, "Vela has compiled this model already: give the file that it started from");
  }
  const TemporaryFolder folder;
  write_file(folder / "model.tflite", model.span());
  const ProcessResult run =
      run_process({"vela", folder / "model.tflite", "--accelerator-config", target, "--output-dir", folder.path()});
  if (run.status != 0 || !path_exists(folder / "model_vela.tflite")) {
    const std::string complaint = line_after(run.out, "Error: ");
    fail(ErrorKind::Runtime, "Vela failed: {}", complaint.empty() ? run.failure() : complaint);
  }
  report.version = trimmed(run_process({"vela", "--version"}).out);
  report.system = line_after(run.out, "\nSystem configuration ");
  const VelaSummary summary(map_file(folder / fmt::format("model_summary_{}.csv", report.system)).text());
  report.memory_mode = summary.text("memory_mode");
  report.clock_hertz = summary.number("core_clock");
  report.sram_bytes = summary.bytes_used("sram");
  report.dram_bytes = summary.bytes_used("dram");
  report.flash_bytes = summary.bytes_used("on_chip_flash") + summary.bytes_used("off_chip_flash");
  report.estimated_seconds = summary.number("inference_time");
  const Bytes compiled = map_file(folder / "model_vela.tflite");
  report.compiled_bytes = static_cast<int64_t>(compiled.size());
  place_operators(tflite::parse(compiled), run.out, report);
  return report;
}

}  // namespace edgewise
