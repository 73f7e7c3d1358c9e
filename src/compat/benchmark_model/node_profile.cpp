#include "compat/benchmark_model/node_profile.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"

namespace edgewise::compat::benchmark {
namespace {

using Row = NodeProfile::Row;

/// "[output, output]:index" of the last node that the step stands for.
std::string row_name(const LoadedModel& model, const StepReport& step) {
  if (step.origins.empty()) return fmt::format("[{} {}]", step.backend, step.kernel);
  const SourceNode* node = step.origins.back();
  for (const SourceGraph& graph : model.source().graphs) {
    const SourceNode* first = graph.nodes.data();
    if (std::less()(node, first) || !std::less()(node, first + graph.nodes.size())) continue;
    std::vector<std::string> outputs;
    for (const TensorId id : node->outputs) {
      if (id != kNoTensor) outputs.push_back(graph.tensors[id].info.name);
    }
    return fmt::format("[{}]:{}", join(outputs, ", "), node - first);
  }
  return "[" + node->name + "]";
}

std::string row_type(const StepReport& step) {
  std::vector<std::string> ops;
  for (const std::string& op : step.model_ops) {
    if (std::ranges::count(ops, op) == 0) ops.push_back(op);
  }
  return ops.empty() ? step.op : join(ops, "+");
}

/// Commas would start a new cell, and these first characters a formula.
std::string csv_text(std::string_view text) {
  std::string cell = printable(text);
  std::ranges::replace(cell, ',', '\t');
  std::ranges::replace(cell, '"', '\'');
  return cell.find_first_of("=+-@") == 0 ? "'" + cell : cell;
}

class Tables {
 public:
  Tables(const NodeProfile& profile, bool csv) : profile_(profile), csv_(csv) {
    for (const Row& row : profile.rows) total_ += row.per_run();
  }

  std::string text() const {
    constexpr size_t kTop = 10;
    std::vector<Row> slowest = profile_.rows;
    std::ranges::stable_sort(slowest, std::greater(), &Row::per_run);
    slowest.resize(std::min(slowest.size(), kTop));
    const size_t count = profile_.rows.size();
    return by_node("Run Order", profile_.rows) + by_node("Top by Computation Time", slowest) +
           fmt::format(
               "Number of nodes executed: {}\n{}Timings (microseconds): {}\nMemory (bytes): count=0\n{} nodes "
               "observed\n\n",
               count, by_type(), profile_.runs.text(false), count);
  }

 private:
  static std::string title(std::string_view name) { return fmt::format("{0:=<30} {1} {0:=<30}\n", "", name); }
  double percent(double time) const { return total_ > 0 ? 100 * time / total_ : 0; }

  std::string by_node(std::string_view name, const std::vector<Row>& rows) const {
    std::string text = title(name);
    text += csv_ ? "node type, first, avg_ms, %, cdf%, mem KB, times called, name\n"
                 : fmt::format("\t{:>40}\t{:>9}\t{:>9}\t{:>8}\t{:>8}\t{:>10}\t{:>9}\t[Name]\n", "[node type]",
                               "[first]", "[avg ms]", "[%]", "[cdf%]", "[mem KB]", "[times called]");
    double sum = 0;
    for (const Row& row : rows) {
      sum += row.per_run();
      const auto calls = std::llround(row.calls);
      text += csv_ ? fmt::format("{}, {:g}, {:g}, {:g}%, {:g}%, 0, {}, {}\n", csv_text(row.type), row.first / 1e3,
                                 row.mean / 1e3, percent(row.per_run()), percent(sum), calls, csv_text(row.name))
                   : fmt::format("\t{:>40}\t{:9.3f}\t{:9.3f}\t{:7.3f}%\t{:7.3f}%\t{:10.3f}\t{:9}\t{}\n",
                                 printable(row.type), row.first / 1e3, row.mean / 1e3, percent(row.per_run()),
                                 percent(sum), 0.0, calls, printable(row.name));
    }
    return text + "\n";
  }

  std::string by_type() const {
    struct Sum {
      int count = 0;
      double time = 0;
      double calls = 0;
    };
    std::map<std::string, Sum> sums;
    for (const Row& row : profile_.rows) {
      Sum& sum = sums[row.type];
      sum = {sum.count + 1, sum.time + row.per_run(), sum.calls + row.calls};
    }
    std::vector<std::pair<std::string, Sum>> types(sums.begin(), sums.end());
    std::ranges::stable_sort(types, std::greater(), [](const auto& type) { return type.second.time; });
    std::string text = title("Summary by node type");
    text += csv_ ? "node type, count, avg_ms, avg %, cdf %, mem KB, times called\n"
                 : fmt::format("\t{:>40}\t{:>9}\t{:>10}\t{:>11}\t{:>11}\t{:>10}\t{:>10}\n", "[Node type]", "[count]",
                               "[avg ms]", "[avg %]", "[cdf %]", "[mem KB]", "[times called]");
    double so_far = 0;
    for (const auto& [type, sum] : types) {
      so_far += sum.time;
      const auto calls = std::llround(sum.calls);
      text += csv_ ? fmt::format("{}, {}, {:g}, {:g}%, {:g}%, 0, {}\n", csv_text(type), sum.count, sum.time / 1e3,
                                 percent(sum.time), percent(so_far), calls)
                   : fmt::format("\t{:>40}\t{:9}\t{:10.3f}\t{:10.3f}%\t{:10.3f}%\t{:10.3f}\t{:9}\n", printable(type),
                                 sum.count, sum.time / 1e3, percent(sum.time), percent(so_far), 0.0, calls);
    }
    return text + "\n";
  }

  const NodeProfile& profile_;
  bool csv_;
  double total_ = 0;
};

}  // namespace

NodeProfile NodeProfile::of_runs(const LoadedModel& model, const PlanReport& first, const PlanReport& last,
                                 Timings runs) {
  const auto per_call = [](const StepReport& step) {
    return 1e6 * step.seconds / static_cast<double>(std::max<int64_t>(step.calls, 1));
  };
  NodeProfile profile{.runs = std::move(runs)};
  for (size_t i = 0; i < last.steps.size(); ++i) {
    const StepReport& step = last.steps[i];
    const bool ran_first = i < first.steps.size() && first.steps[i].origins == step.origins;
    profile.rows.push_back({row_type(step), row_name(model, step), per_call(ran_first ? first.steps[i] : step),
                            per_call(step),
                            static_cast<double>(step.calls) / static_cast<double>(profile.runs.count())});
  }
  return profile;
}

std::string profile_tables(const NodeProfile& profile, bool csv) { return Tables(profile, csv).text(); }

}  // namespace edgewise::compat::benchmark
