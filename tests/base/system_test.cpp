#include <cstdlib>

#include <gmock/gmock.h>

#include "base/disk_cache.h"
#include "base/log.h"
#include "base/os/file.h"
#include "base/os/subprocess.h"
#include "base/os/write_file.h"
#include "base/sha256.h"
#include "base/text.h"
#include "edgewise/error.h"
#include "tests/support/scoped_variable.h"

namespace edgewise::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Text, SplitsAndTrims) {
  EXPECT_THAT(split("a,,b,", ','), ElementsAre("a", "", "b", ""));
  EXPECT_THAT(split("", ','), ElementsAre(""));
  EXPECT_EQ(trimmed(" \ta b\r\n"), "a b");
  EXPECT_EQ(trimmed("  "), "");
}

TEST(Sha256, GivesTheStandardsExamples) {
  EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(Sha256().add("abcdbcdecdefdefgefghfghighijhijkijkljklm").add("klmnlmnomnopnopq").hex(),
            "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
  EXPECT_EQ(sha256(std::string(1'000'000, 'a')), "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

TEST(Subprocess, PassesLargeInputAndReportsHowItEnded) {
  const std::string input(3'000'000, 'x');
  EXPECT_EQ(run_process({"cat"}, {.input = input}).out, input);
  const ProcessResult failed = run_process({"sh", "-c", "echo one >&2; echo two >&2; exit 3"}, {.input = input});
  EXPECT_EQ(failed.status, 3);
  EXPECT_EQ(failed.failure(), "two");
  EXPECT_TRUE(run_process({"sleep", "100"}, {.timeout_seconds = 0.01}).timed_out);
  EXPECT_THROW(run_process({"/no/such/program"}), Error);
}

TEST(Subprocess, QuotedTextStaysText) {
  const std::string text = "it's $(a) `b` \"c\" \\ ;\n*";
  EXPECT_EQ(run_process({"sh", "-c", "printf %s " + shell_quoted(text)}).out, text);
}

TEST(DiskCache, ForgetsADamagedEntry) {
  const TemporaryFolder folder;
  const ScopedVariable place("EDGEWISE_CACHE_DIR", folder / "new/cache");
  EXPECT_EQ(read_cache("kind", "key"), std::nullopt);
  write_cache("kind", "key", "two\nlines");
  EXPECT_EQ(read_cache("kind", "key"), "two\nlines");
  EXPECT_EQ(read_cache("kind", "other"), std::nullopt);

  const std::string path = folder / ("new/cache/kind/" + sha256("key"));
  const std::string entry(map_file(path).text());
  for (const size_t length : {size_t{0}, size_t{20}, entry.size() - 1}) {
    write_text_file(path, entry.substr(0, length));
    EXPECT_EQ(read_cache("kind", "key"), std::nullopt);
  }
}

TEST(DiskCache, WarnsOnceIfItCannotWrite) {
  const TemporaryFolder folder;
  write_text_file(folder / "file", "");
  const ScopedVariable place("EDGEWISE_CACHE_DIR", folder / "file");
  std::vector<std::string> warnings;
  const WarningRedirect redirect([&](const std::string& line) { warnings.push_back(line); });
  write_cache("kind", "a", "");
  write_cache("kind", "b", "");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("Not a directory")));
}

}  // namespace
}  // namespace edgewise::testing
