package abi

import (
	"debug/elf"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// declarations is the header without its comments and layout.
func declarations(t *testing.T) string {
	header, err := os.ReadFile(programs.Path("cabi/pinfold.h"))
	require.NoError(t, err)
	text := regexp.MustCompile(`(?s) */\*.*?\*/`).ReplaceAllString(string(header), "")
	text = regexp.MustCompile(`,\n +`).ReplaceAllString(text, ", ")
	return strings.TrimSpace(regexp.MustCompile(`\n+`).ReplaceAllString(text, "\n")) + "\n"
}

func TestTheHeaderIsAsReleased(t *testing.T) {
	pinned, err := os.ReadFile("testdata/abi-1.txt")
	require.NoError(t, err)
	require.Equal(t, string(pinned), declarations(t), "an addition goes in the pinned file too, and any other change needs a new ABI version")
}

func TestTheLibraryExportsTheHeaderAndNothingElse(t *testing.T) {
	var declared, exported []string
	for _, match := range regexp.MustCompile(`(pinfold_\w+)\(`).FindAllStringSubmatch(declarations(t), -1) {
		declared = append(declared, match[1])
	}
	library, err := elf.Open(programs.Path("build/libpinfold.so"))
	require.NoError(t, err)
	defer library.Close()
	symbols, err := library.DynamicSymbols()
	require.NoError(t, err)
	for _, symbol := range symbols {
		if symbol.Section != elf.SHN_UNDEF {
			exported = append(exported, symbol.Name)
		}
	}
	require.ElementsMatch(t, declared, exported)
}
