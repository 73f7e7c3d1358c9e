// The slots of the fields that we use in TFLite's tables. Those of the option tables are in option_layouts.cpp.
#pragma once

#include <cstdint>
#include <string_view>

namespace edgewise::tflite::schema {

inline constexpr std::string_view kIdentifier = "TFL3";
inline constexpr uint32_t kSchemaVersion = 3;

// clang-format off
namespace model {
enum Slot { kVersion, kOperatorCodes, kSubgraphs, kDescription, kBuffers, kMetadata = 6, kSignatures };
}
namespace operator_code {
enum Slot { kByteCode, kCustomCode, kVersion, kCode };
}
namespace subgraph {
enum Slot { kTensors, kInputs, kOutputs, kOperators, kName };
}
namespace buffer {
enum Slot { kData, kOffset, kSize };
}
namespace signature {
enum Slot { kInputs, kOutputs, kKey, kSubgraph = 4 };
}
/// Metadata, whose index is a buffer's, and TensorMap.
namespace named_index {
enum Slot { kName, kIndex };
}
namespace tensor {
enum Slot { kShape, kType, kBuffer, kName, kQuantization, kIsVariable, kSparsity, kShapeSignature, kHasRank,
            kExternalBuffer = 10 };
}
namespace quantization {
enum Slot { kScale = 2, kZeroPoint, kDetailsTag, kDetails, kAxis };
inline constexpr uint8_t kBlockwiseTag = 2;
}
namespace blockwise {
enum Slot { kScales, kZeroPoints, kBlockSize };
}
namespace sparsity {
enum Slot { kTraversalOrder, kBlockMap, kLevels };
}
namespace sparse_level {
enum Slot { kFormat, kDenseSize, kSegmentsTag, kSegments, kIndicesTag, kIndices };
inline constexpr uint8_t kInt32Tag = 1, kUInt16Tag = 2, kUInt8Tag = 3;
}
/// The table Operator.
namespace operation {
enum Slot { kCodeIndex, kInputs, kOutputs, kOptionsTag, kOptions, kCustomOptions, kIntermediates = 8,
            kCustomOptionsOffset, kCustomOptionsSize, kOptions2Tag, kOptions2 };
}
// clang-format on

}  // namespace edgewise::tflite::schema
