package shell

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// kind sorts the parts of bash's state. They are restored in this order.
type kind uint8

const (
	variable kind = iota
	function
	setting // the umask, and the stack of directories
	setOption
	shoptOption
	alias
)

type key struct {
	kind kind
	name string
}

// item is one part of the state. The zero item is its absence.
type item struct {
	// code restores it. Only a function's body comes from the command as it is.
	code string
	// marks follows the code of all functions, to export one or make it readonly.
	marks string
	// value is an alias's text, or what programs find in their environment if it is exported.
	value    string
	exported bool
}

// items is a whole state, or the changes to one. Once shared it is never changed.
type items map[key]item

// with returns the state after some changes.
func (state items) with(changes items) items {
	after := make(items, len(state)+len(changes))
	maps.Copy(after, state)
	maps.Copy(after, changes)
	return after
}

// changesTo lists what differs in after.
func (state items) changesTo(after items) items {
	changes := items{}
	for key, it := range after {
		if state[key] != it {
			changes[key] = it
		}
	}
	for key, it := range state {
		if _, stays := after[key]; !stays && it != (item{}) {
			changes[key] = item{}
		}
	}
	return changes
}

// detached returns a copy that doesn't hold on to the text of a whole dump.
func (state items) detached() items {
	copied := make(items, len(state))
	for k, it := range state {
		k.name, it.code = strings.Clone(k.name), strings.Clone(it.code)
		copied[k] = it
	}
	return copied
}

func (state items) size() (bytes int) {
	for key, it := range state {
		bytes += len(key.name) + len(it.code) + len(it.marks)
	}
	return bytes
}

func (state items) has(kind kind) bool {
	for key := range state {
		if key.kind == kind {
			return true
		}
	}
	return false
}

// sorted lists the keys of one kind.
func (state items) sorted(kind kind) (keys []key) {
	for key := range state {
		if key.kind == kind {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b key) int { return cmp.Compare(a.name, b.name) })
	return keys
}

// environment is what the state changes for a program, as Spec.Env says it.
func (state items) environment() map[string]*string {
	env := map[string]*string{}
	for key, it := range state {
		name := key.name
		if key.kind == function {
			name = "BASH_FUNC_" + name + "%%"
		}
		switch {
		case key.kind > function || strings.Contains(name, "="):
		case it.exported:
			env[name] = &it.value
		case key.kind == variable || it.code == "":
			env[name] = nil
		}
	}
	return env
}
