#include <algorithm>
#include <map>
#include <ostream>

#include "base/os/write_file.h"
#include "base/stopwatch.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/common/json.h"
#include "cli/common/model_setup.h"
#include "cli/common/profile_json.h"
#include "cli/common/sample_inputs.h"
#include "cli/common/text.h"
#include "cli/measure/bench.h"
#include "diagnose/explanation.h"
#include "measure/latency.h"
#include "runtime/settings.h"
#include "runtime/stage.h"
#include "runtime/whole_node_fallback.h"

namespace edgewise::cli {
namespace {

constexpr RunLength kTurn = {.runs = 1, .seconds = 0.05};
constexpr int kTurns = 5;
/// Closer than this, the two are called even.
constexpr double kClearDifference = 1.03;

struct Findings {
  Json conditions;
  Explanation explanation;
  double init_ms = 0;
  double first_run_ms = 0;
  double latency_ms = 0;
  std::optional<double> cpu_latency_ms;  ///< Unless the model ran on the CPU alone anyway, or cannot.
  bool has_vendor_operator = false;
  std::vector<std::string> advice;

  double transfer_ms() const {
    double total = 0;
    for (const Explanation::Partition& partition : explanation.partitions) total += partition.transfer_milliseconds;
    return total;
  }
};

/// The two take turns. Each is given its best turn's median, which a busy spell does not reach.
void time_against_cpu(Runner& runner, const ModelOptions& model, Findings& findings) {
  const bool on_cpu = std::ranges::all_of(findings.explanation.nodes, [](const Explanation::ModelNode& node) {
    return node.backend == "CpuAcc" || (!node.refusals.empty() && node.refusals.back().starts_with("CpuAcc:"));
  });
  const std::unique_ptr<Runner> cpu =
      on_cpu || findings.has_vendor_operator ? nullptr : twin_on("CpuAcc", runner, model);
  const auto take_turn = [](Runner& contender, std::optional<double>& best) {
    const double median = measure_latency([&] { contender.run(); }, kTurn).milliseconds.median;
    best = std::min(best.value_or(median), median);
  };
  std::optional<double> latency;
  for (int turn = 0; turn < kTurns; ++turn) {
    take_turn(runner, latency);
    if (cpu) take_turn(*cpu, findings.cpu_latency_ms);
  }
  findings.latency_ms = *latency;
}

bool is_mostly_float(const PlanReport& report) {
  int64_t balance = 0;
  for (const Stage* stage : report.stages) {
    for (const Node& node : stage->graph().nodes) {
      if (node.multiply_adds == 0) continue;
      balance += is_float(stage->graph().type(node.output()).element) ? node.multiply_adds : -node.multiply_adds;
    }
  }
  return balance > 0;
}

void add_npu_advice(const PlanReport& report, Findings& findings) {
  constexpr double kClearCompilation = 3;
  if (std::ranges::count(findings.explanation.partitions, "Npu", &Explanation::Partition::backend) > 0 &&
      findings.first_run_ms > kClearCompilation * findings.latency_ms) {
    findings.advice.push_back(
        fmt::format("{} of the first run is the delegate compiling or warming up; time the later runs",
                    duration(findings.first_run_ms - findings.latency_ms)));
  }
  if (is_mostly_float(report)) {
    findings.advice.emplace_back(
        "the model computes in float, and NPUs are built for 8-bit integers: see 'edgewise quantize'");
  }
}

Findings investigate(const ModelOptions& model, const InputOptions& inputs, std::ostream& err) {
  const Stopwatch opening;
  const std::unique_ptr<Runner> runner = open_runner(LoadedModel::load(model.path), model);
  Findings findings{.init_ms = 1e3 * opening.seconds()};
  findings.conditions = conditions_json(*runner);
  fill_sample_inputs(*runner, model, inputs, err);
  try {
    findings.init_ms += measure_latency([&] { runner->prepare(); }, {}).milliseconds.mean;
    findings.first_run_ms = measure_latency([&] { runner->run(); }, {}).milliseconds.mean;
  } catch (const Error& error) {
    fail_with_shape_advice(error, *runner, model);
  }
  runner->set_profiling(true);
  const int64_t runs = measure_latency([&] { runner->run(); }, {.runs = 3, .seconds = 0.2}).milliseconds.count;
  const PlanReport report = runner->report();
  findings.explanation = explain(report, runs);
  findings.has_vendor_operator = has_vendor_operator(report);
  runner->set_profiling(false);
  time_against_cpu(*runner, model, findings);
  if (runner->settings().claiming_backend() != nullptr) add_npu_advice(runner->report(), findings);

  if (const std::string advice = shape_advice(*runner, model);
      !advice.empty() && inputs.by_position.empty() && inputs.named.empty()) {
    findings.advice.push_back(advice);
  }
  if (findings.cpu_latency_ms && findings.latency_ms > kClearDifference * *findings.cpu_latency_ms &&
      !runner->settings().measured && !runner->settings().accelerators().empty()) {
    findings.advice.emplace_back("--backends auto keeps only the partitions that make the model faster");
  }
  return findings;
}

std::string verdict(const Findings& findings) {
  if (findings.has_vendor_operator)
    return fmt::format("{}; the model was compiled for the NPU, so the CPU cannot run it",
                       duration(findings.latency_ms));
  if (!findings.cpu_latency_ms) return fmt::format("{}, all on the CPU", duration(findings.latency_ms));
  const double gain = *findings.cpu_latency_ms / findings.latency_ms;
  const std::string outcome = gain > kClearDifference       ? fmt::format("{:.2f}x as fast as", gain)
                              : 1 / gain > kClearDifference ? fmt::format("{:.2f}x slower than", 1 / gain)
                                                            : "as fast as";
  return fmt::format("{}, {} the CPU alone ({}); transfers take {}", duration(findings.latency_ms), outcome,
                     duration(*findings.cpu_latency_ms), duration(findings.transfer_ms()));
}

/// Long names differ at their ends.
std::string end_of(const std::string& name) {
  constexpr size_t kLongest = 32;
  return name.size() > kLongest ? "..." + name.substr(name.size() - kLongest) : name;
}

/// A line for each reason: "13 x Conv, 2 x Add: GpuAcc: ...".
Table refusal_table(const Explanation& explanation) {
  std::vector<std::string> reasons;
  std::map<std::string, std::vector<std::string>> counts;
  for (const auto& [op, reason, count] : explanation.refusals) {
    if (!counts.contains(reason)) reasons.push_back(reason);
    counts[reason].push_back(fmt::format("{} x {}", count, op));
  }
  Table table;
  for (const std::string& reason : reasons) table.add({join(counts[reason], ", ") + ": " + reason});
  return table;
}

std::string inquest_text(const Findings& findings) {
  const Explanation& explanation = findings.explanation;
  Table partitions("rlrrrrr");
  partitions.add({"", "backend", "nodes", "multiply-adds", "ms", "transfer ms", "transferred", "from, to"});
  for (size_t i = 0; i < explanation.partitions.size(); ++i) {
    const Explanation::Partition& part = explanation.partitions[i];
    std::string span = part.nodes.empty() ? "" : end_of(explanation.nodes[part.nodes.front()].name);
    if (part.nodes.size() > 1) span += ", " + end_of(explanation.nodes[part.nodes.back()].name);
    const bool moves = part.transfer_bytes > 0;
    partitions.add({std::to_string(i + 1), part.backend, std::to_string(part.nodes.size()),
                    with_commas(part.multiply_adds), fmt::format("{:.3f}", part.milliseconds),
                    moves ? fmt::format("{:.3f}", part.transfer_milliseconds) : "",
                    moves ? byte_count(part.transfer_bytes) : "", span});
  }
  Table outcome;
  outcome.add({"start-up",
               fmt::format("{}, then a first run of {}", duration(findings.init_ms), duration(findings.first_run_ms))});
  outcome.add({"each run", verdict(findings)});
  for (const std::string& advice : findings.advice) outcome.add({"advice", advice});
  return printable(bench_title(findings.conditions)) + "\n" + partitions.section("Partitions") +
         refusal_table(explanation).section("Refusals") + outcome.section("Verdict");
}

Json inquest_json(const Findings& findings) {
  const auto partition_json = [](const Explanation::Partition& part) {
    return Json{{"backend", part.backend},
                {"nodes", part.nodes.size()},
                {"ms", part.milliseconds},
                {"transfer_ms", part.transfer_milliseconds},
                {"transfer_bytes", part.transfer_bytes},
                {"multiply_adds", part.multiply_adds}};
  };
  const auto node_json = [](const Explanation::ModelNode& node) {
    return Json{{"name", node.name},
                {"op", node.op},
                {"backend", node.backend},
                {"refusals", node.refusals},
                {"partition", node.partition}};
  };
  const auto refusal_json = [](const Explanation::Refusal& refusal) {
    return Json{{"count", refusal.count}, {"op", refusal.op}, {"reason", refusal.reason}};
  };
  Json json = findings.conditions;
  json.update({{"init_ms", findings.init_ms},
               {"first_run_ms", findings.first_run_ms},
               {"run_ms", findings.latency_ms},
               {"cpu_run_ms",
                findings.has_vendor_operator ? Json() : Json(findings.cpu_latency_ms.value_or(findings.latency_ms))},
               {"verdict", verdict(findings)},
               {"advice", findings.advice},
               {"partitions", array_of(findings.explanation.partitions, partition_json)},
               {"refusals", array_of(findings.explanation.refusals, refusal_json)},
               {"nodes", array_of(findings.explanation.nodes, node_json)}});
  return json;
}

}  // namespace

int explain_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  ModelOptions model;
  InputOptions inputs;
  std::string dot;
  bool json = false;
  Parser parser("explain", "Shows which backend runs what, at what cost and why, and whether the CPU alone is faster.",
                "  edgewise explain yolo.onnx --backends GpuAcc,CpuAcc --shape input_1=1,3,416,416\n"
                "  edgewise explain mobilenet.tflite --backends auto --dot placement.dot");
  parser.text("--dot", "FILE", "Draw the partitions for Graphviz", dot);
  add_common_flags(parser, model, json);
  add_input_flags(parser, inputs);
  if (!parser.parse(arguments, out)) return kSuccess;
  guard_of_inputs(model.path, inputs).writes(dot, Written::DotGraph);
  const Findings findings = investigate(model, inputs, err);
  if (!dot.empty()) write_text_file(dot, to_dot(findings.explanation));
  out << (json ? json_document(inquest_json(findings)) : inquest_text(findings));
  return kSuccess;
}

}  // namespace edgewise::cli
