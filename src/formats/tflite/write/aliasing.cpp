#include "formats/tflite/write/aliasing.h"

#include <map>
#include <set>
#include <utility>

#include "formats/tflite/write/rows.h"

namespace edgewise::tflite {
namespace {

bool is_one_of(const Node& node, std::initializer_list<std::string_view> names) {
  const int32_t code = node.op.as<Builtin>()->op.code;
  return std::ranges::any_of(names, [&](std::string_view name) { return builtin_code(name) == code; });
}

/// Follows LiteRT's sharing of memory through a graph. The order of readers does not count, as delegates change it.
class AliasSeparator {
 public:
  AliasSeparator(Graph& graph, ConstantFolder& folder) : graph_(graph), builder_(graph, folder) {
    for (const Node& node : graph.nodes) {
      for (const TensorId id : node.inputs) ++readers_[id];
    }
  }

  void separate() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      builder_.set_origins(node.origins);
      if (!node.outputs.empty() && !is_port(node.output())) follow(node);
      graph_.nodes.push_back(std::move(node));
    }
  }

 private:
  bool is_port(TensorId id) const {
    return std::ranges::count(graph_.inputs, id) + std::ranges::count(graph_.outputs, id) > 0;
  }
  bool can_lend(TensorId id) const { return !graph_.is_constant(id) && !is_port(id); }

  void follow(Node& node) {
    if (is_one_of(node, {"RESHAPE", "BITCAST"})) {
      const TensorId x = node.input(0);
      if (!can_lend(x)) return;
      if (exposed_.contains(x) || (borrowers_.contains(x) && readers_[x] > 1)) exposed_.insert(node.output());
      borrowers_.insert(node.output());
    } else if (is_one_of(node, {"ADD", "SUB", "MUL", "DIV", "SOFTMAX"})) {
      for (TensorId& id : node.inputs) {
        const bool fits = graph_.type(id).byte_size() == graph_.type(node.output()).byte_size();
        if (!fits || !can_lend(id) || readers_[id] > 1) continue;
        if (exposed_.contains(id)) id = copy_of(id);
        borrowers_.insert(node.output());
      }
    }
  }

  /// The operands of those operators have few enough axes for a SLICE.
  TensorId copy_of(TensorId x) {
    const TensorType type = builder_.type(x);
    const TensorType* const operand = &type;
    const auto vector = [&](const Shape& values) {
      return builder_.add_integers({DataType::Int32, {type.rank()}}, values);
    };
    return builder_.add(make_builtin("SLICE", {&operand, 1}, {type}, {}),
                        {x, vector(Shape(type.rank())), vector(type.shape)});
  }

  Graph& graph_;
  GraphBuilder builder_;
  std::map<TensorId, int> readers_;
  std::set<TensorId> borrowers_;  ///< They may lie in an earlier tensor's memory.
  std::set<TensorId> exposed_;    ///< Views of a borrower that has other readers.
};

}  // namespace

void separate_aliases(Graph& graph, ConstantFolder& folder) { AliasSeparator(graph, folder).separate(); }

}  // namespace edgewise::tflite
