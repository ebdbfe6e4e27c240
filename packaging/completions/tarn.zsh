#compdef tarn
# Commands and flags come from the program's own help. Anything else is a file.
if ((CURRENT == 2)); then
  compadd -- $($words[1] --help | sed -n '/^Commands:/,/^$/s/^  \([^ ]*\) .*/\1/p')
elif [[ $PREFIX == -* ]]; then
  compadd -- $($words[1] help $words[2] 2>&1 | sed -n 's/^  \(-., \)\?\(--[^ ]*\).*/\2/p')
else
  _files
fi
