// Building small .tflite files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "edgewise/model.h"
#include "formats/tflite/tflite_model.h"
#include "graph/types.h"

namespace edgewise::testing {

/// Adds to the last of the model's graphs. What these functions do not offer, set in `model` itself.
///
///     TfliteBuilder builder;
///     const TensorId x = builder.input("x", {DataType::Float32, {-1, 4}});
///     builder.output(builder.add("SOFTMAX", {x}, DataType::Float32, {.beta = 1}), "y");
///     Session session(builder.load());
class TfliteBuilder {
 public:
  TfliteBuilder() { begin_graph(); }

  /// Returns the new graph's index.
  int32_t begin_graph();
  tflite::TfliteGraph& graph() { return model.graphs.back(); }

  /// A dimension of -1 is free.
  TensorId tensor(const TensorType& type, std::string name = {});
  TensorId input(std::string name, const TensorType& type);
  TensorId constant(const Tensor& values);
  /// An int32 vector.
  TensorId integers(const std::vector<double>& values);
  TensorId variable(const TensorType& type);
  void output(TensorId id, std::string name = {});

  /// `op` is a builtin's name, or else a custom code. Outputs are declared without a shape.
  TensorId add(std::string_view op, std::vector<TensorId> inputs, const ElementType& output = DataType::Float32,
               const tflite::Options& options = {});
  std::vector<TensorId> add_many(std::string_view op, std::vector<TensorId> inputs,
                                 const std::vector<ElementType>& outputs, const tflite::Options& options = {});

  /// The file's content.
  std::string bytes() const;
  Model load() const;

  tflite::TfliteModel model;
  /// Stores the buffers after the FlatBuffer, as files of over 2 GiB must.
  bool external_buffers = false;
};

}  // namespace edgewise::testing
