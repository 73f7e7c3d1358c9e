# Format, lint, types and generated docs.
scripts/lint
