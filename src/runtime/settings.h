#pragma once

#include "edgewise/session.h"
#include "plan/partitions.h"
#include "plan/specializer.h"

namespace edgewise {

/// Every backend in this build, accelerators first. Making one does not start its device.
Backends all_backends(const SessionOptions& options = {});

/// A list as a user typed it, in the backends' own spelling. Blank gives the default.
/// Throws InvalidArgument for an unknown name.
std::string canonical_backend_list(std::string_view list, const SessionOptions& options = {});

/// While it lives, sessions can name one more backend. For tests, which plant faults and set costs.
class ExtraBackend {
 public:
  using Factory = std::function<std::unique_ptr<const Backend>()>;

  explicit ExtraBackend(Factory make);
  ExtraBackend(const ExtraBackend&) = delete;
  ExtraBackend& operator=(const ExtraBackend&) = delete;
  ~ExtraBackend();
};

/// A session's options, checked, with the environment's defaults filled in.
struct Settings {
  explicit Settings(const SessionOptions& options);

  std::vector<const Backend*> accelerators() const;
  /// Whether all the backends do.
  bool take_traced_graphs() const;
  /// The one that claims a model's own nodes, or null.
  const Backend* claiming_backend() const;

  Backends backends;  ///< In priority order. Ends with CpuRef unless the session is strict.
  int threads;
  bool exact;
  bool fp16;
  bool strict;
  double timeout_seconds;
  bool measured = false;  ///< The list had `auto`: accelerators keep only what they make faster.
  bool waits_for_accelerators;
  PartitionLimits partition_limits;
  CustomOperators custom_operators;
};

}  // namespace edgewise
