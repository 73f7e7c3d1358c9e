#include <cmath>

#include <gmock/gmock.h>

#include "base/disk_cache.h"
#include "base/log.h"
#include "base/number_text.h"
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

TEST(Text, IsANumberOnlyAsAWhole) {
  EXPECT_EQ(number_in<double>("-1.5e2"), -150);
  EXPECT_EQ(number_in<double>("inf"), HUGE_VAL);
  EXPECT_EQ(number_in<int>("-7"), -7);
  for (const char* text : {"", "1,5", "1 ", "1e999"}) EXPECT_EQ(number_in<double>(text), std::nullopt) << text;
  for (const char* text : {"1.5", "3000000000"}) EXPECT_EQ(number_in<int>(text), std::nullopt) << text;
}

TEST(Sha256, GivesTheStandardsExamples) {
  EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(Sha256().add("abcdbcdecdefdefgefghfghighijhijkijkljklm").add("klmnlmnomnopnopq").hex(),
            "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
  EXPECT_EQ(sha256(std::string(1'000'000, 'a')), "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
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
