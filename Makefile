# SPDX-License-Identifier: GPL-2.0
# Every command of the project; see "make help". What kbuild compiles is in
# Kbuild, which it reads in preference to this file.

KDIR ?= /lib/modules/$(shell uname -r)/build
INSTALL_MOD_PATH ?= $(DESTDIR)
BUILD := .build

# Other makefiles take a relative path to start at their own directory.
from_top = $(if $(filter-out /%,$(firstword $(1))),$(CURDIR)/)$(1)

# The recipes take these from the environment, where they stay text.
export KDIR
export MODULE_ROOT := $(call from_top,$(INSTALL_MOD_PATH))
export WEIR_TESTS := $(value T)
unexport T

LAB := tools/testing/lab
OTHER_KERNELS := backports oldest bookworm rt backports-rt oldest-rt
KBUILD := -C "$$KDIR" M="$$(pwd)"
KERNEL_RELEASE = $$(cut -d'"' -f2 "$$KDIR/include/generated/utsrelease.h")
MODULE_DIR := updates/weir
INSTALLED = $$MODULE_ROOT/lib/modules/$(KERNEL_RELEASE)/$(MODULE_DIR)
STAGE = DESTDIR="$(call from_top,$(DESTDIR))"
VERBS_SOURCE = RDMA_CORE_SRC="$(call from_top,$(RDMA_CORE_SRC))"
PROVIDER = -C tools/provider O=../../$(BUILD)/provider $(STAGE) $(VERBS_SOURCE)
EMULATOR = -C tools/emu O=../../$(BUILD)/emu $(STAGE)
FAULT = -C tools/fault O=../../$(BUILD)/fault $(STAGE)
VM = -C tools/vm $(STAGE)
LINKS = -C tools/links $(STAGE)
LDCONFIG = $(if $(DESTDIR),,PATH="$$PATH:/usr/sbin:/sbin" ldconfig)

.PHONY: all install uninstall deb test-install
.PHONY: modules modules_install clean kernel-headers help tools tools_install
.PHONY: demo demo-pci test test-long lint kunit consumer verbs sim emu fuzz selftests pci plain
.PHONY: $(OTHER_KERNELS) ports abi abi-update graft consumers consumers-debug
.PHONY: debug check bench coverage htmldocs test-manual

all: modules tools

# The modules' headers and symbols go beside them, for consumers to build against.
install: all
	$(MAKE) modules_install tools_install
	cp -R include Module.symvers "$(INSTALLED)"
	chmod -R a+rX "$(INSTALLED)"
	$(LDCONFIG)

# From every kernel, unless KDIR names one.
uninstall: $(if $(filter file,$(origin KDIR)),,kernel-headers)
	scripts/uninstall-modules "$$MODULE_ROOT" $(if $^,"$(KERNEL_RELEASE)")
	$(MAKE) $(PROVIDER) uninstall
	$(MAKE) $(EMULATOR) uninstall
	$(MAKE) $(FAULT) uninstall
	$(MAKE) $(LINKS) uninstall
	$(MAKE) $(VM) uninstall
	$(LDCONFIG)

deb:
	env -u MAKEFLAGS -u MAKELEVEL $(VERBS_SOURCE) \
		DEB_BUILD_OPTIONS="$$DEB_BUILD_OPTIONS noautodbgsym" \
		dpkg-buildpackage --build=binary --no-sign --post-clean

modules: kernel-headers
	$(MAKE) $(KBUILD) modules

# kbuild skips depmod when KDIR has no System.map, as with packaged headers.
modules_install: kernel-headers
	@case $$MODULE_ROOT in *[[:space:]:]*) \
		echo "kbuild cannot install under '$$MODULE_ROOT', which has a space or a colon." >&2; \
		exit 1; \
	esac
	$(MAKE) $(KBUILD) INSTALL_MOD_PATH="$$MODULE_ROOT" INSTALL_MOD_DIR=$(MODULE_DIR) \
		cmd_depmod= modules_install
	PATH="$$PATH:/usr/sbin:/sbin" depmod -b "$${MODULE_ROOT:-/}" "$(KERNEL_RELEASE)"

clean: kernel-headers
	$(MAKE) $(KBUILD) clean

kernel-headers:
	@test -e "$$KDIR/include/generated/utsrelease.h" || { \
		echo "No kernel headers in $$KDIR."; \
		echo "Install them (Debian, Ubuntu: linux-headers-$$(uname -r)), or name a built"; \
		echo "kernel with KDIR=dir. 'make demo' and 'make test' need neither."; \
		exit 1; \
	} >&2

tools:
	$(MAKE) $(PROVIDER)
	$(MAKE) $(EMULATOR)
	$(MAKE) $(FAULT)

tools_install: tools
	$(MAKE) $(PROVIDER) install
	$(MAKE) $(EMULATOR) install
	$(MAKE) $(FAULT) install
	$(MAKE) $(LINKS) install
	$(MAKE) $(VM) install

demo:
	@$(LAB)/run tools/testing/selftests/demo

demo-pci:
	@$(LAB)/run tools/testing/selftests/demo --pci

test:
	@$(LAB)/run-tests

test-long:
	@$(LAB)/run-long

long-%:
	@$(LAB)/run-tests --part $*

lint kunit consumer verbs sim emu fuzz selftests abi pci plain debug $(OTHER_KERNELS) ports \
consumers consumers-debug:
	@$(LAB)/run-tests $@

test-install test-manual:
	@$(LAB)/run-tests $(@:test-%=%)

graft:
	@$(LAB)/run-tests graft-script graft-kernel

abi-update:
	@$(LAB)/run tools/testing/abi/check.py --update

check:
	@$(LAB)/run $(LAB)/make-modules check >/dev/null

coverage:
	@$(LAB)/run tools/testing/fuzz/coverage

bench:
	@$(LAB)/run tools/testing/bench/run

htmldocs:
	@$(LAB)/run scripts/htmldocs

help:
	@echo 'On this machine, with only kernel headers (KDIR=dir, or the running kernel):'
	@echo '  modules          build the modules'
	@echo '  modules_install  install them, under INSTALL_MOD_PATH if it is set'
	@echo '  clean            remove what "modules" built'
	@echo
	@echo 'On this machine, with libibverbs-dev, libjson-c-dev and zlib1g-dev:'
	@echo '  tools            build weir-emu, weir-fault and the provider in .build. That takes'
	@echo '                   the rdma-core source in RDMA_CORE_SRC=dir, or what apt fetches'
	@echo '  tools_install    install them, weir-links and weir-vm for the prefix /usr, under'
	@echo '                   DESTDIR if it is set'
	@echo '  all              modules and tools (the default)'
	@echo '  install          install both; see Documentation/run/install.rst'
	@echo '  uninstall        remove both; the modules of every kernel, or of KDIR'
	@echo '  deb              build the Debian packages beside the checkout. It needs'
	@echo '                   debhelper and dh-dkms too, and takes RDMA_CORE_SRC'
	@echo
	@echo 'In the lab, which sets itself up and loads no module on this machine:'
	@echo '  demo             run NFS/RDMA and iSER over weir in a VM'
	@echo '  demo-pci         the same between two VMs, each with weir as a PCI function'
	@echo '  test             lint, kunit, consumer, verbs, sim, emu, fuzz, selftests and abi'
	@echo '  test-long        the same at length, and the other tests below but coverage'
	@echo '  long-PART        a part of that, sized for under an hour on two cores:'
	@$(LAB)/run-long --list | fmt -w 62 | sed 's/^/                   /'
	@echo '  lint             checkpatch, shellcheck, flake8, mypy, sparse, W=1 and the manual'
	@echo '  kunit            the KUnit suites, on User-Mode Linux'
	@echo '  consumer         the examples on weir, rxe and siw, and an outside module'
	@echo '  verbs            user-space verbs through the provider, on User-Mode Linux'
	@echo '  sim              the engine on a simulated network, under sanitizers'
	@echo '  emu              weir-emu against a hostile guest, client and link, with no VM'
	@echo '  fuzz             coverage-guided fuzzing of packets, descriptors and vfio-user'
	@echo '  selftests        the tests in VMs; T="nfs4 iser" runs only those'
	@echo '  abi              that no interface has changed so as to break a program'
	@echo '  abi-update       record additions to the interfaces in their baselines'
	@echo '  graft            scripts/graft, and kunit.py in the kernel tree that it makes'
	@echo '  consumers        convert NFS/RDMA, iSER and NVMe-oF to the core, and test them on'
	@echo '                   weir, rxe and siw; consumers-debug does so with every checker'
	@echo '  pci              the tests that can, on the PCI function'
	@echo '  plain            the tests of the data path, with every fast path off'
	@echo '  debug            the selftests on a kernel with every checker; takes T too'
	@echo '  backports        the selftests on the newest kernel that Debian has; takes T too'
	@echo '  oldest           the same on the kernel of Debian 12, Linux 6.1'
	@echo '  bookworm         those that need no provider, on all of Debian 12'
	@echo '  rt               the selftests with PREEMPT_RT; also backports-rt and oldest-rt'
	@echo '  ports            build with clang and for arm64, and run sim on a big-endian CPU'
	@echo '  test-install     install, boot and remove in each way; T="deb dkms make" picks'
	@echo '  test-manual      run the commands of the manual between two VMs'
	@echo '  check            only compile the modules, with W=1 and sparse'
	@echo '  coverage         line coverage of the engine, by sim and fuzz'
	@echo '  htmldocs         build the manual in Documentation/output'
	@echo '  bench            every benchmark, beside its peers; T="wire nfs" picks rows'
	@echo
	@echo 'The lab lives in $$WEIR_CACHE, or ~/.cache/weir.'
	@echo 'See Documentation/develop/testing.rst.'
