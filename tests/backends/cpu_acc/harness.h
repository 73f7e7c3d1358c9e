// Running random graphs on CpuAcc, with every instruction set that this CPU has, against the reference kernels.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "backends/cpu_acc/kernel_table.h"
#include "tests/support/random_graph.h"

namespace edgewise::testing {

/// Emulation is slow, so EDGEWISE_TEST_ISAS may name the only instruction sets to test, with commas.
bool is_under_test(const cpu_acc::KernelTable& kernels);

/// Builds this many graphs, each of which returns its output, and checks them in both modes, on 1 thread and on 2 to 8.
/// Returns the names of the kernels that ran, without the instruction set, so that a test can tell what it covered.
std::set<std::string> check_random_graphs(int count, const std::function<TensorId(Case&)>& build);

}  // namespace edgewise::testing
