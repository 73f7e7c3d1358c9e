// What an operator is. The operators themselves are in ops/.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "graph/extent.h"
#include "graph/op_properties.h"

namespace edgewise {

class Environment;
class GraphBuilder;
class Tracing;
struct Graph;
struct Node;
enum class Rounding : uint8_t;

using TensorId = int32_t;
/// An omitted optional input or output.
inline constexpr TensorId kNoTensor = -1;

/// What a shape rule reads and writes. A rule checks all that its kernel relies on: types, ranks, sizes, attributes.
class Inference {
 public:
  Inference(std::span<const TensorType* const> inputs, std::span<const ElementType> requested)
      : inputs_(inputs), requested_(requested) {}

  size_t input_count() const { return inputs_.size(); }
  bool has_input(size_t index) const { return index < inputs_.size() && inputs_[index] != nullptr; }
  /// Throws if the input is absent.
  const TensorType& input(size_t index) const;

  /// The element type that the node's builder asked for, which is how an output gets its own quantisation.
  ElementType requested_or(const ElementType& fallback, size_t output = 0) const {
    return output < requested_.size() ? requested_[output] : fallback;
  }
  std::span<const ElementType> requested() const { return requested_; }

  /// Declares the next output.
  void add_output(Shape shape, const ElementType& element) { outputs.push_back(element.with_shape(std::move(shape))); }
  /// Declares outputs whose types depend on values. The kernel sets them with Tensor::reset.
  void add_dynamic_outputs(size_t count);

  std::vector<TensorType> outputs;
  bool dynamic = false;
  size_t scratch_bytes = 0;   ///< Working memory for the reference kernel, which must not allocate.
  int64_t multiply_adds = 0;  ///< For reports.

 private:
  std::span<const TensorType* const> inputs_;
  std::span<const ElementType> requested_;
};

/// What a kernel reads and writes. Outputs start as junk, and never overlap inputs.
struct Operands {
  std::span<const Tensor* const> inputs;  ///< Null where an optional input is omitted.
  std::span<Tensor* const> outputs;
  std::byte* scratch = nullptr;
  Environment* environment = nullptr;  ///< Null while constants are folded.

  const Tensor& input(size_t index) const { return *inputs[index]; }
  const Tensor* optional_input(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
  Tensor& output(size_t index = 0) const { return *outputs[index]; }
};

/// Any operator, by value. An operator is a plain struct of attributes with these members:
///
///     static constexpr std::string_view kName = "Softmax";
///     void infer(Inference&) const;       // the shape rule
///     void run(const Operands&) const;    // the reference kernel; not called if every output is empty
///     bool operator==(const Softmax&) const = default;
///
/// Every other member is optional. Without it, passes take the cautious view.
///
///     static constexpr OpFamily kFamily = OpFamily::AlongAxes;
///     static constexpr bool kUsesEnvironment = true;  // it touches state or runs a nested graph: never fold or remove
///     Rounding rounding;                  // the rule of its integer form, if it has one
///     std::string_view name() const;      // to be reported under a more exact name
///     void trace(Tracing&) const;         // its outputs' extents; without it, each shape of its inputs needs a plan
///     TensorId spell_out(GraphBuilder&, const std::vector<TensorId>& inputs) const;  // the same in basic operators
///
/// and `before_transpose`, `permutable_inputs`, `works_along`, `value_inputs` and `int8_role`, as they are below.
class Op {
 public:
  /// How attributes that hold lengths follow the shapes of the model's inputs.
  struct Variation {
    Extents arguments;
    Extents output;                        ///< The shape of the only one.
    std::function<Op(const Shape&)> make;  ///< From the values of the arguments.
  };
  /// The operator for the shapes being traced. It keeps the variation if an argument varies.
  static Op varying(Variation variation);

  template <typename T, typename = decltype(T::kName)>
  Op(T attributes) : impl_(std::make_shared<const Holder<T>>(std::move(attributes))) {}

  /// The attributes, or null for another kind of operator.
  template <typename T>
  const T* as() const {
    return impl_->kind == &T::kName ? &static_cast<const Holder<T>&>(*impl_).attributes : nullptr;
  }

  std::string_view name() const { return impl_->name(); }
  bool uses_environment() const { return impl_->uses_environment(); }
  void infer(Inference& inference) const { impl_->infer(inference); }
  void run(const Operands& operands) const;
  /// Returns false if the operator has no `trace`.
  bool trace(Tracing& tracing) const { return impl_->trace(tracing); }
  /// kNoTensor for a basic operator.
  TensorId spell_out(GraphBuilder& builder, const std::vector<TensorId>& inputs) const {
    return impl_->spell_out(builder, inputs);
  }
  OpFamily family() const { return impl_->family; }
  /// Nothing unless it has an integer form.
  std::optional<Rounding> rounding() const { return impl_->rounding(); }
  /// For an operator that has a rounding and does not vary.
  Op with_rounding(Rounding rounding) const { return impl_->with_rounding(rounding); }

  /// The operator that does to the sources of transposed inputs what this one does to the inputs. An operator that
  /// has this, or is elementwise, lets a transposition pass.
  Op before_transpose(const Permutation& permutation) const;
  /// How many of the node's leading inputs share its output's axes, and so could be transposed along with it. By
  /// default all those of an elementwise operator, the first of any other that lets a transposition pass, or none.
  size_t permutable_inputs(const Graph& graph, const Node& node) const;
  /// Whether it works along this axis alone, and has a kernel that is fastest when that is the last.
  bool works_along(int axis) const { return impl_->works_along(axis); }
  /// For a movement: how many of the node's leading inputs give it values, rather than indices. By default, one.
  size_t value_inputs(const Node& node) const { return impl_->value_inputs(node); }
  /// For a node with float inputs. By default it follows from the family, and is Float for most.
  Int8Role int8_role(const Graph& graph, const Node& node) const;

  bool operator==(const Op& other) const { return variation_ == other.variation_ && impl_->equals(other); }

  /// Null for fixed attributes. Otherwise `as` shows those for one set of shapes, and no rewrite may rely on them.
  const Variation* variation() const { return variation_.get(); }
  /// A varying operator for other shapes.
  Op at(TermValues values) const;
  /// A varying operator, passed through `change` for every shape. The result has this output.
  Op changed(std::function<Op(const Op&)> change, Extents output) const;

 private:
  struct Interface {
    Interface(const void* kind, OpFamily family) : kind(kind), family(family) {}
    virtual ~Interface() = default;
    virtual std::string_view name() const = 0;
    virtual bool uses_environment() const = 0;
    virtual void infer(Inference& inference) const = 0;
    virtual void run(const Operands& operands) const = 0;
    virtual bool trace(Tracing& tracing) const = 0;
    virtual TensorId spell_out(GraphBuilder& builder, const std::vector<TensorId>& inputs) const = 0;
    virtual bool equals(const Op& other) const = 0;
    virtual std::optional<Rounding> rounding() const = 0;
    virtual Op with_rounding(Rounding rounding) const = 0;
    virtual bool works_along(int axis) const = 0;
    virtual size_t value_inputs(const Node& node) const = 0;
    // These give nothing where the default applies.
    virtual std::optional<Op> before_transpose(const Permutation& permutation) const = 0;
    virtual std::optional<size_t> permutable_inputs(const Graph& graph, const Node& node) const = 0;
    virtual std::optional<Int8Role> int8_role(const Graph& graph, const Node& node) const = 0;
    const void* kind;
    OpFamily family;
  };

  template <typename T>
  struct Holder final : Interface {
    explicit Holder(T value) : Interface(&T::kName, declared_family()), attributes(std::move(value)) {}
    std::string_view name() const override {
      if constexpr (requires { attributes.name(); }) return attributes.name();
      return T::kName;
    }
    bool uses_environment() const override {
      return requires { T::kUsesEnvironment; };
    }
    void infer(Inference& inference) const override { attributes.infer(inference); }
    void run(const Operands& operands) const override { attributes.run(operands); }
    bool trace(Tracing& tracing) const override {
      constexpr bool kTraces = requires { &T::trace; };
      if constexpr (kTraces) attributes.trace(tracing);
      return kTraces;
    }
    TensorId spell_out(GraphBuilder& builder, const std::vector<TensorId>& inputs) const override {
      if constexpr (requires { &T::spell_out; }) return attributes.spell_out(builder, inputs);
      return kNoTensor;
    }
    bool equals(const Op& other) const override { return other.as<T>() != nullptr && *other.as<T>() == attributes; }
    std::optional<Rounding> rounding() const override {
      if constexpr (requires { attributes.rounding; }) return attributes.rounding;
      return std::nullopt;
    }
    Op with_rounding([[maybe_unused]] Rounding rounding) const override {
      T changed = attributes;
      if constexpr (requires { attributes.rounding; }) changed.rounding = rounding;
      return changed;
    }
    bool works_along([[maybe_unused]] int axis) const override {
      if constexpr (requires { &T::works_along; }) return attributes.works_along(axis);
      return false;
    }
    size_t value_inputs(const Node& node) const override {
      if constexpr (requires { &T::value_inputs; }) return attributes.value_inputs(node);
      return 1;
    }
    std::optional<Op> before_transpose(const Permutation& permutation) const override {
      if constexpr (requires { &T::before_transpose; }) return Op(attributes.before_transpose(permutation));
      return std::nullopt;
    }
    std::optional<size_t> permutable_inputs(const Graph& graph, const Node& node) const override {
      if constexpr (requires { &T::permutable_inputs; }) return attributes.permutable_inputs(graph, node);
      if constexpr (requires { &T::before_transpose; }) return 1;
      return std::nullopt;
    }
    std::optional<Int8Role> int8_role(const Graph& graph, const Node& node) const override {
      if constexpr (requires { &T::int8_role; }) return attributes.int8_role(graph, node);
      return std::nullopt;
    }
    static constexpr OpFamily declared_family() {
      if constexpr (requires { T::kFamily; }) return T::kFamily;
      return OpFamily::Other;
    }

    T attributes;
  };

  std::shared_ptr<const Interface> impl_;
  std::shared_ptr<const Variation> variation_;
};

}  // namespace edgewise
