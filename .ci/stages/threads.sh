# The thread pool, and sessions that share a model, under ThreadSanitizer.
build_sanitized threads edgewise_tests
build/threads/edgewise_tests --gtest_brief=1 --gtest_filter='ThreadPool.*:Concurrency.*'
