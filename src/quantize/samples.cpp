#include "quantize/samples.h"

#include <cmath>

#include "base/text.h"
#include "graph/types.h"
#include "media/array_input.h"

namespace edgewise {
namespace {

/// Consecutive parts of this shape. A remainder is left out.
std::vector<Tensor> cut_into(const Tensor& array, const Shape& part, const TensorInfo& input, Notes& notes) {
  const TensorType type{array.element(), part};
  std::vector<Tensor> parts;
  for (size_t start = 0; start + type.byte_size() <= array.byte_size(); start += type.byte_size()) {
    Notes repeated;
    const Tensor view = Tensor::borrow(type, const_cast<std::byte*>(array.data()) + start);
    parts.push_back(array_to_tensor(view, input, parts.empty() ? notes : repeated));
  }
  return parts;
}

std::vector<Tensor> split_samples(const Tensor& array, const TensorInfo& input, Notes& notes) {
  const Shape& declared = input.type.shape;
  const Shape& given = array.shape();
  require_input(array.size() > 0, "the array of shape {} is empty", Dims{given});
  std::vector<Shape> candidates;
  if (given.size() == declared.size() && given.size() > 1) {
    candidates.push_back(given);
    candidates.back().front() = std::max<int64_t>(declared.front(), 1);
  }
  if (given.size() <= declared.size() || !input.has_shape) candidates.push_back(given);
  if (!given.empty()) candidates.emplace_back(given.begin() + 1, given.end());
  std::string cause;
  for (const Shape& part : candidates) {
    try {
      if (product(part) <= array.size()) return cut_into(array, part, input, notes);
    } catch (const Error& error) {
      if (!std::string_view(error.what()).starts_with("the array has the shape")) cause = error.what();
    }
  }
  require_input(cause.empty(), "input '{}': {}", input.name, cause);
  fail(ErrorKind::InvalidArgument, "an array of shape {} is not one or more of input '{}', which is {}", Dims{given},
       input.name, input.type);
}

std::vector<Sample> of_only_input(const std::vector<NamedArray>& arrays, const TensorInfo& input, Notes& notes,
                                  std::vector<std::string>& skipped) {
  std::vector<Sample> samples;
  std::vector<std::string> misfits;
  for (const auto& [name, array] : arrays) {
    try {
      for (Tensor& values : split_samples(array, input, notes)) samples.emplace_back()[input.name] = std::move(values);
    } catch (const Error& error) {
      misfits.push_back(name.empty() ? error.what() : fmt::format("'{}': {}", name, error.what()));
    }
  }
  require_input(!samples.empty(), "{}", misfits.empty() ? "it holds no array" : misfits.front());
  skipped.insert(skipped.end(), misfits.begin(), misfits.end());
  return samples;
}

}  // namespace

std::vector<Sample> samples_from(const std::vector<NamedArray>& arrays, const std::vector<TensorInfo>& inputs,
                                 Notes& notes, std::vector<std::string>& skipped) {
  const auto named = [&](const std::string& name) { return std::ranges::find(arrays, name, &NamedArray::first); };
  if (inputs.size() == 1 && named(inputs[0].name) == arrays.end())
    return of_only_input(arrays, inputs[0], notes, skipped);
  const bool in_order = arrays.size() == inputs.size() && std::ranges::all_of(arrays, [](const NamedArray& array) {
                          return array.first.empty() || array.first.starts_with("arr_");
                        });
  std::vector<Sample> samples;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto array = in_order ? arrays.begin() + static_cast<ptrdiff_t>(i) : named(inputs[i].name);
    require_input(array != arrays.end(), "no array is named after input '{}', one of the model's {}", inputs[i].name,
                  inputs.size());
    std::vector<Tensor> parts = split_samples(array->second, inputs[i], notes);
    require_input(i == 0 || parts.size() == samples.size(), "there are {} samples of input '{}', but {} of '{}'",
                  samples.size(), inputs[0].name, parts.size(), inputs[i].name);
    samples.resize(parts.size());
    for (size_t k = 0; k < parts.size(); ++k) samples[k][inputs[i].name] = std::move(parts[k]);
  }
  return samples;
}

void require_finite(const Sample& sample) {
  for (const auto& [name, values] : sample) {
    for (int64_t i = 0; is_float(values.element()) && i < values.size(); ++i) {
      const double value = values.element() == DataType::Float32 ? values.data<float>()[i] : number_at(values, i);
      require_input(std::isfinite(value), "input '{}' has the value {}", name, value);
    }
  }
}

}  // namespace edgewise
