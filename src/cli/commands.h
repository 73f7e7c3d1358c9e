// Each command's front: parses the arguments that follow its name, does the work, and returns the exit status.
// Failures are thrown, as UsageError or Error.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

namespace edgewise::cli {

int run_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err);
int eval_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err);
int completion_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err);
int inspect_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err);
int compare_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err);
int verify_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err);
int explain_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err);
int devices_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err);
int bench_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err);
int quantize_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err);
int convert_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err);
int compile_main(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err);

}  // namespace edgewise::cli
