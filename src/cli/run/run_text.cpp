#include "cli/run/run_text.h"

#include <cmath>

#include "cli/common/text.h"
#include "graph/types.h"

namespace edgewise::cli {
namespace {

std::string score_text(double score) { return fmt::format("{:.4f}", score); }
/// Whole numbers, which may be indices or counts, keep all their digits.
std::string number_text(double value) {
  return value == std::trunc(value) && std::abs(value) < 1e16 ? fmt::format("{:.0f}", value)
                                                              : fmt::format("{:.5g}", value);
}

std::string notes_text(const Notes& notes) {
  return notes.empty() ? "" : fmt::format("  ({})\n", printable(join(notes, "; ")));
}

std::string content_text(const Classification& classification, const TensorType& /*type*/) {
  Table table("rr");
  table.add({"score", "class", classification.top[0].label.empty() ? "" : "label"});
  for (const ScoredClass& entry : classification.top) {
    table.add({score_text(entry.score), std::to_string(entry.index), entry.label});
  }
  return table.text();
}

std::string content_text(const Detections& detections, const TensorType& /*type*/) {
  if (detections.found.empty()) return "  nothing found\n";
  const auto edge = [&](double value) { return fmt::format("{:.{}f}", value, detections.in_picture ? 0 : 3); };
  Table table("rrlrrrr");
  table.add(
      {"score", "class", detections.found[0].what.label.empty() ? "" : "label", "left", "top", "right", "bottom"});
  for (const Detection& box : detections.found) {
    table.add({score_text(box.what.score), std::to_string(box.what.index), box.what.label, edge(box.left),
               edge(box.top), edge(box.right), edge(box.bottom)});
  }
  return table.text();
}

std::string content_text(const Segmentation& segmentation, const TensorType& /*type*/) {
  Table table("rr");
  table.add({"pixels", "class", segmentation.shares.empty() || segmentation.shares[0].label.empty() ? "" : "label"});
  for (const ScoredClass& share : segmentation.shares) {
    table.add({percentage(share.score), std::to_string(share.index), share.label});
  }
  return table.text();
}

/// A row for each run of the last axis.
std::string values_text(const std::vector<double>& values, const TensorType& type) {
  constexpr int64_t kWidestRow = 12;
  const int64_t last = type.rank() > 0 ? type.shape.back() : 1;
  const int64_t width = last > 1 && last <= kWidestRow ? last : 8;
  Table table(std::string(width, 'r'));
  std::vector<std::string> row;
  for (size_t i = 0; i < values.size(); ++i) {
    row.push_back(number_text(values[i]));
    if (std::ssize(row) == width || i + 1 == values.size()) table.add(std::exchange(row, {}));
  }
  return table.text();
}

std::string range_text(const Summary& summary, const TensorType& type) {
  if (summary.finite == 0) return type.size() == 0 ? "no values" : "no finite values";
  const int64_t others = type.size() - summary.finite;
  return fmt::format("min {}, mean {}, max {} at {}{}", number_text(summary.min), number_text(summary.mean),
                     number_text(summary.max), Dims{summary.max_at},
                     others > 0 ? fmt::format("; {} values are NaN or infinite", with_commas(others)) : "");
}

std::string content_text(const Summary& summary, const TensorType& type) {
  if (!summary.strings.empty()) return "  " + printable(join(summary.strings, ", ")) + "\n";
  return values_text(summary.values, type) + (type.size() == 1 ? "" : "  " + range_text(summary, type) + "\n");
}

std::string heading_text(const Finding& finding) {
  return fmt::format("\nOutput '{}', {}\n{}", printable(finding.output), finding.type, notes_text(finding.notes));
}

std::string windows_text(const RunResult& result) {
  std::string text;
  std::vector<std::string> headings = {"seconds"};
  for (const Finding& finding : result.windows[0].findings) {
    text += heading_text(finding);
    headings.push_back(finding.output);
  }
  Table table("r");
  table.add(headings);
  for (const WindowFindings& window : result.windows) {
    std::vector<std::string> row = {fmt::format("{:.3f}", window.start_seconds)};
    for (const Finding& finding : window.findings) row.push_back(brief_text(finding));
    table.add(row);
  }
  text += table.section("Windows");
  for (const Activity& activity : result.activities) {
    text += fmt::format("\n{}: highest {} at {:.3f} s; {} of {} windows above {:g}\n", printable(activity.output),
                        score_text(activity.highest), activity.highest_at_seconds, activity.windows_above,
                        result.windows.size(), activity.threshold);
  }
  return text;
}

}  // namespace

std::string brief_text(const Finding& finding) {
  constexpr size_t kMostValues = 8;
  std::vector<std::string> parts;
  if (const auto* summary = std::get_if<Summary>(&finding.content)) {
    if (!summary->strings.empty()) return join(summary->strings, "; ");
    if (summary->values.empty() || summary->values.size() > kMostValues) return range_text(*summary, finding.type);
    const bool is_score = summary->values.size() == 1 && (is_float(finding.type.element) || is_quantized(finding.type));
    for (const double value : summary->values) parts.push_back(is_score ? score_text(value) : number_text(value));
    return join(parts, " ");
  }
  if (const auto* classification = std::get_if<Classification>(&finding.content)) {
    for (const ScoredClass& entry : classification->top) parts.push_back(score_text(entry.score) + " " + entry.name());
  } else if (const auto* detections = std::get_if<Detections>(&finding.content)) {
    for (const Detection& box : detections->found) {
      const int digits = detections->in_picture ? 0 : 3;
      parts.push_back(fmt::format("{1} {2} at {3:.{0}f} {4:.{0}f} {5:.{0}f} {6:.{0}f}", digits,
                                  score_text(box.what.score), box.what.name(), box.left, box.top, box.right,
                                  box.bottom));
    }
  } else {
    for (const ScoredClass& share : std::get<Segmentation>(finding.content).shares) {
      parts.push_back(percentage(share.score) + " " + share.name());
    }
  }
  return parts.empty() ? "nothing found" : join(parts, "; ");
}

std::string to_text(const std::vector<FedInput>& inputs) {
  std::string text;
  for (auto input = inputs.begin(); input != inputs.end();) {
    // A decoder's dozens of caches share a line.
    constexpr ptrdiff_t kFewestAbridged = 4;
    const auto differs = std::find_if(input, inputs.end(), [&](const FedInput& other) {
      return other.source || other.type != input->type || other.notes != input->notes;
    });
    const ptrdiff_t count = differs - input >= kFewestAbridged ? differs - input : 1;
    const std::string names = count == 1 ? fmt::format("Input '{}'", input->name)
                                         : fmt::format("{} inputs, '{}' to '{}'", count, input->name, differs[-1].name);
    text += fmt::format("{}, {}{}\n{}", printable(names), input->type,
                        input->source ? ": " + printable(*input->source) : "", notes_text(input->notes));
    input += count;
  }
  return text;
}

std::string to_text(const RunResult& result) {
  std::string text = to_text(result.inputs);
  for (const Finding& finding : result.findings) {
    text += heading_text(finding);
    text += std::visit([&](const auto& content) { return content_text(content, finding.type); }, finding.content);
  }
  if (!result.windows.empty()) text += windows_text(result);
  Table files;
  for (const std::string& path : result.files) files.add({path});
  return text + files.section("Wrote");
}

}  // namespace edgewise::cli
