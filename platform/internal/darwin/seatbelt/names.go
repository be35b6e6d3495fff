package seatbelt

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

// SameName says whether two paths differ only in what macOS's file systems
// ignore: case, the form of an accent, and the way in through the data volume.
func SameName(a, b string) bool {
	plain := func(path string) string { return norm.NFD.String(strings.TrimPrefix(path, "/System/Volumes/Data")) }
	return strings.EqualFold(plain(a), plain(b))
}
