#include "ops/stored_matrix.h"

#include "graph/constant_folder.h"
#include "ops/convert.h"
#include "ops/movement.h"

namespace edgewise {

bool StoredMatrix::is_float16() const {
  return source.type.element == DataType::Float16 && decoding && decoding->as<Cast>() != nullptr;
}

std::optional<StoredMatrix> stored_matrix(const GraphTensor& matrix) {
  if (!matrix.constant || matrix.type.element != DataType::Float32 || matrix.type.rank() != 2) return std::nullopt;
  const std::shared_ptr<const Provenance>& provenance = matrix.constant->provenance();
  if (!provenance) return StoredMatrix{matrix};
  StoredMatrix stored{.source = provenance->source, .parameters = provenance->parameters};
  std::span steps(provenance->steps);
  if (stored.source.type.element != DataType::Float32) {
    stored.decoding = steps.front();
    steps = steps.subspan(1);
  }
  for (const Op& step : steps) {
    if (step != Op(Transpose{{1, 0}})) return std::nullopt;
    stored.transposed = !stored.transposed;
  }
  Shape shape = stored.source.type.shape;
  if (stored.transposed) std::ranges::reverse(shape);
  return shape == matrix.type.shape ? std::optional(stored) : std::nullopt;
}

}  // namespace edgewise
