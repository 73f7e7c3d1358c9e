# The README's demo.
scripts/demo | tee "$logs/demo"
grep -A1 -E 'score +class' "$logs/demo" | grep -E ' 7 +7$' >/dev/null || die "the demo did not read its digit as a 7"
