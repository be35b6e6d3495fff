package wincmd

import (
	"slices"
	"strings"

	"golang.org/x/sys/windows"
)

// cutEntry allows for names that start with "=", such as cmd.exe's "=C:".
func cutEntry(entry string) (name, value string) {
	if entry == "" {
		return "", ""
	}
	rest, value, _ := strings.Cut(entry[1:], "=")
	return entry[:1+len(rest)], value
}

func getenv(env []string, wanted string) (value string, isSet bool) {
	for _, entry := range slices.Backward(env) {
		if name, value := cutEntry(entry); strings.EqualFold(name, wanted) {
			return value, true
		}
	}
	return "", false
}

// environmentBlock is sorted without regard to case, as Windows requires. The
// last of two names that differ only in case wins.
func environmentBlock(env []string) ([]uint16, error) {
	entries := make(map[string]string, len(env)+1)
	names := make([]string, 0, len(env)+1)
	size := 1
	if _, isSet := getenv(env, "SystemRoot"); !isSet {
		// Without it Winsock can't load, and Node aborts as it starts.
		root, _ := windows.GetSystemWindowsDirectory()
		env = append(slices.Clip(env), "SystemRoot="+root)
	}
	for _, entry := range env {
		if name, _ := cutEntry(entry); name != "" {
			name = strings.ToUpper(name)
			entries[name] = entry
			names = append(names, name)
			size += len(entry) + 1
		}
	}
	slices.Sort(names)
	block := make([]uint16, 0, size)
	for _, name := range slices.Compact(names) {
		wide, err := windows.UTF16FromString(entries[name])
		if err != nil {
			return nil, err
		}
		block = append(block, wide...)
	}
	return append(block, 0), nil
}
