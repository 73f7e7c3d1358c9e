#include "cli/measure/html_report.h"

#include <algorithm>

#include "base/error.h"
#include "cli/common/html.h"
#include "cli/common/text.h"
#include "cli/measure/bench.h"
#include "cli/measure/comparison.h"
#include "cli/measure/html_charts.h"

namespace edgewise::cli {
namespace {

constexpr std::string_view kChartsStyle =
    R"(.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(320px, 1fr)); gap: 0 28px; }
.bars { display: grid; grid-template-columns: fit-content(45%) 1fr auto; gap: 3px 10px; align-items: center; font-size: 13px; }
.bars span { white-space: nowrap; overflow: hidden; text-overflow: ellipsis; }
.bars div { position: relative; height: 15px; }
.bars b { display: block; height: 100%; min-width: 1px; }
.bars i { position: absolute; top: 6px; height: 3px; background: currentColor; }
svg { display: block; width: 100%; background: #8881; }
rect { stroke: Canvas; stroke-width: 0.5px; vector-effect: non-scaling-stroke; }
rect:hover { opacity: 0.6; }
.axis { display: flex; justify-content: space-between; }
)";

std::string busiest_backend(const Json& result) {
  const std::vector<Json> shares = result["coverage"].items();
  const auto most =
      std::ranges::max_element(shares, {}, [](const Json& share) { return share["multiply_adds"].number(); });
  return most != shares.end() ? (*most)["backend"].text() : "";
}

std::string overview(const std::vector<Json>& results) {
  std::vector<Bar> latencies;
  std::vector<Bar> starts;
  std::vector<Bar> memories;
  for (const Json& result : results) {
    const Json latency = result["latency_ms"];
    if (latency.is_null()) continue;
    const std::string label = Combination::of(result).label();
    const std::string backend = busiest_backend(result);
    const double median = latency["median"].number();
    const auto bound = [&](const char* key) { return latency[key].is_null() ? 0 : latency[key].number(); };
    latencies.push_back({label, median, duration(median), backend, bound("low"), bound("high")});
    starts.push_back({label, result["init_ms"].number(), duration(result["init_ms"].number()), backend});
    const Json peak = result["peak_memory_bytes"];
    memories.push_back({label, peak.number(), byte_count(peak.integer()), backend});
  }
  const std::string table = html_table(comparison_cells(results));
  if (latencies.size() < 2) return table;
  return table + html_block("Latency", bar_chart(latencies)) + html_block("Start-up", bar_chart(starts)) +
         html_block("Peak memory", bar_chart(memories));
}

std::string operator_chart(const Json& profile) {
  constexpr size_t kMostBars = 12;
  std::vector<Bar> bars;
  for (const Json& row : profile["operators"].items()) {
    if (bars.size() == kMostBars) break;
    bars.push_back({fmt::format("{} × {}", row["steps"].integer(), row["op"].text()), row["ms"].number(),
                    duration(row["ms"].number()) + ", " + percentage(row["share"].number()), row["backend"].text()});
  }
  return bar_chart(bars);
}

std::string step_table(const Json& profile) {
  std::vector<std::vector<std::string>> rows = {{"ms", "share", "operator", "backend", "kernel", "nodes", "refusals"}};
  for (const Json& step : profile["steps"].items()) {
    rows.push_back({fmt::format("{:.4f}", step["ms"].number()), percentage(step["share"].number()), step["op"].text(),
                    step["backend"].text(), step["kernel"].text(), join(texts_of(step["nodes"]), " + "),
                    join(texts_of(step["refusals"]), "; ")});
  }
  return "<details><summary>Every step</summary>" + html_table(rows) + "</details>\n";
}

std::string section(const Json& result) {
  const std::string heading = "<h2>" + html_text(Combination::of(result).label()) + "</h2>";
  if (!result["failure"].is_null())
    return heading + R"(<p class="failure">)" + html_text(result["failure"].text()) + "</p>\n";
  if (!result["runtime"].is_null()) return "";  // Another runtime's row has no details.
  const Json machine = result["machine"];
  std::vector<std::string> facts = texts_of(machine["accelerators"]);
  facts.insert(facts.begin(), fmt::format("{} ({}), cores {}", machine["cpu"].text(), machine["architecture"].text(),
                                          result["cpus"].text()));
  facts.push_back("model SHA-256 " + result["model_sha256"].text().substr(0, 16));
  if (result["noisy"].boolean()) facts.emplace_back("the run was noisy");
  const Json profile = result["profile"];
  const Json arena = result["arena"];
  std::string html = heading + "<p>" + html_text(join(facts, " · ")) + R"(</p><div class="columns">)" +
                     html_block("Latency of each run", latency_chart(result["percentiles_ms"]));
  if (!arena.is_null())
    html += html_block("Arena over time, " + byte_count(arena["bytes"].integer()), arena_chart(arena));
  return html + "</div>" + html_block("Which backend ran what", placement_chart(profile)) +
         html_block("Time per operator", operator_chart(profile)) + step_table(profile);
}

}  // namespace

std::string html_report(const std::vector<Json>& results) {
  std::string html = overview(results);
  for (const Json& result : results) html += section(result);
  return html_page(html, kChartsStyle);
}

}  // namespace edgewise::cli
