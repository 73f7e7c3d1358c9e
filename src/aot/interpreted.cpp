#include "aot/interpreted.h"

#include "aot/refusals.h"
#include "formats/tflite/operators.h"
#include "micro/interpreter/host.h"
#include "micro/kernels/common.h"

namespace edgewise::aot {
namespace {

#define EW_OPERATOR_ADDRESS(name) &(name),
#define EW_OPERATOR_NAME(name) #name,
constexpr const ew_operator* kAllOperators[] = {EW_OPERATORS(EW_OPERATOR_ADDRESS)};
constexpr const char* kOperatorNames[] = {EW_OPERATORS(EW_OPERATOR_NAME)};

struct Verdict {
  int32_t op;
  int32_t type;
  ew_status status;
  const char* reason;
};

std::vector<Verdict> verdicts_on(const ew_model& model) {
  std::vector<Verdict> verdicts;
  const auto visit = [](void* context, int32_t, int32_t op, int32_t type, ew_status status, const char* reason) {
    static_cast<std::vector<Verdict>*>(context)->push_back({op, type, status, reason});
  };
  const ew_survey survey{visit, &verdicts};
  ew_survey_model(&model, &survey);
  return verdicts;
}

}  // namespace

InterpreterNeeds interpreter_needs(const LoadedModel& model) {
  const ew_model file{model.file().data(), model.file().size(), kAllOperators, std::size(kAllOperators)};
  // The source's nodes are not quite the file's: it adds some that read state.
  const tflite::TfliteGraph graph = tflite::parse(model.file()).graphs.front();
  std::vector<SourceNode> nodes(graph.operators.size());
  Refusals refusals("the interpreter");
  InterpreterNeeds needs;
  for (size_t i = 0; const Verdict& verdict : verdicts_on(file)) {
    const tflite::TfliteOperator& op = graph.operators[i];
    SourceNode& node = nodes[i++];
    node.op = tflite::name_of(op);
    if (!op.outputs.empty() && op.outputs[0] != kNoTensor) node.name = graph.tensors[op.outputs[0]].name;
    needs.nodes.push_back({node.op, node.name});
    if (verdict.status != EW_OK) {
      const bool is_uint8 = verdict.type == EW_UINT8;
      refusals.add(node, verdict.status != EW_MISSING_OPERATOR ? verdict.reason : is_uint8 ? "uint8 values" : "");
      continue;
    }
    const std::string name = kOperatorNames[verdict.op];
    if (std::ranges::count(needs.operators, name) == 0) needs.operators.push_back(name);
    needs.computes_floats = needs.computes_floats || name.ends_with("_float32");
  }
  refusals.require_none();
  ew_interpreter interpreter;
  ew_error error;
  require_supported(ew_interpreter_init(&interpreter, &file, nullptr, 0, &error) == EW_ARENA_TOO_SMALL,
                    "the interpreter refuses it: {}", std::string_view(error.message));
  needs.arena_bytes = error.arena_bytes;
  return needs;
}

}  // namespace edgewise::aot
