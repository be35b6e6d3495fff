package wasmhost

import "reflect"

// unknownField names a field that the policy doesn't know, and that the struct
// which value points to sets, if there is one.
func unknownField(value any, known func(name string) bool) string {
	for field, set := range reflect.Indirect(reflect.ValueOf(value)).Fields() {
		if field.Anonymous {
			if name := unknownField(set.Addr().Interface(), known); name != "" {
				return name
			}
		} else if !known(field.Name) && !set.IsZero() {
			return field.Name
		}
	}
	return ""
}

func isRequestField(name string) bool {
	switch name {
	case "ID", "Op", "Job", "Target", "AsRun", "Canceled", "Document", "Timeout", "Grace", "Signal", "FD", "FDs", "Cursor",
		"Text", "Pattern", "Result", "MaxBytes", "Spec", "Unread", "Wait", "Keys", "Cols", "Rows", "CommandOnly":
		return true
	}
	return false
}

// isSpecField is the allow-list. A field that is added to core.Spec is denied
// until someone has thought about it, and named it here.
func isSpecField(name string) bool {
	switch name {
	case "Command", "Argv", "Cwd", "Env", "Stdin", "Stdout", "Stderr", "ExtraPipes", "OnLeftovers", "Spill", "Pty", "Unattended", "Sandbox": // checked
	case "Timeout", "Grace", "MaxOutputBytes", "MaxMemoryBytes", "MaxCPUTime", "MaxProcesses", "MaxFileBytes": // capped
	case "InheritEnv", "Input", "InputIsText", "Merge", "IdleTimeout", "Until", "MaxOutputLines", "Truncate", "OnOverflow",
		"MaxSpillBytes", "Encoding", "Clean", "Live", "LiveAll", "LiveFormat", "Require": // harmless
	default:
		return false
	}
	return true
}
