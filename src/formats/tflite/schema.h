// The slots of the fields that we use in TFLite's tables. Those of the option tables are in option_layouts.cpp.
// kSlotCount is the length of a table as of LiteRT 2.4. The reader refuses a later field, whose meaning it cannot know.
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
enum Slot { kData, kOffset, kSize, kSlotCount };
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
            kExternalBuffer = 10, kSlotCount };
}
namespace quantization {
enum Slot { kScale = 2, kZeroPoint, kDetailsTag, kDetails, kAxis, kSlotCount };
inline constexpr uint8_t kCustomTag = 1, kBlockwiseTag = 2;
}
namespace blockwise {
enum Slot { kScales, kZeroPoints, kBlockSize, kBlockShape, kSlotCount };
}
namespace sparsity {
enum Slot { kTraversalOrder, kBlockMap, kLevels, kSlotCount };
}
namespace sparse_level {
enum Slot { kFormat, kDenseSize, kSegmentsTag, kSegments, kIndicesTag, kIndices, kSlotCount };
inline constexpr uint8_t kInt32Tag = 1, kUInt16Tag = 2, kUInt8Tag = 3;
}
/// The table Operator.
namespace operation {
enum Slot { kCodeIndex, kInputs, kOutputs, kOptionsTag, kOptions, kCustomOptions, kCustomOptionsFormat, kIntermediates = 8,
            kCustomOptionsOffset, kCustomOptionsSize, kOptions2Tag, kOptions2, kSlotCount = 14 };
}
// clang-format on

}  // namespace edgewise::tflite::schema
