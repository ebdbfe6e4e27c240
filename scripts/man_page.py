"""Print the man page, which is made of the program's help.

Usage: man_page.py TARN
"""

import re
import subprocess
import sys
from collections.abc import Iterator

FLAG = re.compile(r"^  (-.*?)(?:\s{2,}(.*?))?(?=\n  -|\Z)", re.MULTILINE | re.DOTALL)
HELP = re.compile(r"(.+?)\n\nUsage: (.+?)\n\nFlags:\n(.+?)\n\nExamples:\n(.+)", re.DOTALL)
ENDING = """\
.SH "EXIT STATUS"
0 for success, 1 for a failure, and 2 for a wrong flag or setting.
.SH "SEE ALSO"
The manual, in \\fIshare/doc/tarn/docs\\fR under the prefix that tarn is installed in."""


def escaped(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return re.sub(r"^\.", r"\\&.", text, flags=re.MULTILINE)


def sentence(text: str) -> str:
    return escaped(" ".join(text.split()))


def section(command: str, text: str) -> Iterator[str]:
    parts = HELP.fullmatch(text.strip())
    if not parts:
        sys.exit(f"the help of {command} lacks a part")
    purpose, usage, flags, examples = parts.groups()
    yield from (f".SH {command.upper()}", f"\\fB{escaped(usage)}\\fR", ".PP", sentence(purpose))
    for name, meaning in FLAG.findall(flags):
        yield from (".TP", f"\\fB{escaped(name)}\\fR", sentence(meaning))
    yield from (".SS Examples", ".EX", escaped(re.sub(r"^  ", "", examples, flags=re.MULTILINE)), ".EE")


def main(program: str) -> None:
    def help_of(*words: str) -> str:
        return subprocess.check_output([program, "help", *words], encoding="utf-8")

    overview = help_of()
    listing = overview.split("Commands:\n")[1].split("\n\n")[0]
    commands = [line.split(maxsplit=1) for line in listing.splitlines()]
    print('.\\" Made by `make docs`.', '.TH TARN 1 "" tarn "User Commands"', ".nh", ".ad l", sep="\n")
    print(".SH NAME", "tarn \\- " + sentence(overview.splitlines()[0].removeprefix("tarn ")), sep="\n")
    print(".SH SYNOPSIS", "\\fBtarn\\fR \\fICOMMAND\\fR [\\fIFLAGS\\fR]", ".SH COMMANDS", sep="\n")
    for name, summary in commands:
        print(".TP", f".B {name}", sentence(summary), sep="\n")
    for name, _ in commands:
        print(*section(name, help_of(name)), sep="\n")
    print(ENDING)


if __name__ == "__main__":
    main(*sys.argv[1:])
