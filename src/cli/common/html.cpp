#include "cli/common/html.h"

#include "base/error.h"
#include "edgewise/edgewise.h"

namespace edgewise::cli {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>Edgewise report</title>
<style>
:root { color-scheme: light dark; }
body { font: 14px/1.45 system-ui, sans-serif; max-width: 1080px; margin: 24px auto; padding: 0 16px; }
h1 { font-size: 22px; margin: 0 0 12px; }
h2 { font-size: 17px; margin: 28px 0 2px; padding-top: 14px; border-top: 1px solid #8884; overflow-wrap: anywhere; }
h3 { font-size: 13px; margin: 14px 0 6px; }
p, .axis, summary, footer { color: #888; font-size: 12px; margin: 2px 0; overflow-wrap: anywhere; }
footer { margin-top: 24px; }
.failure { color: #d04040; }
.wide { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { text-align: left; padding: 3px 10px 3px 0; border-bottom: 1px solid #8883; white-space: nowrap; }
)";

}  // namespace

std::string html_text(std::string_view text) {
  std::string result;
  for (const char letter : printable(text)) {
    const bool special = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    result += special ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return result;
}

std::string html_block(std::string_view heading, const std::string& content) {
  return fmt::format("<div><h3>{}</h3>{}</div>\n", heading, content);
}

std::string html_table(const std::vector<std::vector<std::string>>& rows) {
  std::string html = R"(<div class="wide"><table>)";
  for (const std::vector<std::string>& row : rows) {
    html += "<tr>";
    for (size_t i = 0; i < row.size(); ++i) {
      if (!rows[0][i].empty())
        html += fmt::format("<{0}>{1}</{0}>", &row == rows.data() ? "th" : "td", html_text(row[i]));
    }
    html += "</tr>\n";
  }
  return html + "</table></div>";
}

std::string html_image(std::string_view png) {
  // A URL may spell each byte out. That is longer than Base64, and needs no encoder.
  std::string html = R"(<img alt="" src="data:image/png,)";
  for (const char byte : png) fmt::format_to(std::back_inserter(html), "%{:02x}", static_cast<uint8_t>(byte));
  return html + "\">";
}

std::string html_page(const std::string& body, std::string_view style) {
  return fmt::format(
      "{}{}</style></head><body><h1>Edgewise report</h1>\n{}<footer>Edgewise {}</footer></body></html>\n", kHead, style,
      body, version());
}

}  // namespace edgewise::cli
