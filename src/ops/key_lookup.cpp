#include "ops/key_lookup.h"

#include <algorithm>

#include "graph/tracing.h"
#include "ops/checks.h"

namespace edgewise {
namespace {

template <typename T>
void look_up_keys(const Operands& operands, bool must_find) {
  const std::span<const T> keys = operands.input(1).values<T>();
  std::ranges::transform(operands.input(0).values<T>(), operands.output().data<int64_t>(), [&](T value) -> int64_t {
    const auto found = std::ranges::lower_bound(keys, value, key_precedes<T>);
    if (found != keys.end() && !key_precedes(value, *found)) return found - keys.begin();
    if (must_find) fail(ErrorKind::Runtime, "{} is none of the known categories", value);
    return std::ssize(keys);
  });
}

}  // namespace

void KeyLookup::infer(Inference& inference) const {
  const TensorType& values = inference.input(0);
  const TensorType& keys = inference.input(1);
  require_type(values.element == DataType::Int64 || values.element == DataType::Float64, kName, values);
  require(keys.element == values.element && keys.rank() == 1, "{} cannot be looked up in {}", values, keys);
  inference.add_output(values.shape, DataType::Int64);
}

void KeyLookup::trace(Tracing& tracing) const { tracing.keep_shape(); }

void KeyLookup::run(const Operands& operands) const {
  if (operands.input(0).element() == DataType::Int64) return look_up_keys<int64_t>(operands, must_find);
  look_up_keys<double>(operands, must_find);
}

}  // namespace edgewise
