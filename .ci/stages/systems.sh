# The platform folder, compiled for each other system. scripts/test-packages runs the whole builds.
scripts/check-systems
