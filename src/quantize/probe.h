#pragma once

#include <span>
#include <vector>

#include "quantize/quantize.h"
#include "runtime/stage.h"
#include "runtime/workspace.h"

namespace edgewise {

/// A value for each of a graph's inputs, in order.
using Arguments = std::vector<Tensor>;

/// Runs a graph, and shows the values of any of its tensors. Integer nodes give TFLite Micro's bits.
class Probe {
 public:
  Probe(std::shared_ptr<const LoadedModel> model, Graph graph, std::vector<TensorId> watched,
        const QuantizeOptions& options);

  /// One for each watched tensor, valid until the next run.
  std::span<const Tensor* const> run(const Arguments& arguments);

 private:
  bool streams_;
  Workspace workspace_;
  Stage stage_;
  std::shared_ptr<std::byte> arena_;
};

/// Calls `visit` on each sample, and reports progress.
void for_each_sample(std::span<const Arguments> samples, std::string_view pass, const QuantizeOptions& options,
                     FunctionRef<void(const Arguments&)> visit);

}  // namespace edgewise
