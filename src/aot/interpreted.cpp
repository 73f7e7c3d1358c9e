#include "aot/interpreted.h"

#include <utility>

#include "aot/refusals.h"
#include "aot/sources.h"
#include "base/text.h"
#include "formats/tflite/operators.h"
#include "micro/interpreter/host.h"
#include "micro/kernels/common.h"

namespace edgewise::aot {
namespace {

constexpr int32_t kQuantizeCode = 114;

#define EW_OPERATOR_ADDRESS(name) &(name),
#define EW_OPERATOR_NAME(name) #name,
constexpr const ew_operator* kAllOperators[] = {EW_OPERATORS(EW_OPERATOR_ADDRESS)};
constexpr const char* kOperatorNames[] = {EW_OPERATORS(EW_OPERATOR_NAME)};

/// The file that defines an operator. The lists are named after their files, and each starts where the last ended.
std::string source_of(int32_t op) {
#define EW_GROUP(name) {#name, std::initializer_list<const char*>{EW_##name##_OPERATORS(EW_OPERATOR_NAME)}.size()},
  const std::pair<std::string_view, size_t> groups[] = {EW_OPERATOR_GROUPS(EW_GROUP)};
  const auto* group = groups;
  for (size_t end = group->second; std::cmp_less_equal(end, op); end += group->second) ++group;
  return fmt::format("micro/interpreter/op_{}.c", lower_case(group->first));
}

void add_once(std::vector<std::string>& list, const std::string& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

}  // namespace

InterpreterNeeds interpreter_needs(const LoadedModel& model) {
  const ew_model file{model.file().data(), model.file().size(), kAllOperators, std::size(kAllOperators)};
  // The source's nodes are not quite the file's: it adds some that read state.
  const std::vector<tflite::TfliteGraph> graphs = tflite::parse(model.file()).graphs;
  std::vector<std::vector<SourceNode>> nodes;
  // Room for the planner's record of every tensor, beside the steps.
  size_t workspace_words = 1 << 16;
  for (const tflite::TfliteGraph& graph : graphs) {
    workspace_words += 16 * graph.tensors.size() + 64 * graph.operators.size();
    nodes.emplace_back();
    for (const tflite::TfliteOperator& op : graph.operators) {
      const bool named = !op.outputs.empty() && op.outputs[0] != kNoTensor;
      nodes.back().push_back({.name = named ? graph.tensors[op.outputs[0]].name : "", .op = tflite::name_of(op)});
    }
  }
  std::vector<uint64_t> workspace(workspace_words);
  std::vector<ew_verdict> verdicts;
  const auto visit = [](void* context, const ew_verdict* verdict) {
    static_cast<std::vector<ew_verdict>*>(context)->push_back(*verdict);
  };
  const ew_survey survey{visit, &verdicts};
  ew_survey_model(&file, &survey, workspace.data(), 8 * workspace.size());

  Refusals refusals("the interpreter");
  InterpreterNeeds needs;
  for (const SourceNode& node : nodes.front()) needs.nodes.push_back({node.op, node.name});
  for (const MicroSource& source : micro_sources()) {
    if (source.path.starts_with("micro/interpreter/") && source.path.ends_with(".c") &&
        !source.path.starts_with("micro/interpreter/op_")) {
      needs.sources.emplace_back(source.path);
    }
  }
  for (const ew_verdict& verdict : verdicts) {
    if (verdict.status != EW_OK) {
      const char* missing = verdict.type == EW_UINT8 ? "uint8 values" : "";
      refusals.add(nodes[verdict.graph][verdict.node],
                   verdict.status != EW_MISSING_OPERATOR ? verdict.reason : missing);
      continue;
    }
    add_once(needs.operators, kOperatorNames[verdict.op]);
    add_once(needs.sources, source_of(verdict.op));
    const int32_t code = kAllOperators[verdict.op]->code;
    needs.computes_floats = needs.computes_floats || (verdict.type == EW_FLOAT32 && code != kQuantizeCode);
  }
  refusals.require_none();
  ew_error error;
  require_supported(ew_measure_model(&file, workspace.data(), 8 * workspace.size(), &error) == EW_OK,
                    "the interpreter refuses it: {}", std::string_view(error.message));
  needs.arena_bytes = error.arena_bytes;
  return needs;
}

}  // namespace edgewise::aot
