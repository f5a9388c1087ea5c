# SPDX-License-Identifier: GPL-2.0
"""As much of clang's C interface as reading declarations takes."""
import ctypes
import subprocess
from ctypes import byref, c_char_p, c_int, c_longlong, c_uint, c_void_p
from enum import IntEnum
from typing import Any, Callable

SKIP_FUNCTION_BODIES = 0x40
SEVERITY_ERROR = 3
EVALUATED_INTEGER = 1
CONTINUE = 1
RECURSE = 2

MAJOR = subprocess.check_output(['clang', '-dumpversion'], text=True)
LIBRARY = ctypes.CDLL(f'libclang-{MAJOR.split(".")[0]}.so.1')


class Kind(IntEnum):
    STRUCT = 2
    UNION = 3
    ENUM = 5
    ENUMERATOR = 7
    FUNCTION = 8
    VARIABLE = 9
    TYPEDEF = 20
    REFERENCE = 101
    STRING = 109


def call(result: Any, name: str, *arguments: Any) -> Any:
    function = getattr(LIBRARY, 'clang_' + name)
    function.restype = result
    return function(*arguments)


class Handle(c_void_p):
    """ctypes would turn a plain pointer into an int, and pass it as one."""


class String(ctypes.Structure):
    _fields_ = [('data', c_void_p), ('flags', c_uint)]


class Location(ctypes.Structure):
    _fields_ = [('data', c_void_p * 2), ('number', c_uint)]

    def place(self) -> tuple[str, int]:
        """The file, and the offset in it."""
        file, offset = Handle(), c_uint()
        call(None, 'getExpansionLocation', self, byref(file), None, None,
             byref(offset))
        return text('getFileName', file), offset.value


def text(name: str, *arguments: Any) -> str:
    string = call(String, name, *arguments)
    value: bytes = call(c_char_p, 'getCString', string) or b''
    call(None, 'disposeString', string)
    return value.decode()


class Type(ctypes.Structure):
    _fields_ = [('kind', c_int), ('data', c_void_p * 2)]

    def __str__(self) -> str:
        return text('getTypeSpelling', self)

    def size(self) -> int:
        return int(call(c_longlong, 'Type_getSizeOf', self))

    def declaration(self) -> 'Cursor':
        return Cursor.of('getTypeDeclaration', self)

    def fields(self) -> list['Cursor']:
        return collect('Type_visitFields', self, CONTINUE, c_void_p)


class Cursor(ctypes.Structure):
    _fields_ = [('kind', c_int), ('more', c_int), ('data', c_void_p * 3)]

    @staticmethod
    def of(name: str, argument: Any) -> 'Cursor':
        cursor: Cursor = call(Cursor, name, argument)
        return cursor

    def name(self) -> str:
        return text('getCursorSpelling', self)

    def place(self) -> tuple[str, int]:
        location: Location = call(Location, 'getCursorLocation', self)
        return location.place()

    def type(self, which: str = 'getCursorType') -> Type:
        result: Type = call(Type, which, self)
        return result

    def children(self, how: int = CONTINUE) -> list['Cursor']:
        return collect('visitChildren', self, how, Cursor, c_void_p)

    def is_anonymous(self) -> bool:
        return bool(call(c_uint, 'Cursor_isAnonymous', self))

    def bit_offset(self) -> int:
        return int(call(c_longlong, 'Cursor_getOffsetOfField', self))

    def bit_width(self) -> int:
        """Negative unless it is a bit-field."""
        return int(call(c_int, 'getFieldDeclBitWidth', self))

    def enumerator_value(self) -> int:
        return int(call(c_longlong, 'getEnumConstantDeclValue', self))

    def initial_value(self) -> int | None:
        result = call(Handle, 'Cursor_Evaluate', self)
        if not result or \
           call(c_int, 'EvalResult_getKind', result) != EVALUATED_INTEGER:
            return None
        return int(call(c_longlong, 'EvalResult_getAsLongLong', result))


def collect(name: str, parent: Any, answer: int, *rest: Any) -> list[Cursor]:
    found: list[Cursor] = []

    def visit(cursor: Cursor, *_: Any) -> int:
        found.append(Cursor.from_buffer_copy(cursor))
        return answer

    visitor: Callable[..., Any] = ctypes.CFUNCTYPE(c_int, Cursor, *rest)(visit)
    call(c_uint, name, parent, visitor, None)
    return found


def parse(path: str, flags: list[str]) -> tuple[Cursor, list[tuple[str, str]]]:
    """A C file's declarations, and its errors, each with the file it is in."""
    index = call(Handle, 'createIndex', 0, 0)
    argv = (c_char_p * len(flags))(*(flag.encode() for flag in flags))
    unit = call(Handle, 'parseTranslationUnit', index, path.encode(),
                argv, len(flags), None, 0, SKIP_FUNCTION_BODIES)
    if not unit:
        raise OSError(f'clang cannot read {path}')

    errors = []
    for i in range(call(c_uint, 'getNumDiagnostics', unit)):
        note = call(Handle, 'getDiagnostic', unit, i)
        if call(c_int, 'getDiagnosticSeverity', note) >= SEVERITY_ERROR:
            file, _ = call(Location, 'getDiagnosticLocation', note).place()
            errors.append((file, text('formatDiagnostic', note, 1)))
    return Cursor.of('getTranslationUnitCursor', unit), errors
