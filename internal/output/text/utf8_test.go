package text

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestValidAgreesWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	edges := []rune{0, 0x7f, 0x80, 0x7ff, 0x800, 0xd7ff, 0xe000, 0xffff, 0x10000, 0x10ffff}
	damage := []byte{'a', 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1, 0xc2, 0xe0, 0xed, 0xf0, 0xf4, 0xf5, 0xff}
	for range 100_000 {
		var p []byte
		for size, rarity := 1+random.IntN(140), 1+random.IntN(40); len(p) < size; {
			if p = append(p, 'a'); random.IntN(rarity) == 0 {
				p = utf8.AppendRune(p[:len(p)-1], edges[random.IntN(len(edges))])
			}
		}
		for range random.IntN(3) {
			p[random.IntN(len(p))] = damage[random.IntN(len(damage))]
		}
		if p = p[:len(p)-random.IntN(2)]; Valid(p) != utf8.Valid(p) {
			require.Failf(t, "they differ", "%q", p)
		}
	}
}

func TestRepairDoesNotShowWherePiecesMeet(t *testing.T) {
	for _, unit := range []string{"é", "€", "😀", "😀\x80\x80\x80\x80", "\xf0\x9f\x98", "\xe2\x82é", "\x80", "\xff"} {
		for before := range 9 {
			p := append(bytes.Repeat([]byte("a"), pieceSize-before), bytes.Repeat([]byte(unit), 3)...)
			whole, _ := unicode.UTF8.NewDecoder().Bytes(p)
			require.Equal(t, "x"+string(whole), string(AppendRepaired([]byte("x"), p)), "%q, %d", unit, before)
			require.EqualValues(t, len(whole), RepairedSize(p), "%q, %d", unit, before)
		}
	}
}
