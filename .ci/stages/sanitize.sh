# The C++ tests under AddressSanitizer and UndefinedBehaviorSanitizer.
cmake --preset sanitize --log-level=WARNING >/dev/null
cmake --build --preset sanitize
ctest --preset sanitize --parallel "$(nproc)" --no-tests=error
