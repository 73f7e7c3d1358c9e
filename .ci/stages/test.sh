# The C++ and Python tests, as the README runs them.
scripts/test
