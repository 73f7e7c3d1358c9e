#include <algorithm>
#include <map>

#include "base/os/file.h"
#include "cli/common/html.h"
#include "cli/common/text.h"
#include "cli/evaluate/score_reports.h"
#include "cli/measure/bench.h"
#include "media/fit.h"

namespace edgewise::cli {
namespace {

constexpr std::string_view kScoresStyle = R"(.matrix { width: auto; font-size: 12px; }
.matrix td { text-align: center; min-width: 26px; height: 26px; padding: 0 2px; border: 1px solid #8882; }
.matrix th { font-weight: normal; border: 0; padding: 2px 6px; max-width: 220px; overflow: hidden; text-overflow: ellipsis; text-align: right; }
.matrix thead th { vertical-align: bottom; text-align: center; padding: 4px 0; }
.matrix thead span { writing-mode: vertical-rl; rotate: 180deg; max-height: 130px; overflow: hidden; text-overflow: ellipsis; }
.pictures { display: grid; grid-template-columns: repeat(auto-fill, minmax(150px, 1fr)); gap: 12px; }
figure { margin: 0; font-size: 12px; overflow-wrap: anywhere; }
img { display: block; width: 128px; height: 128px; object-fit: contain; background: #8881; margin-bottom: 3px; }
)";

/// All of them if they are few, and otherwise those of the commonest mistakes.
std::map<int64_t, std::string> classes_to_show(const std::vector<Json>& cells) {
  constexpr size_t kMostClasses = 24;
  std::map<int64_t, std::string> classes;
  for (const bool mistakes : {true, false}) {
    for (const Json& cell : cells) {
      const int64_t truth = cell["truth_index"].integer();
      const int64_t predicted = cell["predicted_index"].integer();
      const size_t added =
          (classes.contains(truth) ? 0 : 1) + (truth == predicted || classes.contains(predicted) ? 0 : 1);
      if ((truth != predicted) != mistakes || classes.size() + added > kMostClasses) continue;
      classes[truth] = cell["truth"].text();
      classes[predicted] = cell["predicted"].text();
    }
  }
  return classes;
}

std::string confusion_matrix(const Json& model) {
  const std::vector<Json> cells = model["confusion"].items();
  const std::map<int64_t, std::string> classes = classes_to_show(cells);
  std::map<std::pair<int64_t, int64_t>, int64_t> counts;
  std::map<int64_t, double> totals;
  for (const Json& cell : cells) {
    counts[{cell["truth_index"].integer(), cell["predicted_index"].integer()}] = cell["count"].integer();
    totals[cell["truth_index"].integer()] += cell["count"].number();
  }
  const bool shows_all = std::ranges::all_of(counts, [&](const auto& cell) {
    return classes.contains(cell.first.first) && classes.contains(cell.first.second);
  });
  std::string html = fmt::format(
      R"(<p>Each row is a true class, and each column what it was taken for.{}</p><div class="wide"><table class="matrix"><thead><tr><th></th>)",
      shows_all ? "" : " Only the most confused classes are shown.");
  for (const auto& [index, name] : classes) html += "<th><span>" + html_text(name) + "</span></th>";
  html += "</tr></thead>\n";
  for (const auto& [truth, name] : classes) {
    html += "<tr><th>" + html_text(name) + "</th>";
    for (const auto& [predicted, unused] : classes) {
      const int64_t count = counts[{truth, predicted}];
      html += count == 0 ? "<td></td>"
                         : fmt::format(R"html(<td style="background:rgb({} / {:.2f})">{}</td>)html",
                                       truth == predicted ? "40 150 90" : "220 60 50",
                                       0.15 + 0.6 * static_cast<double>(count) / totals[truth], count);
    }
    html += "</tr>\n";
  }
  return html + "</table></div>";
}

/// Blank for an input that is no picture.
std::string thumbnail_of(const std::string& path) {
  constexpr int kSide = 128;
  try {
    Notes unused;
    const Image picture = decode_image(map_file(path).text(), unused);
    const double scale = static_cast<double>(kSide) / std::max({picture.width, picture.height, kSide});
    const auto side = [&](int length) { return std::max(1, static_cast<int>(length * scale)); };
    return html_image(
        encode_png(resize(picture, place(picture, side(picture.width), side(picture.height), Fit::Stretch))));
  } catch (const Error&) {
    return "";
  }
}

std::string worst_inputs(const Json& model) {
  std::string html;
  for (const Json& entry : model["worst"].items()) {
    const std::string input = entry["input"].text();
    const Json score = entry["score"];
    html += fmt::format("<figure>{}<figcaption><b>{}</b>, taken for {}{}<p>{}</p></figcaption></figure>\n",
                        thumbnail_of(input), html_text(entry["truth"].text()), html_text(entry["predicted"].text()),
                        score.is_null() ? "" : fmt::format(" ({:.2f})", score.number()), html_text(input));
  }
  return html.empty() ? ""
                      : html_block("The mistakes that it was surest of", R"(<div class="pictures">)" + html + "</div>");
}

}  // namespace

std::string scores_page(const Json& result) {
  constexpr size_t kMostDisagreements = 50;
  std::string html = fmt::format("<p>{} inputs, with {} skipped</p>", with_commas(result["inputs"].integer()),
                                 result["skipped"].items().size()) +
                     html_table(score_cells(result));
  for (const Json& model : result["models"].items()) {
    if (model["confusion"].is_null()) continue;
    html += "<h2>" + html_text(model["model"].text()) + "</h2><p>" + html_text(join(texts_of(model["notes"]), " · ")) +
            "</p>" + html_block("Confusion matrix", confusion_matrix(model)) + worst_inputs(model);
  }
  if (const auto disputed = disagreement_cells(result, kMostDisagreements); !disputed.empty()) {
    html += fmt::format("<h2>The models disagree on {}</h2>", with_commas(result["disagreement_count"].integer())) +
            html_table(disputed);
  }
  return html_page(html, kScoresStyle);
}

}  // namespace edgewise::cli
