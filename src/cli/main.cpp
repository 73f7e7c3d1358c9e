#include <iostream>

#include "cli/cli.h"

int main(int argc, char** argv) { return edgewise::cli::main({argv, argv + argc}, std::cout, std::cerr); }
