# SPDX-License-Identifier: GPL-2.0
"""Each interface as it is now, from the headers and from the lab's builds."""
import os
import re
import subprocess
from pathlib import Path
from typing import Callable

from clang.cindex import Cursor

import headers
from baseline import Entries, Error

TOP = Path(__file__).resolve().parents[3]
LAB = TOP / 'tools/testing/lab'
INCLUDE = TOP / 'include'
OUR_FLAGS = [f'-I{INCLUDE}', f'-I{INCLUDE}/uapi']
# Such names are only for the headers' own inline functions.
INTERNAL = '__'
DEVELOPERS_MODULES = ('rdma_bench', 'weir_late_key', 'weir_race')
USERS_TARGETS = ('all', 'bench', 'clean', 'deb', 'demo', 'demo-pci', 'help',
                 'htmldocs', 'install', 'modules', 'modules_install', 'test',
                 'tools', 'tools_install', 'uninstall')


def output(*command: str | Path) -> str:
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if result.returncode:
        raise Error(f'{command[0]} failed')
    return result.stdout.rstrip('\n')


def kernel_flags() -> list[str]:
    release = output('bash', '-c', '. "$0" && stock_release stock',
                     LAB / 'lib.sh')
    base = f'/lib/modules/{release}'
    flags = ['-nostdinc', '-std=gnu11', '-fms-extensions', '-D__KERNEL__',
             '-DKBUILD_MODNAME="abi"']
    for kind in '', '/uapi':
        for part in 'arch/x86/include', 'include':
            flags += [f'-I{base}/source/{part}{kind}',
                      f'-I{base}/build/{part}',
                      f'-I{base}/build/{part}/generated{kind}']
    for name in 'kconfig', 'compiler_types':
        flags += ['-include', f'linux/{name}.h']
    return flags + OUR_FLAGS


def kernel() -> Entries:
    found = headers.read(sorted(INCLUDE.glob('rdma/*.h')), kernel_flags(),
                         headers.by_order)
    return {key: value for key, value in found.items()
            if not key[-1].split()[-1].startswith(INTERNAL)}


def device() -> Entries:
    files = [INCLUDE / 'uapi/rdma/weir-hw.h', INCLUDE / 'uapi/rdma/weir-pci.h',
             INCLUDE / 'linux/weir/counters.h']
    code = headers.code_of(files[0])
    unions = ' '.join(re.findall(r'\bunion \{[^}]*\}', code))

    def in_union(record: Cursor) -> bool:
        """What has the union keeps its size, so there may be room to grow."""
        return f'{record.type.spelling} ' in unions

    found = headers.read(files, [f'-I{TOP}/tools/include', *OUR_FLAGS],
                         headers.by_layout(in_union))
    for file in files:
        for name, body in headers.inline_bodies(file):
            found[file.name, name] = body
    return found


def uverbs() -> Entries:
    """The driver cuts a response to fit, but refuses a short request."""
    return headers.read(
        [INCLUDE / 'uapi/rdma/weir-abi.h'], OUR_FLAGS,
        headers.by_layout(lambda record: record.spelling.endswith('_resp')))


def weirdv() -> Entries:
    def has_mask(record: Cursor) -> bool:
        return any(field.spelling == 'comp_mask'
                   for field in record.get_children())

    return headers.read([TOP / 'tools/provider/weirdv.h'], [],
                        headers.by_layout(has_mask))


def modules() -> Entries:
    root = Path(os.environ.get('WEIR_MODULES') or
                output(LAB / 'make-modules', 'stock'))
    found: Entries = {}
    for file in sorted(root.glob('lib/modules/*/updates/**/*.ko')):
        module = file.stem
        if module in DEVELOPERS_MODULES:
            continue
        found[module, 'module'] = 'built'
        for alias in output('modinfo', '-F', 'alias', file).split():
            found[module, f'alias {alias}'] = 'present'
        for line in output('modinfo', '-F', 'parmtype', file).splitlines():
            name, _, kind = line.partition(':')
            found[module, f'parameter {name}'] = kind

    symvers = (root / 'Module.symvers').read_text().splitlines()
    for symbol, path, how, namespace in \
            sorted(line.split('\t')[1:] for line in symvers):
        if Path(path).name == 'ib_core_ext' and \
                not symbol.startswith(INTERNAL):
            found['ib_core_ext', f'symbol {symbol}'] = \
                f'{how} in {namespace}' if namespace else how
    return dict(sorted(found.items()))


def libweir() -> Entries:
    library = Path(output(LAB / 'make-tools')) / 'lib/libweir.so'
    names = re.findall(r'SONAME\s+(\S+)', output('objdump', '-p', library))
    found = {('libweir.so', 'soname'): ' '.join(names)}
    for line in output('nm', '-D', '--defined-only', library).splitlines():
        _, kind, symbol = line.split()
        # A symbol may keep an old version beside its default one.
        if kind != 'A':
            found['libweir.so', symbol.replace('@@', '@')] = \
                'function' if kind == 'T' else 'data'
    return found


def emulator() -> Entries:
    """getopt_long() lists the options that a prefix, here none, may mean."""
    program = output(LAB / 'make-emu', 'plain')

    def complaint(argument: str) -> str:
        return subprocess.run([program, argument], capture_output=True,
                              text=True).stderr

    found: Entries = {}
    for option in re.findall(r"'(--[\w-]+)'", complaint('--=')):
        needs_value = 'requires an argument' in complaint(option)
        found['weir-emu', option] = \
            'takes a value' if needs_value else 'stands alone'
    return found


def make() -> Entries:
    """The targets for users, if make has a rule for them."""
    rules = output('make', '-C', TOP, '-pRr', '--eval=.NOTHING:;', '.NOTHING')
    found: Entries = {}
    for rule in rules.split('\n\n'):
        match = re.search(r'^(\w[\w-]*):(?!=)(.*)', rule, re.M)
        if match and match[1] in USERS_TARGETS and \
           (match[2].strip() or '#  recipe to execute' in rule):
            found['Makefile', match[1]] = 'target'
    default = re.findall(r'^\.DEFAULT_GOAL := (.*)', rules, re.M)
    return {('Makefile', 'the default'): default[0],
            **dict(sorted(found.items()))}


ALL: dict[str, Callable[[], Entries]] = {
    part.__name__: part for part in
    (kernel, modules, uverbs, device, weirdv, libweir, emulator, make)
}
