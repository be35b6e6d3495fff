package main

import (
	"debug/elf"
	"debug/macho"
	"fmt"
	"slices"
	"strings"
)

// floor reads from the binaries the oldest system that they load on: the minor
// version of glibc 2, or the major version of macOS. It refuses a release that
// needs a newer one than promised, or that signing would break.
func (b build) floor(more ...string) (int, error) {
	read, promised := glibcNeeded, oldestGlibc
	if b.os == "darwin" {
		read, promised = macOSNeeded, oldestMacOS
	} else if b.os != "linux" || b.local {
		return 0, nil // Their tags name no version.
	}
	floor := promised
	for _, name := range b.binaryNames(more...) {
		needed, err := read(b.path(name))
		if err != nil {
			return 0, err
		}
		if needed > promised && !b.local {
			return 0, fmt.Errorf("%s needs version %d of its system, and a release at most %d", b.path(name), needed, promised)
		}
		floor = max(floor, needed)
	}
	return floor, nil
}

func glibcNeeded(path string) (int, error) {
	binary, err := elf.Open(path)
	if err != nil {
		return 0, err
	}
	defer binary.Close()
	if binary.SectionByType(elf.SHT_DYNSYM) == nil {
		return 0, nil
	}
	symbols, err := binary.ImportedSymbols()
	needed := 0
	for _, symbol := range symbols {
		if !strings.HasPrefix(symbol.Version, "GLIBC_2.") {
			// The linker lets a library use what the old glibc lacks, and leaves it without a version.
			return 0, fmt.Errorf("%s needs %s, which is not in its target's glibc", path, symbol.Name)
		}
		var minor int
		_, _ = fmt.Sscanf(symbol.Version, "GLIBC_2.%d", &minor)
		needed = max(needed, minor)
	}
	return needed, err
}

func macOSNeeded(path string) (int, error) {
	binary, err := macho.Open(path)
	if err != nil {
		return 0, err
	}
	defer binary.Close()
	if !canBeSigned(binary) {
		return 0, fmt.Errorf("%s has no room after its load commands, so codesign would overwrite its code", path)
	}
	const buildVersion = 0x32 // LC_BUILD_VERSION: command, size, platform, then the oldest system
	for _, load := range binary.Loads {
		if raw := load.Raw(); binary.ByteOrder.Uint32(raw) == buildVersion {
			return int(binary.ByteOrder.Uint32(raw[12:]) >> 16), nil
		}
	}
	return 0, nil // A binary for macOS before 10.14 has another command.
}

// canBeSigned says that a binary has a signature's load command, or room for one.
func canBeSigned(binary *macho.File) bool {
	const codeSignature, headerSize, commandSize = 0x1d, 32, 16
	isSignature := func(load macho.Load) bool { return binary.ByteOrder.Uint32(load.Raw()) == codeSignature }
	inTheWay := func(s *macho.Section) bool { return s.Offset > 0 && s.Offset < headerSize+binary.Cmdsz+commandSize }
	return slices.ContainsFunc(binary.Loads, isSignature) || !slices.ContainsFunc(binary.Sections, inTheWay)
}
