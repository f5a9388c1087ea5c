# SPDX-License-Identifier: GPL-2.0
"""What C headers declare, as the compiler sees it."""
import re
import tempfile
from pathlib import Path
from typing import Callable, Iterator

import libclang
from baseline import AT_LEAST, THE_BITS, Entries, Error, number
from libclang import Cursor, Kind, Type

Found = Iterator[tuple[str, str]]
# Gives the entries of a structure or union.
Describer = Callable[[Cursor], Found]

RESERVED = re.compile(r'(rsvd|reserved)\d*')
GROWING = re.compile(r'WEIR_(PCI_)?NR_COUNTERS|WEIR_VERSION_MINOR')
ALL_FLAGS = re.compile(r'WEIR_ACCESS_ALL|WEIR_QP_FLAGS')
DEFINE = re.compile(r'^#\s*define\s+(\w+)(\([^)]*\))?[ \t]+(\S.*)', re.M)
INLINE = re.compile(r'^static inline [^(]*?(\w+)\([^{]*(\{.*?^\})',
                    re.M | re.S)
COMMENT = re.compile(r'/\*.*?\*/', re.S)


def constant(name: str, value: int) -> str:
    if ALL_FLAGS.fullmatch(name):
        return THE_BITS + hex(value)
    return (AT_LEAST if GROWING.fullmatch(name) else '') + number(value)


def members(record: Type, prefix: str = '',
            base: int = 0) -> Iterator[tuple[str, Cursor, int]]:
    """Each with its offset in bits. Unnamed types give their own members."""
    for field in record.fields():
        name, offset = field.name(), base + field.bit_offset()
        if field.type().declaration().is_anonymous():
            inner = name + '.' if name.isidentifier() else ''
            yield from members(field.type(), prefix + inner, offset)
        elif not RESERVED.fullmatch(name):
            yield prefix + name, field, offset


def by_order(record: Cursor) -> Found:
    """For code that is compiled again: no sizes, which vary with Linux."""
    file, start = record.place()
    source = Path(file).read_bytes()
    for i, (name, field, _) in enumerate(members(record.type()), 1):
        if b'/* private:' not in source[start:field.place()[1]]:
            yield f'{record.type()}.{name}', f'{field.type()}, member {i}'


def by_layout(may_grow: Callable[[Cursor], bool]) -> Describer:
    """For binaries."""
    def describe(record: Cursor) -> Found:
        bound = AT_LEAST if may_grow(record) else ''
        yield f'sizeof({record.type()})', f'{bound}{record.type().size()}'
        for name, field, bits in members(record.type()):
            width = field.bit_width()
            place = bits // 8 if width < 0 else f'bit {bits}, {width} wide'
            yield f'{record.type()}.{name}', f'{field.type()} at {place}'
    return describe


def strings(array: Cursor) -> Found:
    """The elements of the form [ENUMERATOR] = "text"."""
    index = ''
    for part in array.children(libclang.RECURSE):
        if part.kind == Kind.REFERENCE:
            index = part.name()
        elif part.kind == Kind.STRING:
            yield f'{array.name()}[{index}]', part.name()


def declared(cursor: Cursor, describe: Describer) -> Found:
    if cursor.kind == Kind.FUNCTION:
        yield f'{cursor.name()}()', str(cursor.type())
    elif cursor.kind == Kind.TYPEDEF:
        yield (f'typedef {cursor.name()}',
               str(cursor.type('getTypedefDeclUnderlyingType')))
    elif cursor.kind == Kind.VARIABLE:
        yield from strings(cursor)
    elif cursor.kind == Kind.ENUM:
        if not cursor.is_anonymous():
            yield str(cursor.type()), 'declared'
        for item in cursor.children():
            if item.kind == Kind.ENUMERATOR:
                yield item.name(), constant(item.name(),
                                            item.enumerator_value())
    elif cursor.kind in (Kind.STRUCT, Kind.UNION) and cursor.children():
        yield from describe(cursor)


def code_of(header: Path) -> str:
    return COMMENT.sub(' ', header.read_text().replace('\\\n', ' '))


def macro_uses(header: Path) -> Found:
    """A macro with parameters is tried on two sets of arguments."""
    for name, parameters, body in DEFINE.findall(code_of(header)):
        count = len(re.findall(r'\w+', parameters))
        for first in 1, 5:
            arguments = ', '.join(str(first + i) for i in range(count))
            yield (f'{name}({arguments})' if parameters else name,
                   ' '.join(body.split()))


def inline_bodies(header: Path) -> Found:
    for name, body in INLINE.findall(code_of(header)):
        yield f'the body of {name}()', ' '.join(body.split())


def read(headers: list[Path], flags: list[str],
         describe: Describer) -> Entries:
    """A section for each header. A macro that is no integer gives its text."""
    uses = [(header, use, body) for header in headers
            for use, body in dict(macro_uses(header)).items()]
    with tempfile.NamedTemporaryFile('w', suffix='.c') as probe:
        for header in headers:
            print(f'#include "{header}"', file=probe)
        for i, (_, use, _) in enumerate(uses):
            print(f'const long long macro_{i} = ({use});', file=probe)
        probe.flush()
        unit, errors = libclang.parse(probe.name,
                                      ['-w', '-ferror-limit=0', *flags])
    for file, message in errors:
        if file != probe.name:
            raise Error(message)

    sections = {str(header): header.name for header in headers}
    entries: Entries = {}
    values = {}
    for cursor in unit.children():
        file, _ = cursor.place()
        if file == probe.name:
            values[cursor.name()] = cursor.initial_value()
        elif file in sections:
            for name, value in declared(cursor, describe):
                entries[sections[file], name] = value
    for i, (header, use, body) in enumerate(uses):
        result = values.get(f'macro_{i}')
        entries[header.name, use] = \
            body if result is None else constant(use, result)
    return entries
