#include "compat/onnx_test_runner/onnx_test_runner.h"

#include <algorithm>
#include <cstdio>
#include <map>
#include <ostream>
#include <set>

#include <fmt/format.h>

#include "base/error.h"
#include "compat/onnx_test_runner/run_case.h"
#include "runtime/settings.h"

namespace edgewise::compat {
namespace test_runner {
namespace {

constexpr int kFailure = 255;

std::string joined(const std::set<std::string>& names) { return printable(fmt::format("{}", fmt::join(names, ", "))); }

class Summary {
 public:
  void add(const Case& test, const CaseResult& result) {
    ++models_;
    for (const Verdict& verdict : result.verdicts) {
      ++data_sets_;
      ++counts_[verdict.outcome];
      if (verdict.outcome == Outcome::Succeeded) continue;
      const bool failed = verdict.outcome != Outcome::NotImplemented;
      (failed ? failed_operators_ : missing_operators_).insert(result.operators.begin(), result.operators.end());
      if (failed) failed_cases_.insert(test.name);
    }
  }

  /// Scripts parse this, so it keeps the original's uneven spacing.
  void print(std::ostream& out) const {
    constexpr std::pair<Outcome, std::string_view> kFailures[] = {
        {Outcome::InvalidGraph, "Graph is invalid:"},
        {Outcome::LoadFailed, "Got exception while loading model: "},
        {Outcome::RunFailed, "Got exception while running: "},
        {Outcome::ResultDiffers, "Result differs: "},
        {Outcome::Other, "Other reason:"},
    };
    out << "result: \n\tModels: " << models_ << "\n\tTotal test cases: " << data_sets_
        << "\n\t\tSucceeded: " << count(Outcome::Succeeded)
        << "\n\t\tNot implemented: " << count(Outcome::NotImplemented)
        << "\n\t\tFailed: " << data_sets_ - count(Outcome::Succeeded) - count(Outcome::NotImplemented) << '\n';
    for (const auto& [outcome, label] : kFailures) {
      if (count(outcome) > 0) out << "\t\t\t" << label << count(outcome) << '\n';
    }
    out << "\tStats by Operator type:\n\t\tNot implemented(" << missing_operators_.size()
        << "): " << joined(missing_operators_) << "\n\t\tFailed:" << joined(failed_operators_)
        << "\nFailed Test Cases:" << joined(failed_cases_) << '\n';
  }

  const std::set<std::string>& failed_cases() const { return failed_cases_; }

 private:
  size_t count(Outcome outcome) const { return counts_.contains(outcome) ? counts_.at(outcome) : 0; }

  size_t models_ = 0;
  size_t data_sets_ = 0;
  std::map<Outcome, size_t> counts_;
  std::set<std::string> missing_operators_;
  std::set<std::string> failed_operators_;
  std::set<std::string> failed_cases_;
};

void log(std::ostream& stream, std::string_view line) { stream << printable(line) << '\n'; }

std::vector<Case> choose_cases(const Options& options, std::ostream& out, std::ostream& err) {
  std::vector<Case> chosen;
  for (Case& test : find_cases(options.folders)) {
    if (!options.names.empty() && std::ranges::count(options.names, test.name) == 0) continue;
    if (test.data_sets.empty()) {
      log(err, fmt::format("Skip test case:: {} has no folder of test data beside it", test.model));
    } else if (test.model.ends_with(".ort")) {
      log(err, fmt::format("Skip test case:: {} is in ONNX Runtime's private format", test.model));
    } else {
      log(out, fmt::format("Load Test Case: {} in {}", test.name, test.folder));
      chosen.push_back(std::move(test));
    }
  }
  for (const std::string& name : options.names) {
    if (std::ranges::count(chosen, name, &Case::name) == 0)
      fail(ErrorKind::InvalidArgument, "there is no case '{}'", name);
  }
  if (chosen.empty()) fail(ErrorKind::InvalidArgument, "no .onnx file with test data was found");
  return chosen;
}

void log_case(const Case& test, const CaseResult& result, const Options& options, std::ostream& err) {
  double seconds = 0;
  double runs = 0;
  for (size_t i = 0; i < result.verdicts.size(); ++i) {
    const Verdict& verdict = result.verdicts[i];
    if (!verdict.detail.empty() || options.verbose) {
      log(err, fmt::format("{}: {}", test.data_sets[i], verdict.detail.empty() ? "passed" : verdict.detail));
    }
    seconds += verdict.seconds;
    if (verdict.seconds > 0) runs += options.repeats;
  }
  if (runs == 0) return;
  log(err, fmt::format("Test {} finished in {:.3g} seconds, took {:.3g} for each input", test.name, seconds,
                       seconds / runs));
}

int run(const Options& options, std::ostream& out, std::ostream& err) {
  // A wrong setting in the environment is one error, not one per model.
  const Settings checked(options.session);
  if (options.pause) {
    out << "Enter to continue..." << std::endl;
    std::getchar();
  }
  const Tolerances tolerances(options.absolute_tolerance, options.relative_tolerance);
  Summary summary;
  run_cases(choose_cases(options, out, err), options, tolerances, [&](const Case& test, const CaseResult& result) {
    log_case(test, result, options, err);
    summary.add(test, result);
  });
  summary.print(out);
  out.flush();
  for (const std::string& name : summary.failed_cases()) log(err, fmt::format("test {} failed, please fix it", name));
  return summary.failed_cases().empty() ? 0 : kFailure;
}

}  // namespace
}  // namespace test_runner

int onnx_test_runner_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err) {
  bool understood = false;
  try {
    const test_runner::Options options = test_runner::parse_options(arguments);
    understood = true;
    if (!options.help) return test_runner::run(options, out, err);
    out << test_runner::usage();
    return 0;
  } catch (const std::exception& error) {
    test_runner::log(err,
                     fmt::format("onnx_test_runner: {}{}", error.what(), understood ? "" : "; -h lists the options"));
    return test_runner::kFailure;
  }
}

}  // namespace edgewise::compat
