#include <iostream>

#include "base/os/process.h"
#include "cli/cli.h"

int main(int argc, char** argv) {
  return edgewise::cli::main(edgewise::start_program(argc, argv), std::cout, std::cerr);
}
