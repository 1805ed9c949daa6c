"""--help, the man page and the shells' completions, which all come from the one parser."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest

COMMANDS = ["run", "plan", "probe", "replay", "merge", "init", "schema"]
SCREEN_COLUMNS, SCREEN_ROWS = 80, 24

# What an example needs done first.
PREPARATIONS = {"merge": "for i in 0 1; do triroute run batch.json --shard $i/2 --out part$i; done"}

# What is typed, and what Tab makes of it.
COMPLETIONS = {
    "rep": "replay",
    "run m.json --fail": "run m.json --fail-fast",
    "run m.json --effort q": "run m.json --effort quick",
    "run m.json --objective=e": "run m.json --objective=energy",
    "run --json ba": "run --json batch.json",
    "run --job plan --res": "run --job plan --resume",
    "run --out ba": "run --out ba",
    "run --out fi": "run --out fixtures/",
    "plan --machine=ba": "plan --machine=batch.json",
    "plan --cores ba": "plan --cores ba",
    "schema fi": "schema fixture",
}


@pytest.fixture
def env(triroute, root):
    """For a shell in a folder that holds batch.json and the fixtures."""
    triroute("init", "batch.json").expect(0)
    shutil.copytree(root / "fixtures", triroute.folder / "fixtures")
    return {**triroute.env, "PATH": f"{triroute.binary.parent}:{os.environ['PATH']}", "HOME": str(triroute.folder)}


def options_in(text):
    return set(re.findall(r"--[a-z][a-z-]+", text))


def test_the_help_lists_every_command(triroute):
    assert re.findall(r"^  ([a-z]+)  ", triroute("--help").expect(0).stdout, re.MULTILINE) == COMMANDS


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_fits_two_screens_and_has_an_example_that_runs(triroute, env, command):
    lines = triroute(*command.split(), "--help").expect(0).stdout.rstrip().splitlines()
    assert len(lines) <= 2 * SCREEN_ROWS
    assert [line for line in lines if len(line) > SCREEN_COLUMNS] == []
    assert lines[-1].startswith(f"Example: triroute {command}")
    script = PREPARATIONS.get(command, "") + "\n" + lines[-1].removeprefix("Example: ")
    subprocess.run(["bash", "-ec", script], cwd=triroute.folder, env=env, check=True)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_man_page_and_the_completions_have_the_options_of_the_help(triroute, command):
    options = options_in(triroute(command, "--help").stdout)
    sections = re.split(r"^\.S[SH] ", triroute("--manual-page").expect(0).stdout, flags=re.MULTILINE)
    (section,) = (section for section in sections if section.startswith(f"triroute {command}\n"))
    assert options_in(section.replace("\\-", "-")) | {"--help"} == options
    offered = triroute("--complete", command, "-").expect(0).stdout.splitlines()
    assert {line.split("\t")[0] for line in offered} == options


@pytest.mark.skipif(not shutil.which("mandoc"), reason="mandoc is absent")
def test_the_man_page_is_well_formed(triroute):
    page = triroute("--manual-page").stdout
    subprocess.run(["mandoc", "-T", "lint", "-W", "error"], input=page, text=True, check=True)


SHELLS = {
    "bash": (["--norc", "--noprofile"], "source {folder}/triroute.bash"),
    "zsh": (["-f"], "fpath=({folder} $fpath); autoload compinit; compinit -uD"),
    "fish": (["--no-config"], "source {folder}/triroute.fish; set fish_autosuggestion_enabled 0"),
}


@pytest.mark.parametrize("shell", ["bash", *(pytest.param(name, marks=pytest.mark.full) for name in ("zsh", "fish"))])
def test_tab_completes_in_a_real_shell(triroute, root, env, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is absent")
    # Completing reaches the real binary; an entered line is only noted.
    stand_in = f'#!/bin/sh\n[ "$1" = --complete ] && exec "{triroute.binary}" "$@"\necho "$*" >>entered\necho noted.'
    triroute.write(".bin/triroute", stand_in).chmod(0o755)
    env = {**env, "PATH": f"{triroute.folder}/.bin:{env['PATH']}", "TERM": "dumb"}
    arguments, set_up = SHELLS[shell]
    terminal, far_end = pty.openpty()
    streams = {"stdin": far_end, "stdout": far_end, "stderr": far_end}
    process = subprocess.Popen(["setsid", "--ctty", shell, *arguments, "-i"], cwd=triroute.folder, env=env, **streams)

    def enter(line):
        os.write(terminal, f"{line}\n".encode())
        shown = b""
        while b"noted." not in shown:
            assert select.select([terminal], [], [], 60)[0], shown
            shown += os.read(terminal, 4096)

    try:
        enter(set_up.format(folder=root / "packaging/completions") + "; triroute")
        for typed in COMPLETIONS:
            enter(f"triroute {typed}\t")
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
        os.close(far_end)
    entered = (triroute.folder / "entered").read_text().splitlines()[1:]
    # zsh takes a folder's slash away again.
    assert [line.rstrip("/") for line in entered] == [line.rstrip("/") for line in COMPLETIONS.values()]


@pytest.mark.parametrize("option", ["--out", "--machine", "--power"])
def test_an_empty_path_is_bad_usage(triroute, option):
    triroute("init", "batch.json").expect(0)
    assert f"{option}: the path is empty" in triroute("run", "batch.json", option, "").expect(2).stderr
    assert sorted(path.name for path in triroute.folder.iterdir()) == ["batch.json"]
