# SPDX-License-Identifier: GPL-2.0
"""What C headers declare, as the compiler sees it."""
import re
import tempfile
from pathlib import Path
from typing import Callable, Iterator

from clang.cindex import (Cursor, CursorKind as Kind, Diagnostic,
                          TranslationUnit, Type)

from baseline import AT_LEAST, THE_BITS, Entries, Error, number

Found = Iterator[tuple[str, str]]
# Gives the entries of a structure or union.
Describer = Callable[[Cursor], Found]

RECORDS = Kind.STRUCT_DECL, Kind.UNION_DECL
RESERVED = re.compile(r'(rsvd|reserved)\d*')
GROWING = re.compile(r'WEIR_(PCI_)?NR_COUNTERS|WEIR_VERSION_MINOR|'
                     r'WEIR_MAX_(SGE|INLINE)|'
                     r'WEIR_NR_(CAUSES|WC_STATUSES|FAULT_TYPES)')
ALL_FLAGS = re.compile(r'WEIR_ACCESS_ALL|WEIR_QP_FLAGS')
DEFINE = re.compile(r'^#\s*define\s+(\w+)(\([^)]*\))?[ \t]+(\S.*)', re.M)
INLINE = re.compile(r'^static inline [^(]*?(\w+)\([^{]*(\{.*?^\})',
                    re.M | re.S)
COMMENT = re.compile(r'/\*.*?\*/', re.S)


def constant(name: str, value: int) -> str:
    if ALL_FLAGS.fullmatch(name):
        return THE_BITS + hex(value)
    return (AT_LEAST if GROWING.fullmatch(name) else '') + number(value)


def is_unnamed(cursor: Cursor) -> bool:
    return (cursor.kind in (*RECORDS, Kind.ENUM_DECL) and
            bool(cursor.is_anonymous()))


def members(record: Type, prefix: str = '',
            base: int = 0) -> Iterator[tuple[str, Cursor, int]]:
    """Each with its offset in bits. Unnamed types give their own members."""
    for field in record.get_fields():
        name, offset = field.spelling, base + field.get_field_offsetof()
        if is_unnamed(field.type.get_declaration()):
            inner = name + '.' if name.isidentifier() else ''
            yield from members(field.type, prefix + inner, offset)
        elif not RESERVED.fullmatch(name):
            yield prefix + name, field, offset


def by_order(record: Cursor) -> Found:
    """For code that is compiled again: no sizes, which vary with Linux."""
    source = Path(record.location.file.name).read_bytes()
    for i, (name, field, _) in enumerate(members(record.type), 1):
        before = source[record.location.offset:field.location.offset]
        if b'/* private:' not in before:
            yield (f'{record.type.spelling}.{name}',
                   f'{field.type.spelling}, member {i}')


def by_layout(may_grow: Callable[[Cursor], bool]) -> Describer:
    """For binaries."""
    def describe(record: Cursor) -> Found:
        bound = AT_LEAST if may_grow(record) else ''
        tag = record.type.spelling
        yield f'sizeof({tag})', f'{bound}{record.type.get_size()}'
        for name, field, bits in members(record.type):
            place = (f'bit {bits}, {field.get_bitfield_width()} wide'
                     if field.is_bitfield() else bits // 8)
            yield f'{tag}.{name}', f'{field.type.spelling} at {place}'
    return describe


def strings(array: Cursor) -> Found:
    """The elements of the form [ENUMERATOR] = "text"."""
    index = ''
    for part in array.walk_preorder():
        if part.kind == Kind.DECL_REF_EXPR:
            index = part.spelling
        elif part.kind == Kind.STRING_LITERAL:
            yield f'{array.spelling}[{index}]', part.spelling


def declared(cursor: Cursor, describe: Describer) -> Found:
    if cursor.kind == Kind.FUNCTION_DECL:
        yield f'{cursor.spelling}()', cursor.type.spelling
    elif cursor.kind == Kind.TYPEDEF_DECL:
        yield (f'typedef {cursor.spelling}',
               cursor.underlying_typedef_type.spelling)
    elif cursor.kind == Kind.VAR_DECL:
        yield from strings(cursor)
    elif cursor.kind == Kind.ENUM_DECL:
        if not is_unnamed(cursor):
            yield cursor.type.spelling, 'declared'
        for item in cursor.get_children():
            if item.kind == Kind.ENUM_CONSTANT_DECL:
                yield item.spelling, constant(item.spelling, item.enum_value)
    elif cursor.kind in RECORDS and cursor.is_definition():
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
            print(f'enum : long long {{ macro_{i} = ({use}) }};', file=probe)
        probe.flush()
        unit = TranslationUnit.from_source(
            probe.name, ['-w', '-ferror-limit=0', *flags],
            options=TranslationUnit.PARSE_SKIP_FUNCTION_BODIES)

    bad_lines = set()
    for error in unit.diagnostics:
        if error.severity < Diagnostic.Error:
            continue
        if str(error.location.file) != probe.name:
            raise Error(error.format())
        bad_lines.add(error.location.line)

    sections = {str(header): header.name for header in headers}
    entries: Entries = {}
    values: dict[str, str] = {}
    for cursor in unit.cursor.get_children():
        file = str(cursor.location.file)
        if file == probe.name and cursor.location.line not in bad_lines:
            values.update(declared(cursor, describe))
        elif file in sections:
            for name, value in declared(cursor, describe):
                entries[sections[file], name] = value
    for i, (header, use, body) in enumerate(uses):
        result = values.get(f'macro_{i}')
        entries[header.name, use] = \
            body if result is None else constant(use, int(result, 0))
    return entries
