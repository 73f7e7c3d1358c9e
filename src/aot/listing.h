// A bundle's program as it is being written: its layers' C statements, and the buffers and constants that they use.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "aot/memory.h"
#include "aot/target.h"
#include "graph/graph.h"

namespace edgewise::aot {

struct LayerSource {
  std::string op;
  std::vector<std::string> names;  ///< Of the model's nodes that it stands for.
  std::string definitions;         ///< At file scope.
  std::vector<std::string> statements;
};

/// A member of the struct of weights.
struct ConstantArray {
  std::string name;
  DataType type;
  std::string bytes;  ///< Padded to a multiple of 4.
};

/// Buffers and constants are handed out as C expressions. A buffer's is a void pointer.
class Listing {
 public:
  /// The lead of an input that the output must not overlap.
  static constexpr int64_t kApart = INT64_MAX;

  Listing(const Graph& graph, const Target& target);

  const Graph& graph() const { return graph_; }
  const TensorType& type(TensorId id) const { return graph_.type(id); }
  const Target& target() const { return target_; }

  /// The node that writes a tensor, or null; and the only node that reads one, or null if it has any other use.
  const Node* producer(TensorId id) const { return producers_[id]; }
  const Node* sole_reader(TensorId id) const;
  /// Whether a tensor's values exist before the node runs.
  bool precedes(TensorId id, const Node& node) const { return producer(id) == nullptr || producer(id) < &node; }

  /// Starts a layer for a node. All else adds to the latest layer.
  void begin(const Node& node);
  void begin(std::string op);
  /// The latest layer also does this node's work.
  void absorb(const Node& node);
  bool absorbed(const Node& node) const { return absorbed_.contains(&node); }
  /// A layer of its own before the latest, which must have nothing in it yet.
  void insert_layer(std::string op, const std::function<void()>& write);

  /// The layer's output may overlap this input, if it starts `lead` or more bytes earlier. Read before writing.
  std::string read(TensorId id, int64_t lead = kApart);
  std::string write(TensorId id);
  /// The same for an 8-bit tensor as int8, whose zero point is then `signed_zero_point`.
  std::string read_signed(TensorId id, int64_t lead = kApart);
  std::string write_signed(TensorId id);
  /// Makes sure that a tensor can be read in this form. Call it before the layer has anything in it.
  void require_form(TensorId id, bool as_signed);
  /// Gives a node's outputs no memory: they are empty, or it was refused and the listing goes on to find what else is.
  void skip(const Node& node);
  /// The output has the input's bytes.
  void alias(TensorId output, TensorId input);
  /// For this layer alone.
  std::string scratch(int64_t size);
  /// A buffer that lasts from run to run.
  std::string state(int64_t variable, const TensorType& type);

  std::string constant(std::string_view role, DataType type, std::string_view bytes);
  template <typename T>
  std::string constant(std::string_view role, const std::vector<T>& values) {
    return constant(role, data_type_of<T>(), {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
  }
  /// Defines a constant struct, and gives its address.
  std::string parameters(std::string_view type, const std::vector<std::string>& fields);
  /// Defines `static TYPE name(ARGUMENTS) { return EXPRESSION; }`, and gives its name.
  std::string function(std::string_view type, std::string_view arguments, std::string_view expression);
  /// `header` is the kernel's file in micro/kernels.
  void call(std::string_view header, std::string_view kernel, const std::vector<std::string>& arguments);
  void statement(std::string text) { layers.back().statements.push_back(std::move(text)); }

  /// The buffer of one of the graph's inputs or outputs. An output's then lasts to the end.
  size_t input_buffer(TensorId id) const { return inputs_.at(id); }
  size_t output_buffer(TensorId id);

  struct State {
    size_t buffer;
    TensorType type;
  };

  std::vector<LayerSource> layers;
  std::vector<Buffer> buffers;
  std::vector<ConstantArray> constants;
  std::map<int64_t, State> states;
  std::vector<std::string> headers;

 private:
  /// A uint8 tensor may also exist with its signs flipped.
  using Form = std::pair<TensorId, bool>;

  int layer_number() const { return static_cast<int>(layers.size()) - 1; }
  Form form_of(TensorId id, bool as_signed) const;
  size_t add_buffer(std::string name, int64_t size);
  std::string read_form(Form form, int64_t lead);
  std::string write_form(Form form);

  const Graph& graph_;
  const Target& target_;
  std::vector<const Node*> producers_;
  std::vector<std::vector<const Node*>> readers_;
  std::set<const Node*> absorbed_;
  std::map<Form, size_t> places_;
  std::map<TensorId, size_t> inputs_;
  std::map<size_t, int64_t> leads_;  ///< Of the buffers that the latest layer reads.
  std::multimap<size_t, size_t> constants_by_hash_;
  int definitions_ = 0;  ///< In the latest layer.
};

/// "AT(kTensor3)"
std::string address_of(const Buffer& buffer);
/// An 8-bit type as int8; any other as it is.
TensorType signed_form(TensorType type);

}  // namespace edgewise::aot
