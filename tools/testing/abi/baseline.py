# SPDX-License-Identifier: GPL-2.0
"""What an interface promises, as lines of "NAME: VALUE" under "[SECTION]"."""
from pathlib import Path
from typing import Iterator

# The values, by section and name.
Entries = dict[tuple[str, str], str]

# A value that begins with one of these may grow.
AT_LEAST = 'at least '
THE_BITS = 'with the bits '

HEADING = '''\
# SPDX-License-Identifier: GPL-2.0
# "make abi-update" adds to this; see Documentation/program/compatibility.rst.
'''


class Error(Exception):
    """The comparison could not be made."""


def number(value: int) -> str:
    return str(value) if value < 256 else hex(value)


def keeps(promised: str, value: str) -> bool:
    for prefix in AT_LEAST, THE_BITS:
        if promised.startswith(prefix) and value.startswith(prefix):
            old, new = (int(v[len(prefix):], 0) for v in (promised, value))
            return new >= old if prefix == AT_LEAST else new & old == old
    return value == promised


def breaks(promised: Entries, found: Entries) -> Iterator[str]:
    for (section, name), old in promised.items():
        new = found.get((section, name))
        if new is None:
            yield f'{section}: {name} is gone'
        elif not keeps(old, new):
            yield f"{section}: {name} was '{old}', and is now '{new}'"


def read(path: Path) -> Entries:
    entries: Entries = {}
    section = ''
    lines = path.read_text(encoding='utf-8-sig').splitlines()
    for place, line in enumerate(map(str.strip, lines), 1):
        name, colon, value = line.partition(': ')
        if not line or line.startswith('#'):
            continue
        if line.startswith('[') and line.endswith(']'):
            section = line[1:-1]
        elif section and colon:
            entries[section, name] = value.strip()
        else:
            raise Error(f'{path}:{place}: not "NAME: VALUE" under "[SECTION]"')
    return entries


def write(path: Path, entries: Entries) -> None:
    sections: dict[str, str] = {}
    for (section, name), value in entries.items():
        sections.setdefault(section, f'\n[{section}]\n')
        sections[section] += f'{name}: {value}\n'
    path.write_text(HEADING + ''.join(sections.values()))
