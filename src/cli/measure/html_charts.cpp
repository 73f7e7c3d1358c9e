#include "cli/measure/html_charts.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "cli/common/html.h"
#include "cli/common/text.h"
#include "cli/measure/bench.h"
#include "runtime/report.h"

namespace edgewise::cli {
namespace {

std::string_view colour_of(std::string_view backend) {
  if (backend == "CpuAcc") return "#3f7fbf";
  if (backend == "CpuRef") return "#e08a3c";
  if (backend == "GpuAcc") return "#4fa55b";
  return backend == kTransferOp ? "#999999" : "#9569bd";
}

/// In a picture that is 1 wide and 1 high, with y pointing up.
std::string rectangle(double x, double y, double width, double height, std::string_view colour, std::string_view tip) {
  return fmt::format(R"(<rect x="{:.5f}" y="{:.5f}" width="{:.5f}" height="{:.5f}" fill="{}"><title>{}</title></rect>)",
                     x, 1 - y - height, width, height, colour, html_text(tip));
}

std::string picture(int height, const std::string& shapes, std::string_view left, std::string_view right) {
  return fmt::format(R"(<svg viewBox="0 0 1 1" preserveAspectRatio="none" height="{}">{}</svg>)"
                     R"(<div class="axis"><span>{}</span><span>{}</span></div>)",
                     height, shapes, left, right);
}

}  // namespace

std::string bar_chart(const std::vector<Bar>& bars) {
  double longest = 1e-12;
  for (const Bar& bar : bars) longest = std::max({longest, bar.value, bar.high});
  std::string html = R"(<div class="bars">)";
  for (const Bar& bar : bars) {
    html += fmt::format(R"(<span title="{0}">{0}</span><div><b style="width:{1:.2f}%;background:{2}"></b>)",
                        html_text(bar.label), 100 * bar.value / longest, colour_of(bar.backend));
    if (bar.high > 0) {
      html += fmt::format(R"(<i style="left:{:.2f}%;width:{:.2f}%"></i>)", 100 * bar.low / longest,
                          100 * (bar.high - bar.low) / longest);
    }
    html += fmt::format("</div><span>{}</span>", html_text(bar.figure));
  }
  return html + "</div>";
}

std::string latency_chart(const Json& percentiles) {
  constexpr int kBins = 30;
  std::vector<double> times;
  for (const Json& time : percentiles.items()) times.push_back(time.number());
  times.resize(96);  // A few stray runs would squeeze the rest into a corner.
  const double width = std::max(times.back() - times.front(), 1e-9) / kBins;
  std::vector<int> counts(kBins);
  for (const double time : times) ++counts[std::clamp(static_cast<int>((time - times.front()) / width), 0, kBins - 1)];
  const double most = std::ranges::max(counts);
  std::string shapes;
  for (int bin = 0; bin < kBins; ++bin) {
    shapes += rectangle(1.0 * bin / kBins, 0, 1.0 / kBins, counts[bin] / most, "#7a93ab",
                        fmt::format("{}% of runs, from {}", counts[bin], duration(times.front() + bin * width)));
  }
  return picture(130, shapes, "min " + duration(times.front()), "p95 " + duration(times.back()));
}

std::string arena_chart(const Json& arena) {
  constexpr std::string_view kShades[] = {"#5b8fc0", "#8db4d6", "#3d6c99", "#6fb0ae"};
  const double steps = arena["steps"].number();
  const double bytes = arena["bytes"].number();
  std::string shapes;
  size_t count = 0;
  for (const Json& buffer : arena["buffers"].items()) {
    const double first = buffer["first_step"].number();
    shapes += rectangle(
        first / steps, buffer["offset"].number() / bytes, (buffer["last_step"].number() + 1 - first) / steps,
        buffer["bytes"].number() / bytes, kShades[count++ % std::size(kShades)],
        fmt::format("{} for {} {}", byte_count(buffer["bytes"].integer()), buffer["op"].text(), buffer["node"].text()));
  }
  return picture(130, shapes, "step 1", fmt::format("step {}", steps));
}

std::string placement_chart(const Json& profile) {
  std::string shapes;
  std::set<std::string> kinds;
  double x = 0;
  for (const Json& step : profile["steps"].items()) {
    const std::string op = step["op"].text();
    const std::string kind = *kinds.insert(op == kTransferOp ? op : step["backend"].text()).first;
    shapes += rectangle(x, 0, step["share"].number(), 1, colour_of(kind),
                        fmt::format("{} on {}, {}: {}", op, step["backend"].text(), duration(step["ms"].number()),
                                    abridged(texts_of(step["nodes"]))));
    x += step["share"].number();
  }
  std::string legend;
  for (const std::string& kind : kinds) {
    legend += fmt::format(R"(<span style="color:{}">■</span> {} )", colour_of(kind), html_text(kind));
  }
  return picture(34, shapes, legend, duration(profile["total_ms"].number()));
}

}  // namespace edgewise::cli
