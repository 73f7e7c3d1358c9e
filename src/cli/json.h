// Each command's result as one JSON document, ending in a newline. docs/cli.md describes the fields.
#pragma once

#include <string>

namespace edgewise::cli {

struct Benchmark;
struct Inspection;
struct RunResult;

std::string to_json(const RunResult& result);
std::string to_json(const Inspection& inspection, bool with_nodes);
std::string to_json(const Benchmark& benchmark);

}  // namespace edgewise::cli
