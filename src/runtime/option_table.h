// The session's options as data. The C API, the Python module, the command line and validation all read this table, so
// a new option needs a member of SessionOptions and a row here.
#pragma once

#include <tuple>

#include "base/thread_pool.h"
#include "edgewise/session.h"

namespace edgewise {

/// Which commands offer an option.
enum class OptionScope {
  Graph,      ///< All that take a model.
  Session,    ///< Those that run one. `compare` takes several values of these.
  Backend,    ///< Those that run one.
  Driver,     ///< Those, and `devices`.
  Libraries,  ///< None.
};

template <typename Value>
struct Option {
  const char* name;  ///< As in SessionOptions.
  Value SessionOptions::*member;
  OptionScope scope;
  const char* flag = nullptr;
  const char* help = nullptr;
  const char* form = nullptr;  ///< How text is written, as in "NAME,...".
  int highest = 0;             ///< Of a number on the command line. The lowest is 0 everywhere.
};

template <typename Value, typename... Rest>
Option(const char*, Value SessionOptions::*, Rest...) -> Option<Value>;

// clang-format off
inline constexpr std::tuple kSessionOptions{
    Option{"signature", &SessionOptions::signature, OptionScope::Graph,
           "--signature", "Use this signature instead of the main graph", "NAME"},
    Option{"outputs", &SessionOptions::outputs, OptionScope::Graph,
           "--outputs", "Cut the graph at these tensors", "TENSOR,..."},
    Option{"backends", &SessionOptions::backends, OptionScope::Session,
           "--backends", "In priority order, with CpuRef implied last; or auto (default CpuAcc)", "NAME,..."},
    Option{"threads", &SessionOptions::threads, OptionScope::Session,
           "--threads", "0 suits the machine (default 1)", "N", kMaxThreads},
    Option{"exact", &SessionOptions::exact, OptionScope::Backend,
           "--exact", "Give CpuRef's bits on integer nodes"},
    Option{"fp16", &SessionOptions::fp16, OptionScope::Backend,
           "--fp16", "Allow float16 arithmetic where the hardware has it"},
    Option{"strict", &SessionOptions::strict, OptionScope::Backend,
           "--strict", "Fail rather than fall back to an unlisted backend"},
    Option{"timeout_seconds", &SessionOptions::timeout_seconds, OptionScope::Backend,
           "--timeout", "Fail if one run takes more than this many seconds", "X", 1'000'000'000},
    Option{"max_delegated_partitions", &SessionOptions::max_delegated_partitions, OptionScope::Backend,
           "--max-delegated-partitions", "Give an accelerator only this many, the largest (default: no limit)", "N",
           1'000'000},
    Option{"min_nodes_per_partition", &SessionOptions::min_nodes_per_partition, OptionScope::Backend,
           "--min-nodes-per-partition", "Leave smaller partitions off an accelerator", "N", 1'000'000},
    Option{"opencl_library", &SessionOptions::opencl_library, OptionScope::Driver,
           "--opencl-library", "The OpenCL driver for GpuAcc (default: the usual places)", "PATH"},
    Option{"opencl_device", &SessionOptions::opencl_device, OptionScope::Driver,
           "--opencl-device", "Its device, by number or by a part of its name (default: the first GPU)", "N|NAME"},
    Option{"wait_for_accelerators", &SessionOptions::wait_for_accelerators, OptionScope::Libraries},
    Option{"npu_delegate", &SessionOptions::npu_delegate, OptionScope::Driver,
           "--npu-delegate", "A vendor's TFLite delegate for Npu (default: the usual places)", "PATH"},
    Option{"npu_options", &SessionOptions::npu_options, OptionScope::Driver,
           "--npu-option", "An option for that delegate", "KEY=VALUE"},
    Option{"carry", &SessionOptions::carry, OptionScope::Libraries},
};
// clang-format on

template <typename Visit>
void for_each_option(Visit visit) {
  std::apply([&](const auto&... options) { (visit(options), ...); }, kSessionOptions);
}

}  // namespace edgewise
