// The executable, with one more backend: "Test". TEST_ACCELERATOR holds its traits, as JSON.
#include <cstdlib>
#include <iostream>

#include "cli/cli.h"
#include "media/json.h"
#include "runtime/settings.h"
#include "tests/support/test_accelerator.h"

int main(int argc, char** argv) {
  using namespace edgewise;
  const char* text = std::getenv("TEST_ACCELERATOR");
  const Json json = Json::parse(text != nullptr ? text : "{}");
  testing::AcceleratorTraits traits;
  for (const Json& op : json["lacks"].items()) traits.lacks.insert(op.text());
  for (const auto& [op, seconds] : json["seconds"].members()) traits.seconds[op] = seconds.number();
  if (!json["transfer_seconds"].is_null()) traits.transfer_seconds = json["transfer_seconds"].number();
  if (!json["faulty"].is_null()) traits.faulty = json["faulty"].text();
  const ExtraBackend extra([&] { return std::make_unique<testing::TestAccelerator>(traits); });
  return cli::main({argv, argv + argc}, std::cout, std::cerr);
}
