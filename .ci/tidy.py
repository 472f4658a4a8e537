"""usage: tidy.py LLVM_VERSION COMPILE_COMMANDS CACHE FILE...

Runs clang-tidy on C and CUDA files, from the top of the source tree, and remembers the checks that passed. A check is
known by its flags, the configuration, the tool's version, and the content of its source and of every header that the
preprocessor reads for it. No path of the checkout enters that, so all checkouts share the cache."""

import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

KEPT_SECONDS = 30 * 86400

# A file that is compiled for several precisions or instruction sets is checked in each, but for three grid solvers.
# They differ by instruction set only in the headers of kernels/grid, which are checked in all with shallow_water.
REPEATS = re.compile(r"/(atmosphere|cosmo|wave)_[a-z]+_(avx2|avx512)\.dir/")

# A C file that the build leaves out is checked with the flags of this one, and with these definitions.
MODEL = "validation/tests/support/support.c"
DEFINITIONS = {
    "kernels/grid/family_gpu_absent.c": ("-DFAMILY=wave", "-DBUILD_DOUBLE"),
    "kernels/survey/gpu_absent.c": ("-DBUILD_DOUBLE",),
}


class Check(NamedTuple):
    file: str
    flags: tuple[str, ...]


def flags_of(command: str) -> tuple[str, ...]:
    """Without the compiler, the source and the output. The checkout becomes the working folder."""
    words = [word.replace(str(Path.cwd()), ".") for word in shlex.split(command)]
    return (*words[1 : words.index("-o")], "-Wno-unknown-warning-option")


def cuda_flags(nvcc: str) -> tuple[str, ...]:
    steps = subprocess.run([nvcc, "--dryrun", "-c", "any.cu"], capture_output=True, text=True, check=True).stderr
    toolkit = Path(re.findall(r"_HERE_=(.*)", steps)[0]).resolve().parent  # nvcc itself may be a wrapper
    return (
        *("-x", "cuda", f"--cuda-path={toolkit}", "--cuda-host-only", "--cuda-gpu-arch=sm_80", "-nocudalib"),
        *(
            "-std=c++17",
            "-I.",
            "-Ibuild/kernels/generated",
            "-DBUILD_SINGLE",
            "-Wno-unknown-cuda-version",
            "-isystem",
            f"{toolkit}/include/cccl",
        ),
        *("-DCUB_DISABLE_NAMESPACE_MAGIC", "-DCUB_IGNORE_NAMESPACE_MAGIC_ERROR"),
        *("-DTHRUST_DISABLE_ABI_NAMESPACE", "-DTHRUST_IGNORE_ABI_NAMESPACE_ERROR"),
    )


def list_checks(database: Path, files: list[str]) -> list[Check]:
    """The CUDA files come first, as they take longest."""
    commands: dict[str, list[str]] = {}
    for entry in json.loads(database.read_text()):
        if not REPEATS.search(entry["command"]):
            commands.setdefault(os.path.relpath(entry["file"]), []).append(entry["command"])
    nvcc = shutil.which("nvcc", path=os.environ["PATH"] + ":/usr/local/cuda/bin")
    if not nvcc:
        print("skipped clang-tidy on CUDA: there is no toolkit")
    for_cuda = cuda_flags(nvcc) if nvcc else ()
    checks = [Check(file, for_cuda) for file in files if nvcc and file.endswith(".cu")]
    for file in files:
        if file.endswith(".c") and file in commands:
            checks += [Check(file, flags_of(command)) for command in commands[file]]
        elif file.endswith(".c"):
            checks.append(Check(file, (*flags_of(commands[MODEL][0]), *DEFINITIONS.get(file, ()))))
    return checks


@functools.cache
def digest_of(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


class Linter:
    def __init__(self, llvm: str, cache: Path) -> None:
        self.clang, self.tidy, self.cache = f"clang-{llvm}", f"clang-tidy-{llvm}", cache
        version = subprocess.run([self.clang, "--version"], capture_output=True, text=True, check=True).stdout
        self.setup = [version, digest_of(shutil.which(self.tidy) or self.tidy), digest_of(".clang-tidy")]

    def key_of(self, check: Check) -> str | None:
        """None if the preprocessor fails. Whole files are hashed because its output lacks the NOLINT comments."""
        command = [self.clang, *check.flags, "-D__clang_analyzer__", "-w", "-M", check.file]
        rule = subprocess.run(command, capture_output=True, text=True, check=False)
        if rule.returncode != 0:
            return None
        contents = [(path, digest_of(path)) for path in shlex.split(rule.stdout.replace("\\\n", " "))[1:]]
        return hashlib.sha256(json.dumps([self.setup, check, contents]).encode()).hexdigest()

    def run(self, check: Check) -> str:
        key = self.key_of(check)
        was_cached = key is not None and (self.cache / key).exists()
        if not was_cached:
            command = [self.tidy, "--quiet", "--config-file=.clang-tidy", check.file, "--", *check.flags]
            done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
            if done.returncode != 0:
                print(f"{shlex.join(command)}\n{done.stdout}", flush=True)
                return "failed"
        if key:
            (self.cache / key).touch()
        return "cached" if was_cached else "clean"


def main(llvm: str, database: str, cache: str, *files: str) -> int:
    Path(cache).mkdir(parents=True, exist_ok=True)
    linter = Linter(llvm, Path(cache))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(linter.run, list_checks(Path(database), list(files))))
    for entry in linter.cache.iterdir():
        if entry.stat().st_mtime < time.time() - KEPT_SECONDS:
            entry.unlink()
    print("clang-tidy:", ", ".join(f"{outcomes.count(kind)} {kind}" for kind in ("cached", "clean", "failed")))
    return int("failed" in outcomes or not outcomes)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
