// Preparing features: scaling, filling in, picking and encoding.
#include <cmath>
#include <numeric>

#include "formats/onnx/lower/ml/lowerings.h"
#include "formats/onnx/lower/ml/scores.h"
#include "ops/gather.h"
#include "ops/key_lookup.h"

namespace edgewise::onnx {
namespace {

/// The values must be one for all features, or one for each.
Value per_feature(Value values, Value input, std::string_view name) {
  require(values.size() == 1 || (input.rank() > 0 && values.size() == input.dimension(-1)),
          "the attribute '{}' has {} values, which does not suit {}", name, values.type().size(), input.type());
  return values.size() == 1 ? values.reshape({}) : values;
}

/// Whichever of an encoder's lists is given, as a vector: `prefix`_int64s, _floats or _tensor.
Value encoder_list(const NodeLowering& node, const std::string& prefix) {
  if (const Value tensor = node.tensor_attribute(prefix + "_tensor")) return tensor.flatten();
  if (node.has(prefix + "_int64s")) return node.int64_vector(node.integers(prefix + "_int64s"));
  require_supported(node.has(prefix + "_floats"), "it has no numbers as its {}", prefix);
  return node.float_vector(real_attribute(node, prefix + "_floats"));
}

/// Where each value stands in a list of keys in any order, or else the length of the list. Of equal keys, the last.
Value position_among(const NodeLowering& node, Value values, Value keys, bool must_find) {
  const DataType element = is_float(keys.element()) ? DataType::Float64 : DataType::Int64;
  const Value wide = keys.cast(element);
  const ConstantValues stored = node.lowering().values(wide.id());
  Integers order(stored->size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, [&](int64_t a, int64_t b) {
    if (element == DataType::Int64) return key_precedes(stored->data<int64_t>()[a], stored->data<int64_t>()[b]);
    return key_precedes(stored->data<double>()[a], stored->data<double>()[b]);
  });
  const Value sorted = wide.apply(Gather{}, {node.int64_vector(order)});
  order.push_back(stored->size());
  return node.int64_vector(order).apply(Gather{}, {values.cast(element).apply(KeyLookup{must_find}, {sorted})});
}

}  // namespace

void lower_scaler(NodeLowering& node) {
  const Value input = node.input(0);
  Value x = input.element() == DataType::Float64 ? input : input.cast(DataType::Float32);
  for (const auto& [name, kind] : {std::pair{"offset", BinaryKind::Sub}, {"scale", BinaryKind::Mul}}) {
    const std::vector<double> values = real_attribute(node, name);
    if (!values.empty()) x = x.binary(kind, per_feature(node.float_vector(values), x, name).cast(x.element()));
  }
  node.set_raw_output(0, x.cast(DataType::Float32));
}

void lower_normalizer(NodeLowering& node) {
  enum Norm : uint8_t { Largest, SumOfMagnitudes, Length };
  const size_t kind = node.choice("norm", {"MAX", "L1", "L2"});
  const Value x = node.input(0).cast(DataType::Float32);
  Value norm = x.reduce(ReduceKind::Max, {-1});
  if (kind == SumOfMagnitudes) norm = x.unary(UnaryKind::Abs).reduce(ReduceKind::Sum, {-1});
  if (kind == Length) norm = (x * x).reduce(ReduceKind::Sum, {-1}).unary(UnaryKind::Sqrt);
  node.set_raw_output(0, x / norm.equals(0.0).select(norm.constant(1), norm));
}

void lower_binarizer(NodeLowering& node) {
  const Value x = node.input(0);
  const Value real = is_float(x.element()) ? x : x.cast(DataType::Float64);
  node.set_output((real > double{node.number("threshold", 0)}).cast(x.element()));
}

void lower_imputer(NodeLowering& node) {
  const Value x = node.input(0);
  // Exporters write the defaults of both kinds.
  const float real_mark = node.number("replaced_value_float", 0);
  const int64_t integer_mark = node.integer("replaced_value_int64", 0);
  const Value reals = node.float_vector(real_attribute(node, "imputed_value_floats"));
  const Value integers = node.int64_vector(node.integers("imputed_value_int64s"));
  if (!is_float(x.element())) {
    const Value is_missing = x.cast(DataType::Int64).equals(node.int64_vector({integer_mark}).reshape({}));
    return node.set_output(is_missing.select(per_feature(integers, x, "imputed_value_int64s").cast(x.element()), x));
  }
  const Value is_missing = std::isnan(real_mark) ? x.unary(UnaryKind::IsNan) : x.equals(double{real_mark});
  node.set_output(is_missing.select(per_feature(reals, x, "imputed_value_floats").cast(x.element()), x));
}

void lower_array_feature_extractor(NodeLowering& node) {
  const Value input = node.input(0);
  const Value x = input.rank() == 1 ? input.unsqueeze(0) : input;
  node.set_output(x.apply(Gather{.axis = x.axis(-1), .wraps = false}, {node.input(1).flatten()}));
}

void lower_feature_vectorizer(NodeLowering& node) {
  std::vector<Value> parts = node.inputs_from(0);
  const Integers widths = node.lengths("inputdimensions", parts.size(), 0);
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = parts[i].flatten_at(parts[i].rank() > 1 ? 1 : 0).cast(DataType::Float32).with_length(1, widths[i]);
  }
  node.set_raw_output(0, concat(parts, 1));
}

void lower_one_hot_encoder(NodeLowering& node) {
  const Value categories = encoder_list(node, "cats");
  const Value position = position_among(node, node.input(0), categories, /*must_find=*/!node.flag("zeros", true));
  node.set_raw_output(0, position.unsqueeze(-1).equals(node.iota(categories.size())).cast(DataType::Float32));
}

void lower_label_encoder(NodeLowering& node) {
  const Value keys = encoder_list(node, "keys");
  const Value values = encoder_list(node, "values");
  require(keys.size() == values.size(), "there are {} keys for {} values", keys.type().size(), values.type().size());
  node.ignore({"default_string"});  // Where the values were strings, it has become default_int64.
  const Value real_default = node.float_vector({node.number("default_float", -0.0F)});
  const Value integer_default = node.int64_vector({node.integer("default_int64", -1)});
  Value fallback = node.tensor_attribute("default_tensor");
  if (!fallback) fallback = is_float(values.element()) ? real_default : integer_default;
  const Value table = concat({values, fallback.reshape({1}).cast(values.element())}, 0);
  node.set_raw_output(0, table.apply(Gather{}, {position_among(node, node.input(0), keys, /*must_find=*/false)}));
}

}  // namespace edgewise::onnx
