#pragma once

#include <memory>
#include <optional>

#include "backends/backend.h"
#include "backends/npu/vendor_delegate.h"

namespace edgewise {

/// Runs nodes on whatever a vendor's TFLite delegate drives. It takes only whole nodes: see npu/offering.h.
class Npu final : public Backend {
 public:
  /// A blank path stands for EDGEWISE_NPU_DELEGATE, else the vendors' usual libraries; no options stand for
  /// EDGEWISE_NPU_OPTIONS. Nothing is loaded until `absence` is asked.
  explicit Npu(npu::Library library = {});

  std::string_view name() const override { return "Npu"; }
  std::optional<std::string> refusal(const CompileContext& context, const Node& node) const override;
  std::vector<Step> compile(const CompileContext& context, std::span<const NodeId> nodes) const override;
  /// They are the vendor's to decide.
  std::vector<Capability> capabilities() const override { return {}; }

  bool is_accelerator() const override { return true; }
  std::optional<std::string> absence() const override;
  std::vector<std::string> devices() const override;
  bool claims_nodes() const override { return true; }
  std::unique_ptr<NodeClaimer> claimer(const NodeClaimer::Source& source) const override;

  /// Whether the caller or the environment names a library.
  bool is_named() const { return is_named_; }

 private:
  /// Shows the delegate a graph's whole nodes, and notes in each a reason if it is not claimed.
  void ask(Graph& graph, bool is_recurring) const;
  void find_library() const;

  mutable npu::Library library_;
  bool is_named_;
  mutable std::unique_ptr<npu::VendorDelegate> first_;  ///< Keeps the device open between the others.
  mutable std::optional<std::string> absence_;
};

}  // namespace edgewise
