#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Flatten the KTAP in a kernel log into TAP, with one result a test case.

A case with parameters counts once. Fails if a plan was left incomplete.
"""
import sys
from dataclasses import dataclass, field
from pathlib import Path

from tap.line import Plan, Result
from tap.parser import Parser

# KTAP nests by indentation.
SUITE, CASE = 0, 4
PROVIDER = 'kunit-init: provider '
SUBTEST = '    # Subtest: '


@dataclass
class Flattener:
    count: int = 0
    due: dict[int, int] = field(default_factory=lambda: {SUITE: 0, CASE: 0})
    provider: str = ''
    suite: str = ''
    verdicts: list[bool] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    reason: str = ''

    def report(self, result: Result, name: str) -> None:
        self.count += 1
        if not result.ok:
            print(*(f'# {note}' for note in self.notes), sep='\n')
        # KUnit gives no reason for a case whose parameters were all skipped.
        skip = f' # SKIP {result.directive.reason or self.reason}'
        print('ok' if result.ok else 'not ok', self.count,
              name + (skip if result.skip else ''))
        self.verdicts.append(result.ok)
        self.notes.clear()

    def take_result(self, result: Result, depth: int) -> None:
        if depth == CASE:
            self.report(result, f'{self.suite}.{result.description}')
        # A suite's own verdict counts only where its cases do not explain it.
        elif not self.verdicts or all(self.verdicts) and not result.ok:
            self.report(result, self.suite)
        self.due[depth] -= 1

    def take(self, text: str) -> None:
        depth = len(text) - len(text.lstrip(' '))
        line = Parser().parse_line(text.lstrip(' '))

        if text.startswith(PROVIDER):
            self.provider = text.removeprefix(PROVIDER) + ':'
        elif text.startswith(SUBTEST):
            self.suite = self.provider + text.removeprefix(SUBTEST)
            self.verdicts.clear()
            self.notes.clear()
        elif isinstance(line, Plan) and depth in self.due:
            self.due[depth] += line.expected_tests
        elif isinstance(line, Result) and depth in self.due:
            self.take_result(line, depth)
        elif isinstance(line, Result) and line.ok:
            self.reason = line.directive.reason or self.reason
        else:
            self.notes.append(text)


def main() -> int:
    flat = Flattener()
    for text in Path(sys.argv[1]).read_text(errors='replace').splitlines():
        flat.take(text)
    print(f'1..{flat.count}')
    if any(flat.due.values()):
        print(f'# {flat.due[CASE]} cases and {flat.due[SUITE]} suites',
              'gave no result')
        return 1
    return 0


if __name__ == '__main__':
    sys.exit(main())
