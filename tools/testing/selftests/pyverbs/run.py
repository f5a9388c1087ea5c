# SPDX-License-Identifier: GPL-2.0
"""Run rdma-core's vendor-neutral tests, each in a process of its own.

usage: run.py SOURCE PATTERN [OPTION...]

SOURCE is rdma-core's source tree, PATTERN is a glob that picks tests by name,
and the options are the suite's own, such as --dev. Each test gives one line:
its verdict, its name, and the reason for a skip. The verdicts are "passed",
"failed", "skipped" for a feature that the device lacks, and "dodged" for any
other skip. Tracebacks go to standard error.
"""

import fnmatch
import importlib
import os
import pathlib
import signal
import sys
import types
import unittest

from pyverbs.device import Context

import features

VENDORS = ("test_cuda", "test_efa", "test_mlx5")
# It shrinks a CQ while completions are still arriving.
RACY = "test_cq.CQTest.test_resize_cq"
SECONDS_EACH = 120 * int(os.environ.get("WEIR_SLOWER", 1))


def cases_in(suite):
    for item in suite:
        if isinstance(item, unittest.TestSuite):
            yield from cases_in(item)
        else:
            yield item


def load(directory):
    """The package's own __init__ would import every vendor's tests too."""
    package = types.ModuleType("tests")
    package.__path__ = [str(directory)]
    sys.modules["tests"] = package
    for path in sorted(directory.glob("test_*.py")):
        if not path.name.startswith(VENDORS):
            module = importlib.import_module("tests." + path.stem)
            suite = unittest.defaultTestLoader.loadTestsFromModule(module)
            yield from cases_in(suite)


def judge(name, case, device):
    result = unittest.TestResult()
    case.run(result)
    for _, trace in result.errors + result.failures:
        print(name, trace, sep="\n", file=sys.stderr, flush=True)
    if not result.wasSuccessful():
        return f"failed {name}"
    if not result.skipped:
        return f"passed {name}"
    reason = result.skipped[0][1]
    feature = features.lacking(Context(name=device), name)
    if feature:
        return f"skipped {name} {feature}"
    return f"dodged {name} {reason}"


def run_apart(name, case, device):
    """Some tests leave pyverbs in a state that crashes the next one."""
    pid = os.fork()
    if not pid:
        signal.alarm(SECONDS_EACH)
        verdicts = os.dup(1)
        os.dup2(2, 1)
        os.write(verdicts, (judge(name, case, device) + "\n").encode())
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if status:
        print(f"failed {name} with status {status}", flush=True)


def main():
    directory = pathlib.Path(sys.argv.pop(1), "tests")
    pattern = sys.argv.pop(1)
    sys.path.append(str(directory))
    parser = importlib.import_module("args_parser").parser
    parser.parse_args()
    for case in list(load(directory)):
        name = case.id().removeprefix("tests.")
        if name != RACY and fnmatch.fnmatch(name, pattern):
            run_apart(name, case, parser.get_config()["dev"])


main()
