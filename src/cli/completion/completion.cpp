#include <ostream>

#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/common/parser.h"

namespace edgewise::cli {
namespace {

constexpr std::string_view kForBash =
#include <edgewise.bash.inc>
    ;
constexpr std::string_view kForZsh =
#include <_edgewise.inc>
    ;

}  // namespace

int completion_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& /*err*/) {
  std::string shell;
  Parser parser("completion", "Prints the script that makes a shell complete commands and flags.",
                "  source <(edgewise completion bash)\n  source <(edgewise completion zsh)");
  parser.required("SHELL", "bash|zsh", "The shell", shell);
  if (!parser.parse(arguments, out)) return kSuccess;
  if (shell != "bash" && shell != "zsh") throw UsageError("the shell can be bash or zsh, not '" + shell + "'");
  out << (shell == "bash" ? kForBash : kForZsh);
  return kSuccess;
}

}  // namespace edgewise::cli
