#!/usr/bin/python3 -B
# SPDX-License-Identifier: GPL-2.0
"""Compare this checkout's interfaces with their baselines, inside the lab.

Prints each change that would break an existing program, and then exits with 1.
"""
import argparse
import sys
from pathlib import Path

import baseline
import interfaces


def compare(name: str, update: bool) -> bool:
    path = Path(__file__).with_name('baseline') / name
    promised = baseline.read(path)
    if not promised and not update:
        raise baseline.Error(f'{path} is empty')
    found = interfaces.ALL[name]()

    breaks = list(baseline.breaks(promised, found))
    new = len(found.items() - promised.items())
    if breaks:
        print(*breaks, sep='\n')
    elif new and update:
        baseline.write(path, found)
        print(f'{name}: recorded {new} new')
    elif new:
        print(f'{name}: {new} new, which "make abi-update" records')
    return not breaks


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--update', action='store_true',
                        help='record what is new, where nothing is broken')
    parser.add_argument('names', nargs='*', metavar='INTERFACE',
                        type=str.lower, choices=interfaces.ALL,
                        help='of %(choices)s; by default all')
    options = parser.parse_args()
    try:
        return not all([compare(name, options.update)
                        for name in options.names or interfaces.ALL])
    except (baseline.Error, OSError) as error:
        print(f'{parser.prog}: {error}', file=sys.stderr)
        return 2


if __name__ == '__main__':
    sys.exit(main())
