#include <algorithm>
#include <set>
#include <span>

#include "base/error.h"
#include "base/os/path.h"
#include "cli/common/text.h"
#include "cli/evaluate/score_reports.h"
#include "cli/measure/bench.h"

namespace edgewise::cli {
namespace {

constexpr size_t kRowsShown = 5;

std::string share_text(const Json& share) { return share.is_null() ? "" : percentage(share.number()); }

std::string interval_text(const Json& interval) {
  const std::vector<Json> ends = interval.items();
  return ends.empty() ? "" : fmt::format("{:.1f} to {:.1f}", 100 * ends[0].number(), 100 * ends[1].number());
}

/// The files' names, or their paths if two have the same.
std::vector<std::string> short_names(const std::vector<Json>& models) {
  std::vector<std::string> paths;
  std::vector<std::string> names;
  for (const Json& model : models) {
    const std::string& path = paths.emplace_back(model["model"].text());
    names.push_back(file_name_of(path));
  }
  return std::set(names.begin(), names.end()).size() == names.size() ? names : paths;
}

std::string confused_text(const Json& model, const std::string& name) {
  Table table("r");
  size_t shown = 0;
  for (const Json& cell : model["confusion"].items()) {
    if (cell["truth_index"].integer() == cell["predicted_index"].integer() || shown++ >= kRowsShown) continue;
    table.add({with_commas(cell["count"].integer()), cell["truth"].text(), "taken for", cell["predicted"].text()});
  }
  return table.section("Most confused by " + printable(name));
}

Table table_of(std::vector<std::vector<std::string>> cells, std::string_view alignment) {
  Table table(alignment);
  for (std::vector<std::string>& row : cells) table.add(std::move(row));
  return table;
}

}  // namespace

std::vector<std::vector<std::string>> score_cells(const Json& result) {
  using Format = std::string (*)(const Json&);
  struct Column {
    const char* key;
    const char* heading;
    Format format = share_text;
  };
  constexpr Column kColumns[] = {
      {"top1", "top-1"},
      {"top1_interval", "95% CI", interval_text},
      {"top5", "top-5"},
      {"top5_interval", "95% CI", interval_text},
      {"map", "mAP"},
      {"map50", "at 0.5"},
      {"map75", "at 0.75"},
      {"agreement", "agrees with first"},
      {"difference", "outputs differ by"},
      {"latency_ms", "latency", [](const Json& ms) { return duration(ms.number()); }},
      {"file_bytes", "size", [](const Json& bytes) { return byte_count(bytes.integer()); }},
  };
  const std::vector<Json> models = result["models"].items();
  std::vector<std::vector<std::string>> cells = {{"model"}};
  for (const std::string& name : short_names(models)) cells.push_back({name});
  for (const Column& column : kColumns) {
    if (std::ranges::all_of(models, [&](const Json& model) { return model[column.key].is_null(); })) continue;
    cells[0].emplace_back(column.heading);
    for (size_t m = 0; m < models.size(); ++m) {
      const Json value = models[m][column.key];
      cells[1 + m].push_back(value.is_null() ? "" : column.format(value));
    }
  }
  return cells;
}

std::vector<std::vector<std::string>> disagreement_cells(const Json& result, size_t most) {
  const std::vector<Json> disputed = result["disagreements"].items();
  if (disputed.empty()) return {};
  const bool has_truth = !disputed[0]["truth"].is_null();
  std::vector<std::vector<std::string>> cells = {{"input", has_truth ? "truth" : ""}};
  std::ranges::copy(short_names(result["models"].items()), std::back_inserter(cells[0]));
  for (const Json& entry : std::span(disputed).first(std::min(most, disputed.size()))) {
    auto& row = cells.emplace_back(std::vector{entry["input"].text(), has_truth ? entry["truth"].text() : ""});
    std::ranges::copy(texts_of(entry["predicted"]), std::back_inserter(row));
  }
  return cells;
}

std::string scores_text(const Json& result) {
  const size_t skipped = result["skipped"].items().size();
  std::string text = fmt::format("Scored {} inputs{}\n", with_commas(result["inputs"].integer()),
                                 skipped > 0 ? fmt::format(", with {} skipped", skipped) : "");
  const std::vector<Json> models = result["models"].items();
  const std::vector<std::string> names = short_names(models);
  for (size_t m = 0; m < models.size(); ++m) {
    const std::string notes = join(texts_of(models[m]["notes"]), "; ");
    if (!notes.empty()) text += printable(fmt::format("  {}: {}", names[m], notes)) + "\n";
  }
  text += "\n" + table_of(score_cells(result), "lrrrrrrrrrrr").text();
  for (size_t m = 0; m < models.size(); ++m) text += confused_text(models[m], names[m]);
  if (const Json count = result["disagreement_count"]; !count.is_null()) {
    text += table_of(disagreement_cells(result, kRowsShown), "")
                .section(fmt::format("The models disagree on {}{}", with_commas(count.integer()),
                                     count.integer() > static_cast<int64_t>(kRowsShown) ? ", which --json lists" : ""));
  }
  return text;
}

}  // namespace edgewise::cli
