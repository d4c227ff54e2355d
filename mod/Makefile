# All that can be built and checked without the game. Gradle builds the mod itself.
BUILD ?= build/plain
FUZZ ?= 1
JARS ?= /usr/share/java
BIN := $(if $(JAVA_HOME),$(JAVA_HOME)/bin/)
# These runs are too short to repay the optimising compiler.
QUICK := -XX:TieredStopAtLevel=1

path = $(subst $() ,:,$(strip $(1)))
jars = $(patsubst %,$(JARS)/%.jar,$(1))
sources = $(shell find src/$(1)/java -name '*.java')
parts = $(addprefix $(BUILD)/,$(1))

GSON := $(call jars,gson slf4j-api)
ASM := $(call jars,asm asm-tree)
JUNIT := $(call jars,apiguardian-api opentest4j picocli univocity-parsers slf4j-simple \
	$(addprefix junit-jupiter-,api engine params) \
	$(addprefix junit-platform-,commons console engine launcher reporting))
TESTS := $(call path,$(call parts,core test) $(GSON) $(JUNIT))

# $(call compile,PART,CLASS PATH)
define compile
@rm -rf $(BUILD)/$(1)
@$(BIN)javac -J$(QUICK) --release 21 -encoding UTF-8 -proc:none -Xlint:all,-path -Werror \
	-cp "$(call path,$(2))" -d $(BUILD)/$(1) $(call sources,$(1))
@touch $@
endef

.PHONY: all classes junit names fake-command

all: junit names

classes: $(call parts,main.made names.made test.made)

junit: $(BUILD)/test.made
	@$(BIN)java $(QUICK) -cp "$(TESTS)" -Dfuzz=$(FUZZ) -Dgolden=../schemas/json/bridge/golden \
		-Dorg.slf4j.simpleLogger.defaultLogLevel=off org.junit.platform.console.ConsoleLauncher \
		--scan-class-path $(BUILD)/test --fail-if-no-tests --disable-banner --disable-ansi-colors \
		--details summary

names: $(call parts,main.made names.made)
	@$(BIN)java $(QUICK) -cp "$(call path,$(BUILD)/names $(ASM))" demoreel.names.Check \
		$(call parts,main declarations) verified-names.txt $(YARN)

# Prints the command that runs the core with the fake game behind it, a word to a line.
fake-command: $(BUILD)/test.made
	@printf '%s\n' $(BIN)java -cp "$(TESTS)" demoreel.fake.Main

$(BUILD)/core.made: $(call sources,core)
	$(call compile,core,$(GSON))

$(BUILD)/declarations.made: $(call sources,declarations)
	$(call compile,declarations,$(GSON))

$(BUILD)/main.made: $(call sources,main) $(call parts,core.made declarations.made)
	$(call compile,main,$(call parts,core declarations) $(GSON))

$(BUILD)/names.made: $(call sources,names)
	$(call compile,names,$(ASM))

$(BUILD)/test.made: $(call sources,test) $(BUILD)/core.made
	$(call compile,test,$(BUILD)/core $(GSON) $(JUNIT))
