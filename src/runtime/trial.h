#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/stage.h"

namespace edgewise {

/// A graph compiled on the side, with memory of its own, to be timed or checked. Its inputs start as zeros.
class Trial {
 public:
  Trial(const Graph& graph, Workspace& workspace, std::optional<Placement> placement = std::nullopt);

  void set_input(size_t index, const Tensor& values);
  std::span<const Tensor* const> run();
  const Stage& stage() const { return stage_; }

 private:
  Stage stage_;
  std::vector<Tensor> inputs_;
  std::shared_ptr<std::byte> arena_;
};

}  // namespace edgewise
