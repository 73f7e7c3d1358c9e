#include <atomic>

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os/subprocess.h"
#include "base/thread_pool.h"

namespace edgewise::testing {
namespace {

int64_t sum_of_task_numbers(ThreadPool& pool, int64_t count) {
  std::atomic<int64_t> sum = 0;
  pool.run(count, [&](int64_t task, int) { sum += task; });
  return sum;
}

TEST(ThreadPool, WorksInAForkedChild) {
  auto pool = std::make_unique<ThreadPool>(3);
  ASSERT_EQ(sum_of_task_numbers(*pool, 10), 45);
  const pid_t child = fork();
  if (child == 0) {
    const int64_t sum = sum_of_task_numbers(*pool, 10);
    pool.reset();
    _exit(static_cast<int>(sum));
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFEXITED(status));
  EXPECT_EQ(WEXITSTATUS(status), 45);
}

TEST(Subprocess, QuotedTextStaysText) {
  const std::string text = "it's $(a) `b` \"c\" \\ ;\n*";
  EXPECT_EQ(run_process({"sh", "-c", "printf %s " + shell_quoted(text)}).out, text);
}

}  // namespace
}  // namespace edgewise::testing
