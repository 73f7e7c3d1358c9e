# The C++ tests and a short seeded fuzz under AddressSanitizer and UndefinedBehaviorSanitizer.
build_sanitized sanitize edgewise_tests edgewise_fuzz
for shard in 0 1; do
  start "sanitize-tests-$shard" env GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=$shard build/sanitize/edgewise_tests --gtest_brief=1
done
start sanitize-fuzz scripts/fuzz -seed=1 -runs=3000 "$shared/cases"
finish
