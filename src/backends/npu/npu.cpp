#include "backends/npu/npu.h"

#include <algorithm>
#include <cstdlib>

#include "backends/npu/host.h"
#include "backends/npu/offering.h"
#include "base/log.h"
#include "base/os/conventions.h"
#include "base/os/process.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "formats/tflite/operators.h"
#include "graph/subgraph.h"

namespace edgewise {
namespace {

using npu::as_offered;
using npu::OfferedNode;

bool is_vendor_operator(const Node& node) { return node.op.as<WholeNode>()->lowered == nullptr; }

/// NXP's VX and Ethos-U; Coral; Mesa; Qualcomm. A bare name is the dynamic linker's to find.
std::vector<std::string> usual_libraries() {
  if (!kConventions.is_linux) return {};
  std::vector<std::string> paths = {"libvx_delegate.so", "libethosu_delegate.so",        "libedgetpu.so.1",
                                    "libteflon.so",      "/usr/lib/teflon/libteflon.so", "libQnnTFLiteDelegate.so"};
  if (npu::abi::kWord == 4) std::erase(paths, "libedgetpu.so.1");  // Most 32-bit builds fail `try_corals_layout`.
  return paths;
}

/// Nothing that the library exports tells which TFLite it was built for. So it is shown one of its own operators, and
/// the host throws if the claim arrives in a layout that it cannot read.
void try_corals_layout(const npu::Library& library) {
  const tflite::TfliteGraph graph{
      .tensors = std::vector<tflite::TfliteTensor>(2),
      .operators = {{.code = tflite::kCustom, .custom_code = "edgetpu-custom-op", .inputs = {0}, .outputs = {1}}},
      .inputs = {0},
      .outputs = {1}};
  npu::Host(library, graph, {}, {0}).ask();
}

std::string variable(const char* name) { return environment_variable(name).value_or(""); }

std::vector<std::pair<std::string, std::string>> options_from_environment() {
  std::vector<std::pair<std::string, std::string>> options;
  for (const std::string& item : split(variable("EDGEWISE_NPU_OPTIONS"), ';')) {
    if (trimmed(item).empty()) continue;
    const size_t equals = item.find('=');
    if (equals == std::string::npos)
      fail(ErrorKind::InvalidArgument, "EDGEWISE_NPU_OPTIONS takes KEY=VALUE;..., not '{}'", item);
    options.emplace_back(trimmed(item.substr(0, equals)), item.substr(equals + 1));
  }
  return options;
}

std::optional<std::string> unclaimed(const Graph& graph, const Node& node, const std::set<int>& claimed) {
  const OfferedNode& notes = *as_offered(node);
  const auto missing = std::ranges::find_if(notes.operators, [&](int index) { return !claimed.contains(index); });
  if (missing == notes.operators.end()) return std::nullopt;
  const tflite::TfliteOperator& op = notes.offer->graph.operators[*missing];
  // A delegate gives no reasons, but these are what it mostly goes by.
  return fmt::format("the delegate does not claim {} version {} on {}", tflite::name_of(op), op.version,
                     graph.type(node.inputs.front()).element);
}

/// Some nodes as a graph for the delegate, and the tensors that cross to it and back.
struct Crossing {
  Crossing(const Graph& whole, std::span<const NodeId> nodes)
      : graph(as_offered(whole.nodes[nodes.front()])->offer->graph) {
    std::map<TensorId, TensorId> written;
    for (const NodeId id : nodes) {
      const Node& node = whole.nodes[id];
      const OfferedNode& notes = *as_offered(node);
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        const auto writer = written.find(node.inputs[i]);
        if (writer == written.end()) {
          inputs[notes.inputs[i]] = node.inputs[i];
          continue;
        }
        // They differ where a node between the two was found needless.
        for (const int index : notes.operators)
          std::ranges::replace(graph.operators[index].inputs, notes.inputs[i], writer->second);
      }
      for (size_t i = 0; i < node.outputs.size(); ++i) written[node.outputs[i]] = notes.outputs[i];
      plan.insert(plan.end(), notes.operators.begin(), notes.operators.end());
    }
    graph.outputs.clear();
    for (const TensorId id : extract(whole, nodes).outputs) outputs[graph.outputs.emplace_back(written[id])] = id;
  }

  tflite::TfliteGraph graph;
  std::vector<int> plan;
  std::map<TensorId, TensorId> inputs;  ///< Ours for each of the delegate's, as are the next.
  std::map<TensorId, TensorId> outputs;
};

Step copy_step(std::shared_ptr<npu::Host> host, const std::map<TensorId, TensorId>& tensors, NodeId node,
               bool inwards) {
  Step step{.nodes = {node}, .kernel = inwards ? "to the delegate" : "from the delegate", .transfer = true};
  std::vector<TensorId> theirs;
  for (const auto& [their, our] : tensors) {
    theirs.push_back(their);
    (inwards ? step.inputs : step.outputs).push_back(our);
  }
  step.run = [host = std::move(host), theirs](const Operands& operands) {
    for (size_t i = 0; i < operands.inputs.size(); ++i) {
      const Tensor& input = operands.input(i);
      std::copy_n(input.data(), input.byte_size(), host->memory(theirs[i], input.byte_size()));
    }
    for (size_t i = 0; i < operands.outputs.size(); ++i) {
      Tensor& output = operands.output(i);
      std::copy_n(host->memory(theirs[i], output.byte_size()), output.byte_size(), output.data());
    }
  };
  return step;
}

void warn_of_fallback(const Error& error) {
  warn(fmt::format("Npu leaves nodes to the next backend: {}", error.what()));
}

}  // namespace

Npu::Npu(npu::Library library) : library_(std::move(library)) {
  if (library_.path.empty()) library_.path = variable("EDGEWISE_NPU_DELEGATE");
  is_named_ = !library_.path.empty();
}

void Npu::find_library() const {
  std::vector<std::string> failures;
  for (const std::string& path : is_named_ ? std::vector{library_.path} : usual_libraries()) {
    npu::Library candidate{path, library_.options};
    if (!is_named_ && path.starts_with("libQnn") && candidate.options.empty())
      candidate.options = {{"backend_type", "htp"}};
    try {
      auto delegate = std::make_unique<npu::VendorDelegate>(candidate);
      if (delegate->is_coral()) try_corals_layout(candidate);
      first_ = std::move(delegate);
      library_ = std::move(candidate);
      return;
    } catch (const Error& error) {
      // A usual library that is not there is no news. One that lacks another is.
      const bool is_missing = error.kind() == ErrorKind::File && std::string_view(error.what()).starts_with(path);
      if (is_named_ || !is_missing) failures.emplace_back(error.what());
    }
  }
  absence_ = failures.empty() ? "no vendor's delegate was found; give its path in EDGEWISE_NPU_DELEGATE"
                              : join(failures, "; ");
}

std::optional<std::string> Npu::absence() const {
  if (first_ || absence_) return absence_;
  if (library_.options.empty()) library_.options = options_from_environment();
  find_library();
  return absence_;
}

std::vector<std::string> Npu::devices() const {
  if (absence()) return {};
  std::string line = "the delegate " + library_.path;
  for (const auto& [key, value] : library_.options) line += fmt::format(", {}={}", key, value);
  return {line};
}

std::unique_ptr<NodeClaimer> Npu::claimer(const NodeClaimer::Source& source) const {
  return std::make_unique<npu::Offering>(source, std::bind_front(&Npu::ask, this));
}

void Npu::ask(Graph& graph, bool is_recurring) const {
  std::vector<Node*> offered;
  std::vector<int> plan;
  bool has_work = false;
  for (Node& node : graph.nodes) {
    const OfferedNode* notes = as_offered(node);
    if (notes == nullptr || notes->refusal) continue;
    offered.push_back(&node);
    plan.insert(plan.end(), notes->operators.begin(), notes->operators.end());
    has_work = has_work || node.multiply_adds > 0 || is_vendor_operator(node);
  }
  if (offered.empty()) return;

  std::optional<std::string> failure;
  std::set<int> claimed;
  if (is_recurring && !has_work) {
    failure = "it follows a shape that depends on values, and is too little work to compile again for each";
  } else {
    const npu::Offer& offer = *as_offered(*offered.front())->offer;
    try {
      claimed = npu::Host(library_, offer.graph, offer.metadata, plan).ask();
    } catch (const Error& error) {
      warn_of_fallback(error);
      failure = error.what();
    }
  }
  for (Node* node : offered) {
    WholeNode answered = *node->op.as<WholeNode>();
    std::any_cast<OfferedNode&>(answered.notes).refusal = failure ? failure : unclaimed(graph, *node, claimed);
    node->op = std::move(answered);
  }
}

std::optional<std::string> Npu::refusal(const CompileContext& context, const Node& node) const {
  const OfferedNode* notes = as_offered(node);
  if (notes == nullptr) return "a delegate is not shown state, control flow, or shapes that depend on values";
  const auto is_integers = [&](TensorId id) { return is_quantized(context.graph.type(id)); };
  if (!notes->refusal && context.exact && !is_vendor_operator(node) && std::ranges::any_of(node.outputs, is_integers)) {
    return "exact mode needs CpuRef's bits, which a delegate does not promise";
  }
  return notes->refusal;
}

std::vector<Step> Npu::compile(const CompileContext& context, std::span<const NodeId> nodes) const {
  const Crossing crossing(context.graph, nodes);
  const npu::Offer& offer = *as_offered(context.graph.nodes[nodes.front()])->offer;
  std::shared_ptr<npu::Host> host;
  try {
    host = std::make_shared<npu::Host>(library_, crossing.graph, offer.metadata, crossing.plan);
    host->start(context.threads.size(), context.fp16);
  } catch (const Error& error) {
    warn_of_fallback(error);
    fail(ErrorKind::Unsupported, "{}", error.what());
  }
  return {
      copy_step(host, crossing.inputs, nodes.front(), true),
      {.nodes = {nodes.begin(), nodes.end()}, .kernel = "delegate", .run = [host](const Operands&) { host->invoke(); }},
      copy_step(host, crossing.outputs, nodes.back(), false)};
}

}  // namespace edgewise
