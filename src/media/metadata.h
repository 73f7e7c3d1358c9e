// What a model's metadata says about using it.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/source.h"

namespace edgewise {

/// (pixel - mean) / deviation, with one value for all channels or one for each.
struct Normalization {
  std::vector<double> mean;
  std::vector<double> deviation;
};

/// How four numbers give a box's edges.
struct BoxFormat {
  std::array<size_t, 4> positions = {0, 1, 2, 3};  ///< Of left, top, right and bottom.
  bool in_pixels = false;                          ///< The input's; otherwise fractions of it.
};

struct TensorMetadata {
  std::string name;
  std::optional<Normalization> normalization;  ///< For pixels from 0 to 255, in the tensor's order of channels.
  std::string normalization_source = "the model's metadata";
  bool bgr = false;
  int image_width = 0;  ///< With the height: the size to use if the model leaves it free, or 0.
  int image_height = 0;
  int sample_rate = 0;
  bool standardizes_sound = false;
  std::string config_fault;  ///< Why something that may describe this input could not be understood.
  std::optional<BoxFormat> box_format;
  std::string labels_name;
  std::string labels;  ///< The content of that packed file.
};

struct ModelMetadata {
  std::vector<std::pair<std::string, std::string>> facts;  ///< "name", "author" and so on.
  std::map<TensorId, TensorMetadata> tensors;
  std::vector<std::string> faults;  ///< What was damaged, and has been left out.

  /// Blank for a tensor that has none.
  const TensorMetadata& of(TensorId tensor) const;
};

/// The name of the model's metadata entry that holds it.
inline constexpr const char* kMetadataEntry = "TFLITE_METADATA";

/// A copy of that entry that no longer describes the inputs, or the outputs, of the first graph.
Bytes metadata_keeping(const Bytes& entry, bool inputs, bool outputs);

/// For one graph of the model, whose whole file is `file`. The model runs without metadata, so damage is not thrown.
ModelMetadata read_metadata(const SourceModel& model, size_t graph, const Bytes& file);

}  // namespace edgewise
