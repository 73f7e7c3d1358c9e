// Running test cases.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "compat/onnx_test_runner/cases.h"
#include "compat/onnx_test_runner/options.h"
#include "compat/onnx_test_runner/tolerance.h"

namespace edgewise::compat::test_runner {

enum class Outcome { Succeeded, NotImplemented, InvalidGraph, LoadFailed, RunFailed, ResultDiffers, Other };

/// What became of one data set.
struct Verdict {
  Outcome outcome = Outcome::Succeeded;
  std::string detail;  ///< The cause of a failure, or a caveat to a success.
  double seconds = 0;  ///< In all its runs, without planning.
};

struct CaseResult {
  std::vector<Verdict> verdicts;  ///< One per data set.
  /// Those to blame if it does not pass: the unknown ones, or else the only one that the model has.
  std::set<std::string> operators;
};

/// Runs as many cases and data sets at once as the options allow, and shares the cores out among them.
/// `finished` is called as each case ends, by one thread at a time.
void run_cases(const std::vector<Case>& cases, const Options& options, const Tolerances& tolerances,
               FunctionRef<void(const Case&, const CaseResult&)> finished);

}  // namespace edgewise::compat::test_runner
