#include "ops/iota.h"

#include <numeric>

namespace edgewise {

void Iota::run(const Operands& operands) const {
  Tensor& output = operands.output();
  if (element == DataType::Int64) return std::iota(output.data<int64_t>(), output.data<int64_t>() + count, 0);
  for (int64_t i = 0; i < count; ++i) store_number(output, i, static_cast<double>(i));
}

}  // namespace edgewise
