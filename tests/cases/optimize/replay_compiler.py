#!/usr/bin/env python3
"""A stand-in for a P4 compiler: it runs the real C preprocessor, and replays a recorded build.

usage: replay_compiler.py RULES.json [COMPILER ARGUMENTS] -o OUTPUT FILE.p4

The first rule that matches decides. Each call appends its arguments to calls.jsonl, beside RULES.json.

    contains   matches if the arguments or the preprocessed source contain all of these strings
    replay     the recorded directory or file to copy to OUTPUT
    replace    [file in OUTPUT, regular expression, replacement], for any number of files
    write      [file in OUTPUT, text, further files and texts]
    append     [path, text], to change a file during the run
    stderr     text to print
    exit       the exit code
    action     "crash"; "hang", in a child that locks hang.lock; or "interrupt", which also sends SIGINT to the caller
"""

import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any


def preprocess(arguments: list[str]) -> str:
    include_directory = Path(__file__).parent / "include"
    options = [argument for argument in arguments if argument.startswith(("-I", "-D"))]
    command = ["cc", "-E", "-C", "-undef", "-nostdinc", "-x", "assembler-with-cpp", f"-I{include_directory}", *options]
    process = subprocess.run([*command, arguments[-1]], stdout=subprocess.PIPE, encoding="latin-1", check=False)
    return sys.exit(process.returncode) if process.returncode else process.stdout


def hang(lock_path: Path, interrupts_caller: bool) -> None:
    """The child inherits the lock, so the lock is free only once the whole process group has ended."""
    with lock_path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        child = subprocess.Popen(["sleep", "300"], pass_fds=[lock.fileno()])
        if interrupts_caller:
            os.kill(os.getppid(), signal.SIGINT)
        child.wait()


def main() -> None:
    rules_path, arguments = Path(sys.argv[1]), sys.argv[2:]
    output = Path(arguments[-2])
    with rules_path.with_name("calls.jsonl").open("a") as calls:
        print(json.dumps(arguments), file=calls)
    source = preprocess(arguments)
    rules: list[dict[str, Any]] = json.loads(rules_path.read_text())
    rule = next(rule for rule in rules if all(it in f"{arguments}{source}" for it in rule.get("contains", [])))
    print(rule.get("stderr", ""), file=sys.stderr, flush=True)
    if "replay" in rule and Path(rule["replay"]).is_file():
        shutil.copy(rule["replay"], output)
    elif "replay" in rule:
        shutil.copytree(rule["replay"], output)
        (output / arguments[-1]).with_suffix(".p4pp").write_text(source, encoding="latin-1")
    for name, pattern, replacement in rule.get("replace", []):
        text, count = re.subn(pattern, replacement, (output / name).read_text())
        assert count, f"{name} has no {pattern}"
        (output / name).write_text(text)
    written = rule.get("write", [])
    for name, text in zip(written[::2], written[1::2], strict=True):
        (output / name).write_text(text)
    if "append" in rule:
        with Path(rule["append"][0]).open("a") as file:
            file.write(rule["append"][1])
    if rule.get("action") == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    elif rule.get("action") in ("hang", "interrupt"):
        hang(rules_path.with_name("hang.lock"), rule["action"] == "interrupt")
    sys.exit(rule.get("exit", 0))


if __name__ == "__main__":
    main()
