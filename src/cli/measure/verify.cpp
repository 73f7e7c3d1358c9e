#include <algorithm>
#include <map>
#include <ostream>

#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/common/json.h"
#include "cli/common/model_setup.h"
#include "cli/common/output_files.h"
#include "cli/common/profile_json.h"
#include "cli/common/sample_inputs.h"
#include "cli/common/text.h"
#include "cli/run/run_text.h"
#include "diagnose/verification.h"
#include "graph/types.h"
#include "runtime/settings.h"

namespace edgewise::cli {
namespace {

constexpr double kFloatTolerance = 1e-4;
constexpr double kHalfTolerance = 2e-2;

std::vector<std::string> save_evidence(const std::string& folder, const Divergence& divergence, OverwriteGuard& guard) {
  std::vector<TensorInfo> names;
  std::vector<const Tensor*> values;
  const auto add = [&](std::string name, const Tensor& tensor) {
    names.push_back({std::move(name)});
    values.push_back(&tensor);
  };
  for (const Tensor& input : divergence.inputs) add(fmt::format("input_{}", names.size()), input);
  add("expected", divergence.expected);
  add("actual", divergence.actual);
  return OutputFolder(folder, names, guard).save(values);
}

/// Elsewhere the CPU stands in for a backend that the machine lacks. Here it would pass the check in its place.
void require_backends_present(const SessionOptions& options) {
  const std::vector<std::string> names = split(canonical_backend_list(join(options.backends, ","), options), ',');
  for (const auto& backend : all_backends(options)) {
    if (std::ranges::count(names, backend->name()) == 0) continue;
    if (const auto reason = backend->absence())
      fail(ErrorKind::Unsupported, "{} cannot run here, so it cannot be checked: {}", backend->name(), *reason);
  }
}

std::string divergence_text(const Divergence& divergence) {
  const auto& [step, nodes, found, allowed, diverged] = divergence.check;
  const Tensor& expected = divergence.expected;
  const Tensor& actual = divergence.actual;
  Table table;
  table.add({nodes > 1 ? "fused nodes" : "node", join(step.names, " + ")});
  table.add({"operator", fmt::format("{} ({})", join(step.model_ops, " + "), step.op)});
  table.add({"backend", step.backend + ", " + step.kernel});
  table.add({"output", to_string(expected.type())});
  if (actual.shape() != expected.shape() || actual.element() != expected.element()) {
    table.add({"but it gave", to_string(actual.type())});
  } else if (expected.element() != DataType::Complex64) {
    table.add({"wrong values", fmt::format("{} of {} are more than {:.3g} from CpuRef's",
                                           count_beyond(actual, expected, allowed), expected.size(), allowed)});
    table.add(
        {"the worst", fmt::format("{:.7g} where CpuRef has {:.7g}, at index {}", number_at(actual, found.largest_at),
                                  number_at(expected, found.largest_at), found.largest_at)});
  }
  return table.section("First divergence");
}

std::string checks_text(const Verification& result) {
  struct Row {
    int checks = 0;
    int diverged = 0;
    double relative = 0;
    double steps = 0;
  };
  std::map<std::pair<std::string, std::string>, Row> rows;
  for (const Check& check : result.checks) {
    Row& row = rows[{check.step.backend, check.step.op}];
    ++row.checks;
    row.diverged += check.diverged ? 1 : 0;
    if (!check.step.outputs.empty() && is_float(check.step.outputs[0].element)) {
      row.relative = std::max(row.relative, check.difference.relative());
    } else {
      row.steps = std::max(row.steps, check.difference.largest);
    }
  }
  Table table("rr");
  if (!rows.empty()) table.add({"checked", "diverged", "largest error", "backend", "operator"});
  for (const auto& [key, row] : rows) {
    const std::string error = row.steps > 0 ? fmt::format("{} step{}", row.steps, row.steps == 1 ? "" : "s")
                                            : fmt::format("{:.2g}", row.relative);
    table.add({std::to_string(row.checks), std::to_string(row.diverged), error, key.first, key.second});
  }
  return table.section("Each node and each fused step, on CpuRef's inputs");
}

std::string verdict_text(const Verification& result) {
  const auto diverged = std::ranges::count_if(result.checks, &Check::diverged);
  if (diverged > 0) return fmt::format("\n{} of {} checks diverged.\n", diverged, result.checks.size());
  if (result.checks.empty()) return "\nNothing was checked: every node runs on CpuRef.\n";
  return fmt::format("\nAll {} checks agree with CpuRef. {} node(s) run on CpuRef itself.\n", result.checks.size(),
                     result.nodes_on_reference);
}

Json check_json(const Check& check) {
  return {{"nodes", check.step.names},   {"model_ops", check.step.model_ops},
          {"op", check.step.op},         {"backend", check.step.backend},
          {"kernel", check.step.kernel}, {"difference", check.difference.largest},
          {"allowed", check.allowed},    {"diverged", check.diverged}};
}

}  // namespace

int verify_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  ModelOptions model;
  InputOptions input_options;
  std::optional<double> tolerance;
  std::string folder = "edgewise-divergence";
  bool json = false;
  Parser parser("verify", "Runs each node on CpuRef's inputs, and names the first whose output is not CpuRef's.",
                "  edgewise verify mobilenet.tflite --backends GpuAcc\n"
                "  edgewise verify yolo.onnx dogs.jpg --backends CpuAcc --exact --output-dir evidence");
  parser.number("--tolerance", "For floats, as a share of a tensor's largest value (default 1e-4; 0.02 with --fp16)",
                tolerance, 0.0, 1e6);
  parser.text("--output-dir", "DIR", "Where a diverging node's tensors go (default " + folder + ")", folder);
  add_common_flags(parser, model, json);
  add_input_flags(parser, input_options);
  if (!parser.parse(arguments, out)) return kSuccess;

  require_backends_present(model.session);
  const std::unique_ptr<Runner> runner = open_runner(LoadedModel::load(model.path), model);
  const std::vector<FedInput> fed = fill_sample_inputs(*runner, model, input_options, err);
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < fed.size(); ++i) inputs.push_back(runner->input(i));
  Verification result;
  try {
    result = verify(runner->shared_model(), model.session, inputs,
                    tolerance.value_or(model.session.fp16 ? kHalfTolerance : kFloatTolerance));
  } catch (const Error& error) {
    fail_with_shape_advice(error, *runner, model);
  }
  const std::optional<Divergence>& first = result.first_divergence;
  std::vector<std::string> files;
  try {  // Only a divergence tells which files there are. If they are refused, it is still to be reported.
    OverwriteGuard guard = guard_of_inputs(model.path, input_options);
    guard.reads(model.path, runner->model());
    if (first) files = save_evidence(folder, *first, guard);
  } catch (const Error& error) {
    err << "edgewise: " << printable(error.what()) << '\n';
  }
  if (json) {
    Json document = conditions_json(*runner);
    document.update({{"inputs", array_of(fed, input_json)},
                     {"passed", !first},
                     {"first_divergence", first ? check_json(first->check) : Json()},
                     {"files", files},
                     {"nodes_on_reference", result.nodes_on_reference},
                     {"checks", array_of(result.checks, check_json)}});
    out << json_document(document);
  } else {
    Table saved;
    for (const std::string& file : files) saved.add({file});
    out << to_text(fed) << checks_text(result) << (first ? divergence_text(*first) : "") << saved.section("Wrote")
        << verdict_text(result);
  }
  return first ? kFailure : kSuccess;
}

}  // namespace edgewise::cli
