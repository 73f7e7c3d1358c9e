#include "cli/run/row_writer.h"

#include <ostream>

#include "base/text.h"
#include "cli/common/json.h"
#include "cli/run/run.h"
#include "cli/run/run_text.h"
#include "media/table_rows.h"

namespace edgewise::cli {
namespace {

/// The first that any output puts at its top.
const ScoredClass* best_class(const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) {
    const auto* classes = std::get_if<Classification>(&finding.content);
    const auto* boxes = std::get_if<Detections>(&finding.content);
    if (classes != nullptr && !classes->top.empty()) return &classes->top.front();
    if (boxes != nullptr && !boxes->found.empty()) return &boxes->found.front().what;
  }
  return nullptr;
}

std::string all_in_brief(const std::vector<Finding>& findings) {
  std::vector<std::string> parts;
  for (const Finding& finding : findings)
    parts.push_back((findings.size() > 1 ? finding.output + ": " : "") + brief_text(finding));
  return join(parts, " | ");
}

std::string moment_of(const ResultRow& row) {
  return row.frame ? std::to_string(*row.frame) : row.start_seconds ? fmt::format("{:.3f}", *row.start_seconds) : "";
}

std::string row_as_text(const ResultRow& row) {
  const std::string moment = row.frame           ? "  frame " + moment_of(row)
                             : row.start_seconds ? "  " + moment_of(row) + " s"
                                                 : "";
  const std::string result = row.error.empty() ? all_in_brief(row.findings) : "error: " + row.error;
  return printable(row.source + moment + "  " + result) + "\n";
}

std::string row_as_csv(const ResultRow& row) {
  const ScoredClass* best = best_class(row.findings);
  return csv_row({row.source, moment_of(row), best != nullptr ? std::to_string(best->index) : "",
                  best != nullptr ? best->label : "", best != nullptr ? fmt::format("{:.6g}", best->score) : "",
                  all_in_brief(row.findings), row.error});
}

std::string row_as_json(const ResultRow& row) {
  Json json = {{"input", row.source}};
  if (row.frame) json.set("frame", *row.frame);
  if (row.start_seconds) json.set("start_seconds", *row.start_seconds);
  json.set(row.error.empty() ? "outputs" : "error",
           row.error.empty() ? array_of(row.findings, finding_json) : row.error);
  return json.dump(/*indented=*/false);
}

}  // namespace

std::string RowWriter::opening() const {
  if (format_ == RowFormat::Csv) return csv_row({"input", "at", "class", "label", "score", "result", "error"});
  if (format_ != RowFormat::Json) return "";
  const std::string empty = json_document({{"model", model_}, {"results", Json::array()}});
  return empty.substr(0, empty.rfind(']')) + "\n";
}

void RowWriter::write(const ResultRow& row) {
  out_ << (!has_begun_ ? opening() : format_ == RowFormat::Json ? ",\n" : "");
  has_begun_ = true;
  if (format_ == RowFormat::Text) out_ << row_as_text(row);
  if (format_ == RowFormat::Csv) out_ << row_as_csv(row);
  if (format_ == RowFormat::Json) out_ << "    " << row_as_json(row);
  if (format_ == RowFormat::JsonLines) out_ << row_as_json(row) << '\n';
  if (!out_.flush()) fail(ErrorKind::File, "cannot write to standard output");
}

void RowWriter::finish() {
  if (format_ == RowFormat::Json) out_ << "\n  ]\n}\n";
}

}  // namespace edgewise::cli
