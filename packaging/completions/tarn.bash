# Commands and flags come from the program's own help. Anything else is a file.
_tarn() {
  local word=${COMP_WORDS[COMP_CWORD]} choices
  if [ "$COMP_CWORD" = 1 ]; then
    choices=$("$1" --help | sed -n '/^Commands:/,/^$/s/^  \([^ ]*\) .*/\1/p')
  elif [[ $word == -* ]]; then
    choices=$("$1" help "${COMP_WORDS[1]}" 2>&1 | sed -n 's/^  \(-., \)\?\(--[^ ]*\).*/\2/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _tarn tarn
