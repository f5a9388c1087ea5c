# SPDX-License-Identifier: GPL-2.0
# The fuzzers and their first inputs; see Documentation/develop/fuzzing.rst.
#
#   make O=/dir [all | packets | device | vfio]

ifeq ($(filter /%,$(O)),)
$(error Name a directory to build in, with O=/dir)
endif

TOP := ../../..
include $(TOP)/tools/testing/lib/lib.mk
TESTING := $(TOP)/tools/testing
EMU := $(TOP)/tools/emu

CC := clang
CFLAGS ?= -O1 -gline-tables-only
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
# Only the product's edges guide the search.
GUIDE := $(SANITIZE) -fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth \
	-fsanitize-coverage-ignorelist=unguided $(PROFILE)
COMMON := $(LIB_FLAGS) $(ENGINE_FLAGS) -Wno-c23-extensions -fno-omit-frame-pointer \
	-ffunction-sections
WARNINGS := -Wall -Wextra -Werror -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers -Wno-sign-compare
ON_SIM := -I../sim
ON_EMU := -I$(EMU) -DWEIR_VECTOR_CRC $(shell pkg-config --cflags json-c)
# What the emulator's tests send, and when they wait, goes through their recorder.
ON_RIG := -I../emu -DWAIT_SECONDS=1 \
	$(foreach call,sendmsg send usleep,-D$(call)=record_$(call))

# from DIRECTORY, SOURCE DIRECTORY, NAMES: those objects
from = $(call objects,$(O)/$(1),$(addprefix $(2)/,$(3)))
# own DIRECTORY, NAMES: the same, for sources of the fuzzers
own = $(call from,$(1),$(TESTING)/fuzz,$(2))

# rule DIRECTORY, FLAGS
define rule
$(O)/$(1)/%.o: $(TOP)/%.c Makefile unguided
	@mkdir -p $$(@D)
	$(CC) $(CFLAGS) $(2) $(COMMON) -MMD -MP -c -o $$@ $$<
endef

.PHONY: all packets device vfio
all: packets device vfio
packets device: %: $(O)/fuzz-% $(O)/sim.recorded
vfio: $(O)/fuzz-vfio $(O)/emu.recorded

$(eval $(call rule,sim/engine,$(ON_SIM) $(GUIDE)))
# A failed check ends with _exit(), but libFuzzer saves the input only at exit().
$(eval $(call rule,sim/host,$(ON_SIM) -fsanitize=address -D_exit=exit))
$(eval $(call rule,sim/tests,$(ON_SIM) -O0 -g0))
$(eval $(call rule,sim/fuzz,$(ON_SIM) $(WARNINGS) -fsanitize=address))
$(eval $(call rule,emu/engine,$(ON_EMU) $(GUIDE)))
$(eval $(call rule,emu/rig,$(ON_RIG) -O0 -g0))
$(eval $(call rule,emu/fuzz,$(ON_EMU) $(WARNINGS) -fsanitize=address))

$(O)/clmul.o: $(CLMUL_SOURCES) Makefile
	@mkdir -p $(@D)
	$(CC) -I$(TOP)/tools/include -c -o $@ $<

FUZZER := $(call own,sim/fuzz,input mutate start)
RECORDER := $(call own,sim/fuzz,input tape) $(call from,sim/host,$(LIB),runner)
BASE := $(call objects,$(O)/sim/host,$(LIB_SOURCES))
MODEL := $(call objects,$(O)/sim/host,$(MODEL_SOURCES))
SIM := $(call objects,$(O)/sim/engine,$(ENGINE_SOURCES)) $(call own,sim/fuzz,hooks) \
	$(BASE) $(MODEL) $(call objects,$(O)/sim/host,$(wildcard $(TESTING)/sim/*.c) \
		$(filter-out %/suite.c,$(HOST_SOURCES)))
# These feed nothing to a device, or too much.
UNRECORDED := $(patsubst %,$(TESTING)/sim/tests/%.c,chains crc entropy heap scale)
RECORDED := $(filter-out $(UNRECORDED),$(wildcard $(TESTING)/sim/tests/*.c))
EMULATOR := $(call objects,$(O)/emu/engine,$(ENGINE_SOURCES) \
		$(filter-out %/main.c %/socket.c,$(wildcard $(EMU)/*.c))) \
	$(call own,emu/fuzz,emulator hooks) $(BASE) $(call from,sim/host,$(LIB),clock) \
	$(if $(CLMUL_SOURCES),$(O)/clmul.o)

$(O)/fuzz-packets: $(FUZZER) $(SIM) $(call own,sim/fuzz,packets simulated fields)
$(O)/fuzz-device: $(FUZZER) $(SIM) $(call own,sim/fuzz,device simulated pieces grants)
$(O)/fuzz-vfio: $(FUZZER) $(EMULATOR) $(call own,emu/fuzz,vfio mappings)
$(O)/record-sim: $(RECORDER) $(SIM) $(call own,sim/fuzz,record_sim fields pieces) \
	$(call from,sim/host,$(LIB),host/suite) $(call objects,$(O)/sim/tests,$(RECORDED))
$(O)/record-emu: $(RECORDER) $(EMULATOR) $(MODEL) $(call own,sim/fuzz,record_emu) \
	$(call from,emu/rig,$(TESTING)/emu,cable client guest suite world) \
	$(call from,emu/rig,$(TESTING)/emu/cases,dma frames fuzz protocol)

$(O)/fuzz-%: LINK_FLAGS := -fsanitize=fuzzer
$(addprefix $(O)/,fuzz-packets fuzz-device fuzz-vfio record-sim record-emu):
	$(CC) $(SANITIZE) $(PROFILE) $(LINK_FLAGS) -Wl,--gc-sections -o $@ $^ -lm -lz -ljson-c \
		$$(nm $^ | sed -n 's/.* T __wrap_/-Wl,--wrap=/p')

# A test that does not pass here still leaves its input, so only those count.
$(O)/sim.recorded: $(O)/record-sim
	rm -rf $(O)/seeds/packets $(O)/seeds/device
	mkdir -p $(O)/seeds/packets $(O)/seeds/device
	export WEIR_SEEDS=$(O)/seeds ASAN_OPTIONS=detect_leaks=0:symbolize=0; \
		{ $< -s 1; WEIR_AS_USER=1 $< -s 1; } >$@.log 2>&1 || true
	ls $(O)/seeds/packets/* $(O)/seeds/device/* >$@.new
	mv $@.new $@

$(O)/emu.recorded: $(O)/record-emu
	rm -rf $(O)/seeds/vfio
	mkdir -p $(O)/seeds/vfio
	WEIR_SEEDS=$(O)/seeds WEIR_EMU=$< WEIR_LONG= $< '*' >$@.log 2>&1 || true
	ls $(O)/seeds/vfio/* >$@.new
	mv $@.new $@

-include $(shell find $(O)/sim $(O)/emu -name '*.d' 2>/dev/null)
