# Commands and flags come from the program's own help. Anything else is a file.
complete -c tarn -f -n __fish_is_first_arg \
    -a "(tarn --help | sed -n '/^Commands:/,/^\$/s/^  \([^ ]*\) */\1\t/p')"
complete -c tarn -f -n 'not __fish_is_first_arg; and string match -q -- "-*" (commandline -ct)' \
    -a "(tarn help (commandline -opc)[2] 2>&1 | sed -n 's/^  \(-., \)\?\(--[^ ]*\).*/\2/p')"
