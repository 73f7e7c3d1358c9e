// Building a bundle's schedule layer by layer, while noting how long each buffer lives and what it may overlap.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "aot/schedule.h"
#include "aot/target.h"
#include "graph/graph.h"

namespace edgewise::aot {

class ScheduleBuilder {
 public:
  /// The lead of an input that the output must not overlap.
  static constexpr int64_t kApart = INT64_MAX;

  ScheduleBuilder(const Graph& graph, const Target& target);

  const Graph& graph() const { return *scope_.graph; }
  const TensorType& type(TensorId id) const { return graph().type(id); }
  const Target& target() const { return target_; }

  /// The node that writes a tensor, or null; and the only node that reads one, or null if it has any other use.
  const Node* producer(TensorId id) const { return scope_.producers[id]; }
  const Node* sole_reader(TensorId id) const;
  /// With a null for each use as an output of the graph.
  const std::vector<const Node*>& readers(TensorId id) const { return scope_.readers[id]; }
  /// Whether a tensor's values exist before the node runs.
  bool precedes(TensorId id, const Node& node) const { return producer(id) == nullptr || producer(id) < &node; }

  /// Starts a layer for a node. All else adds to the latest layer.
  void begin(const Node& node);
  void begin(std::string op);
  /// Starts a further part of the latest layer. Buffers come and go between parts as they do between layers.
  void begin_part();
  /// The latest layer also does this node's work.
  void absorb(const Node& node);
  bool absorbed(const Node& node) const { return absorbed_.contains(&node); }
  /// A layer of its own before the latest, which must have nothing in it yet.
  void insert_layer(std::string op, const std::function<void()>& write);

  /// The layer's output may overlap this input, if it starts `lead` or more bytes earlier. Read before writing.
  Address read(TensorId id, int64_t lead = kApart);
  Address write(TensorId id);
  /// Null for an optional input that is left out.
  Argument read_if_given(TensorId id) { return id != kNoTensor ? Argument(read(id)) : nullptr; }
  /// The same for an 8-bit tensor as int8, whose zero point is then `signed_zero_point`.
  Address read_signed(TensorId id, int64_t lead = kApart);
  Address write_signed(TensorId id);
  /// Makes sure that a tensor can be read in this form. Call it before the layer has anything in it.
  void require_form(TensorId id, bool as_signed);
  /// Gives a node's outputs no memory: they are empty, or it was refused and scheduling goes on to find what else is.
  void skip(const Node& node);
  /// The output has the input's bytes.
  void alias(TensorId output, TensorId input);
  /// For this layer alone.
  Address scratch(int64_t size);
  /// Makes a buffer last until the latest layer.
  void keep(const Address& address);
  /// Does so for each that was in use at an earlier layer, or since, but not for those that began later.
  void keep_from(int layer);
  int layer_number() const { return static_cast<int>(schedule_.layers.size()) - 1; }
  /// A buffer that lasts from run to run.
  Address state(int64_t variable, const TensorType& type);

  Address constant(std::string_view role, DataType type, std::string_view bytes);
  template <typename T>
  Address constant(std::string_view role, const std::vector<T>& values) {
    return constant(role, data_type_of<T>(), {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
  }

  /// `header` is the kernel's file in micro/kernels.
  void call(std::string_view header, std::string_view kernel, std::vector<Argument> arguments);
  /// For a kernel that returns 0 if a value is out of range.
  void checked_call(std::string_view header, std::string_view kernel, std::vector<Argument> arguments);
  void add(Statement statement);
  /// Says that the layer's one call can take a band of rows, and marks its operands for that.
  void allow_rows(RowForm form, Address& input, Address& output, Address* other = nullptr);
  void copy(Address to, Address from, size_t bytes) { call("", "memcpy", {to, from, static_cast<int64_t>(bytes)}); }

  /// Makes `schedule` see a nested graph, whose inputs are at these places, and whose layers are parts of the latest.
  void nest(const Graph& nested, const std::vector<Address>& inputs, const std::function<void()>& schedule);

  /// The buffer of one of the graph's inputs or outputs. An output's then lasts to the end.
  size_t input_buffer(TensorId id) const { return inputs_.at(id); }
  size_t output_buffer(TensorId id);

  struct State {
    size_t buffer;
    TensorType type;
  };
  const std::map<int64_t, State>& states() const { return states_; }
  /// The latest layer's calls become those that reset the state. The buffers have no offsets yet.
  Schedule finish() &&;

 private:
  /// A uint8 tensor may also exist with its signs flipped.
  using Form = std::pair<TensorId, bool>;

  struct Scope {
    explicit Scope(const Graph& graph);

    const Graph* graph;
    std::vector<const Node*> producers;
    std::vector<std::vector<const Node*>> readers;
    std::map<Form, size_t> places;
    bool is_nested = false;
  };

  Form form_of(TensorId id, bool as_signed) const;
  size_t add_buffer(std::string name, int64_t size);
  Address read_form(Form form, int64_t lead);
  Address write_form(Form form);

  Scope scope_;
  const Target& target_;
  Schedule schedule_;
  std::map<int64_t, State> states_;
  std::set<const Node*> absorbed_;
  std::map<TensorId, size_t> inputs_;
  std::map<size_t, int64_t> leads_;  ///< Of the buffers that the latest layer reads.
  std::multimap<size_t, size_t> constants_by_hash_;
};

/// An 8-bit type as int8; any other as it is.
TensorType signed_form(TensorType type);

}  // namespace edgewise::aot
