# SPDX-License-Identifier: GPL-2.0
# The fuzzers and their first inputs; see Documentation/develop/fuzzing.rst.
#
#   make O=/dir [all | packets | device | vfio]

ifeq ($(filter /%,$(O)),)
$(error Name a directory to build in, with O=/dir)
endif

TOP := ../../..
include $(TOP)/tools/lib/engine/engine.mk
EMU := $(TOP)/tools/emu

CC := clang
CFLAGS ?= -O1 -gline-tables-only
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
# Only the product's edges guide the search.
GUIDE := $(SANITIZE) -fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth \
	-fsanitize-coverage-ignorelist=unguided $(PROFILE)
COMMON := $(ENGINE_FLAGS) -Wno-c23-extensions -fno-omit-frame-pointer -ffunction-sections
WARNINGS := -Wall -Wextra -Werror -Wmissing-prototypes -Wno-unused-parameter \
	-Wno-missing-field-initializers -Wno-sign-compare
ON_SIM := -I../sim
ON_EMU := -I$(EMU) -DWEIR_VECTOR_CRC $(shell pkg-config --cflags json-c)
# What the emulator's tests send, and when they wait, goes through their recorder.
ON_RIG := -I../emu -DPATIENCE_SECONDS=1 \
	$(foreach call,sendmsg send usleep,-D$(call)=record_$(call))

# named DIRECTORY, SOURCES: the objects with their names there
named = $(patsubst %,$(O)/$(1)/%.o,$(basename $(notdir $(2))))

# rule DIRECTORY, SOURCE DIRECTORY, FLAGS
define rule
$(O)/$(1)/%.o: $(2)/%.c Makefile unguided
	@mkdir -p $$(@D)
	$(CC) $(CFLAGS) $(3) $(COMMON) -MMD -MP -c -o $$@ $$<
endef

.PHONY: all packets device vfio
all: packets device vfio
packets device: %: $(O)/fuzz-% $(O)/sim.recorded
vfio: $(O)/fuzz-vfio $(O)/emu.recorded

$(eval $(call rule,sim/engine,$(TOP),$(ON_SIM) $(GUIDE)))
# A failed check ends with _exit(), but libFuzzer saves the input only at exit().
$(eval $(call rule,sim/host,../sim,$(ON_SIM) -fsanitize=address -D_exit=exit))
$(eval $(call rule,sim/tests,../sim/tests,$(ON_SIM) -O0 -g0))
$(eval $(call rule,sim/fuzz,.,$(ON_SIM) $(WARNINGS) -fsanitize=address))
$(eval $(call rule,emu/engine,$(TOP),$(ON_EMU) $(GUIDE)))
$(eval $(call rule,emu/host,$(EMU),$(ON_EMU) $(GUIDE)))
$(eval $(call rule,emu/rig,../emu,$(ON_RIG) -O0 -g0))
$(eval $(call rule,emu/tests,../emu/cases,$(ON_RIG) -O0 -g0))
$(eval $(call rule,emu/fuzz,.,$(ON_EMU) $(WARNINGS) -fsanitize=address))

$(O)/clmul.o: $(CLMUL_SOURCES) Makefile
	@mkdir -p $(@D)
	$(CC) -I$(TOP)/tools/include -c -o $@ $<

FUZZER := $(call named,sim/fuzz,input mutate start)
RECORDER := $(call named,sim/fuzz,input tape)
SIM := $(call objects,$(O)/sim/engine,$(ENGINE_SOURCES)) $(O)/sim/fuzz/hooks.o \
	$(call named,sim/host,$(filter-out %/main.c,$(wildcard ../sim/*.c)))
# These feed nothing to a device, or too much.
UNRECORDED := $(patsubst %,../sim/tests/%.c,chains crc entropy heap scale)
EMULATOR := $(call objects,$(O)/emu/engine,$(ENGINE_SOURCES)) \
	$(call named,emu/host,$(filter-out %/main.c %/socket.c,$(wildcard $(EMU)/*.c))) \
	$(call named,emu/fuzz,emulator hooks) \
	$(if $(CLMUL_SOURCES),$(O)/clmul.o)

$(O)/fuzz-packets: $(FUZZER) $(SIM) $(call named,sim/fuzz,packets simulated fields)
$(O)/fuzz-device: $(FUZZER) $(SIM) $(call named,sim/fuzz,device simulated pieces grants)
$(O)/fuzz-vfio: $(FUZZER) $(EMULATOR) $(call named,emu/fuzz,vfio mappings) \
	$(O)/sim/host/check.o
$(O)/record-sim: $(RECORDER) $(SIM) $(call named,sim/fuzz,record_sim fields pieces) \
	$(O)/sim/host/main.o \
	$(call named,sim/tests,$(filter-out $(UNRECORDED),$(wildcard ../sim/tests/*.c)))
$(O)/record-emu: $(RECORDER) $(EMULATOR) $(O)/sim/fuzz/record_emu.o \
	$(call named,emu/rig,cable client guest main world) \
	$(call named,emu/tests,dma frames fuzz protocol) \
	$(call named,sim/host,buffer driver fixture peer work)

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
