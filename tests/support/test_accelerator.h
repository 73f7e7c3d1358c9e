// An accelerator with set costs, gaps in its operators and, if wanted, a fault.
#pragma once

#include <map>
#include <set>
#include <string>

#include "backends/backend.h"

namespace edgewise::testing {

/// Operators go by Edgewise's names.
struct AcceleratorTraits {
  std::string name = "Test";
  std::set<std::string, std::less<>> lacks;
  std::map<std::string, double, std::less<>> seconds;  ///< For each node of that operator. Others are free.
  double transfer_seconds = 0;
  std::string faulty;  ///< The first value that this operator gives is 10 too high.
};

/// Computes a partition on the reference kernels, but only when its inputs change. So on repeated runs it takes just
/// its set costs, and can beat the CPU.
class TestAccelerator final : public Backend {
 public:
  explicit TestAccelerator(AcceleratorTraits traits) : traits_(std::move(traits)) {}

  std::string_view name() const override { return traits_.name; }
  bool is_accelerator() const override { return true; }
  std::vector<Capability> capabilities() const override { return {}; }
  std::optional<std::string> refusal(const CompileContext& context, const Node& node) const override;
  std::vector<Step> compile(const CompileContext& context, std::span<const NodeId> nodes) const override;

  /// By all of them, in this process.
  static inline int partitions_compiled = 0;

 private:
  AcceleratorTraits traits_;
};

}  // namespace edgewise::testing
