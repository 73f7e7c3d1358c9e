// A program for the tests to start. Its first argument says what it does.
#include <chrono>
#include <iostream>
#include <thread>

#include "base/os/process.h"

int main(int argc, char** argv) {
  const std::vector<std::string> words = edgewise::start_program(argc, argv);
  const std::string& job = words.at(1);
  if (job == "copy") std::cout << std::cin.rdbuf();
  if (job == "sleep") std::this_thread::sleep_for(std::chrono::minutes(1));
  for (size_t i = 2; job == "echo" && i < words.size(); ++i) std::cout << '[' << words[i] << ']';
  if (job == "fail") std::cerr << "one\ntwo\n";
  return job == "fail" ? 3 : 0;
}
