# Completion for edgewise in bash. It reads the commands and their flags from --help, so it is never out of date.

_edgewise() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} program=${COMP_WORDS[0]} choices=
  if ((COMP_CWORD == 1)); then
    choices=$("$program" --help 2>/dev/null | sed -nE 's/^  ([a-z_]+) .*/\1/p')
  elif [[ $word == -* ]]; then
    choices=$("$program" "${COMP_WORDS[1]}" --help 2>&1 | sed -nE 's/^\s+(-\w,)?(--[a-z0-9_-]+).*/\2/p')
  elif [[ $previous == --?* && $previous != *[^a-z0-9_-]* ]]; then
    choices=$("$program" "${COMP_WORDS[1]}" --help 2>&1 | sed -nE "s/^\s+$previous (([a-z0-9]+\|)+[a-z0-9]+)( .*)?$/\1/p" | tr '|' ' ')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _edgewise edgewise
