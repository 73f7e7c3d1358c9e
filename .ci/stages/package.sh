# Every package, built and then tried away from the checkout.
rm -rf dist
scripts/package
start packages-here scripts/test-packages deb wheel git
start packages-arm scripts/test-packages archive-aarch64 wheel-aarch64 archive-armv7
finish
