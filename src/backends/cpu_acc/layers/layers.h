// The layers other than convolutions and plain dense ones. Each `check` says whether its `make` can be called.
#pragma once

#include <span>

#include "backends/cpu_acc/layers/layer.h"

namespace edgewise::cpu_acc {

Refusal check_pool(const Context& context, const Node& node);
std::unique_ptr<Layer> make_pool_layer(StepBuilder& builder, const Node& node, ChainPosition position);

Refusal check_resize(const Context& context, const Node& node);
std::unique_ptr<Layer> make_resize_layer(StepBuilder& builder, const Node& node, ChainPosition position);

Refusal check_matmul(const Context& context, const Node& node);
std::unique_ptr<Layer> make_matmul_layer(StepBuilder& builder, const Node& node, ChainPosition position);

Refusal check_block_dense(const Context& context, const Node& node);
std::unique_ptr<Layer> make_block_layer(StepBuilder& builder, const Node& node, ChainPosition position);

/// Runs a chain of elementwise nodes that starts from `x`, a block at a time.
std::unique_ptr<Layer> make_elementwise_layer(StepBuilder& builder, std::span<const NodeId> nodes, TensorId x);

}  // namespace edgewise::cpu_acc
