#include "runtime/input_shapes.h"

#include <charconv>
#include <map>
#include <optional>

#include "base/checked.h"
#include "base/text.h"
#include "graph/types.h"
#include "runtime/loaded_model.h"

namespace edgewise {
namespace {

using NamedLengths = std::map<std::string, int64_t, std::less<>>;

/// Calls `visit(input, axis, name)` for each free dimension that has a name.
template <typename Visit>
void for_each_named_dimension(const std::vector<TensorInfo>& inputs, Visit visit) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::vector<std::string>& names = inputs[i].dimension_names;
    for (size_t axis = 0; axis < names.size(); ++axis) {
      if (inputs[i].type.shape[axis] < 0 && !names[axis].empty()) visit(i, axis, names[axis]);
    }
  }
}

/// Of a name such as "past" or "past + sequence + 1".
std::optional<int64_t> length_named(const std::string& name, const NamedLengths& lengths) {
  if (const auto found = lengths.find(name); found != lengths.end()) return found->second;
  int64_t sum = 0;
  for (const std::string& part : split(name, '+')) {
    const std::string_view term = trimmed(part);
    int32_t number = -1;
    const auto found = lengths.find(term);
    const char* end = term.data() + term.size();
    if (found == lengths.end() && (std::from_chars(term.data(), end, number).ptr != end || number < 0))
      return std::nullopt;
    sum = checked_add(sum, found != lengths.end() ? found->second : number);
  }
  return sum;
}

/// Returns whether the choice names any input.
bool set_whole_shapes(std::vector<TensorInfo>& inputs, const ShapeChoice& choice) {
  const auto& [name, shape] = choice;
  if (name.empty() && inputs.size() != 1)
    fail(ErrorKind::InvalidArgument, "a shape needs its input's name, since the model has {}", inputs.size());
  const bool is_exact = std::ranges::count(inputs, name, &TensorInfo::name) > 0;
  bool any = false;
  for (TensorInfo& input : inputs) {
    if (!name.empty() && !(is_exact ? input.name == name : match_wildcards(input.name, name).has_value())) continue;
    input = {input.name, ElementType(input.type).with_shape(shape)};
    any = true;
  }
  return any;
}

void choose_lengths(const std::vector<TensorInfo>& declared, const ShapeChoice& choice, NamedLengths& lengths) {
  std::vector<std::string> dimensions;
  for_each_named_dimension(declared, [&](size_t, size_t, const std::string& name) {
    if (std::ranges::count(dimensions, name) == 0) dimensions.push_back(name);
  });
  bool any = false;
  for (const std::string& name : dimensions) {
    const bool is_sum = name.find('+') != std::string::npos;
    if (name != choice.first && (is_sum || !match_wildcards(name, choice.first))) continue;
    if (choice.second.size() != 1)
      fail(ErrorKind::InvalidArgument, "'{}' is a dimension, so it takes one number, not {}", name,
           Dims{choice.second});
    lengths[name] = choice.second.front();
    any = true;
  }
  if (any) return;
  const std::string_view kind = dimensions.empty() ? "input" : "input or dimension";
  for (const TensorInfo& input : declared) dimensions.push_back(input.name);
  fail(ErrorKind::InvalidArgument, "{}", no_such_name(kind, choice.first, dimensions));
}

std::vector<TensorInfo> apply_choices(const std::vector<TensorInfo>& declared, std::span<const ShapeChoice> choices,
                                      NamedLengths& lengths) {
  std::vector<TensorInfo> inputs = declared;
  for (const ShapeChoice& choice : choices) {
    if (!set_whole_shapes(inputs, choice)) choose_lengths(declared, choice, lengths);
  }
  for_each_named_dimension(inputs, [&](size_t i, size_t axis, const std::string& name) {
    inputs[i].type.shape[axis] = length_named(name, lengths).value_or(-1);
  });
  return inputs;
}

}  // namespace

std::string_view dimension_name(const TensorInfo& info, size_t axis) {
  return axis < info.dimension_names.size() ? std::string_view(info.dimension_names[axis]) : std::string_view();
}

std::vector<TensorInfo> with_chosen_shapes(const std::vector<TensorInfo>& inputs,
                                           std::span<const ShapeChoice> choices) {
  NamedLengths lengths;
  return apply_choices(inputs, choices, lengths);
}

std::vector<Shape> assumed_shapes(const std::vector<TensorInfo>& inputs, std::span<const ShapeChoice> choices,
                                  std::vector<Shape> defaults) {
  NamedLengths lengths;
  const std::vector<TensorInfo> chosen = apply_choices(inputs, choices, lengths);
  for_each_named_dimension(inputs, [&](size_t i, size_t axis, const std::string& name) {
    const Shape& shape = chosen[i].type.shape;
    if (shape.size() == inputs[i].type.shape.size() && shape[axis] >= 0) lengths.emplace(name, shape[axis]);
  });
  for_each_named_dimension(chosen, [&](size_t i, size_t axis, const std::string& name) {
    if (name.find('+') == std::string::npos) lengths.emplace(name, defaults[i][axis]);
  });
  for_each_named_dimension(chosen, [&](size_t i, size_t axis, const std::string& name) {
    defaults[i][axis] = length_named(name, lengths).value_or(defaults[i][axis]);
  });
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (!chosen[i].has_shape) continue;
    const Shape& shape = chosen[i].type.shape;
    defaults[i].resize(shape.size(), 1);
    for (size_t axis = 0; axis < shape.size(); ++axis)
      defaults[i][axis] = shape[axis] >= 0 ? shape[axis] : defaults[i][axis];
  }
  return defaults;
}

}  // namespace edgewise
