# A package of each kind for Linux, built and then tried away from the checkout.
rm -rf dist
scripts/package deb sdist archive-{aarch64,armv7} wheel-x86_64-3.12 wheel-aarch64-3.10
start packages-here scripts/test-packages deb wheel-x86_64-3.12 git
start packages-arm scripts/test-packages archive-aarch64 wheel-aarch64-3.10 archive-armv7
finish
