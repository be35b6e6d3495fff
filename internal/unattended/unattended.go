// Package unattended corrects an inherited environment, which describes a person
// at a terminal, for a command that nobody watches. docs/defaults.md has the reasons.
package unattended

import (
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/pinfold-dev/pinfold/platform"
)

// Job is what decides the corrections.
type Job struct {
	OnTerminal, KillsLeftovers bool
	// Overrides are the caller's own variables, which will be laid over the result.
	Overrides map[string]*string
}

// These are set whether or not they are inherited, since each outranks a setting in a file.
var (
	always     = []string{"PAGER=cat", "GIT_PAGER=cat", "PYTHONUNBUFFERED=1"}
	noTerminal = []string{
		"EDITOR=true", "VISUAL=true", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true", "HGEDITOR=true", "JJ_EDITOR=true", "SVN_EDITOR=true",
		"GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "DEBIAN_FRONTEND=noninteractive",
	}
	noDetaching = []string{"NO_UPDATE_NOTIFIER=1", "MSBUILDDISABLENODEREUSE=1"}
	// gitSettings are set to false. A detached gc that is killed leaves its half-written pack.
	gitSettings = []string{"gc.autoDetach", "maintenance.autoDetach"}
)

// Correct returns a new environment.
func Correct(inherited []string, job Job) []string {
	set := append(make([]string, 0, 24), always...)
	if !job.OnTerminal {
		set = append(set, noTerminal...)
	}
	if job.KillsLeftovers {
		set = append(append(set, noDetaching...), gitInForeground(inherited, job)...)
	}
	// Only with a display can a helper ask a person. Without one it is a script, which must go on working.
	hasDisplay := value(inherited, "DISPLAY")+value(inherited, "WAYLAND_DISPLAY")+value(inherited, "VSCODE_GIT_IPC_HANDLE") != ""
	asks := hasDisplay && !job.OnTerminal && value(inherited, "SSH_ASKPASS_REQUIRE") != "force"
	if asks {
		set = append(set, "SSH_ASKPASS_REQUIRE=never")
	}

	env := make([]string, 0, len(inherited)+len(set))
	for _, entry := range inherited {
		name, _, _ := strings.Cut(entry, "=")
		switch name = platform.EnvKey(name); {
		case isHostsTerminal(name), asks && isAskpass(name), slices.ContainsFunc(set, func(own string) bool { return names(own, name) }):
		case isPager(name):
			env = appendIfUsable(env, name+"=cat")
		case !job.OnTerminal && isEditor(name):
			env = appendIfUsable(env, name+"=true")
		default:
			env = append(env, entry)
		}
	}
	for _, entry := range set {
		env = appendIfUsable(env, entry)
	}
	return env
}

func names(entry, name string) bool {
	return len(entry) > len(name) && entry[len(name)] == '=' && entry[:len(name)] == name
}

// appendIfUsable leaves cat and true out on Windows, where only git has them.
func appendIfUsable(env []string, entry string) []string {
	isProgram := strings.HasSuffix(entry, "=cat") || strings.HasSuffix(entry, "=true")
	if runtime.GOOS == "windows" && isProgram && !strings.HasPrefix(entry, "GIT_") {
		return env
	}
	return append(env, entry)
}

// gitInForeground adds to the user's own settings for git, and replaces none.
func gitInForeground(inherited []string, job Job) (set []string) {
	const countName, listName = "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"
	given, list := value(inherited, countName), value(inherited, listName)
	count, err := strconv.Atoi(given)
	own, overridden := job.Overrides[countName]
	usable := !overridden && (given == "" || err == nil && count >= 0)
	if overridden && own == nil {
		return nil
	}
	for _, setting := range gitSettings {
		if hasGitSetting(inherited, job, setting) {
			continue
		} else if !usable { // the numbered list is the caller's, so use git's other one
			list = strings.TrimSpace("'" + setting + "=false' " + list)
			set = []string{listName + "=" + list}
			continue
		}
		number := strconv.Itoa(count)
		set = append(set, "GIT_CONFIG_KEY_"+number+"="+setting, "GIT_CONFIG_VALUE_"+number+"=false")
		count++
	}
	if usable && set != nil {
		set = append(set, countName+"="+strconv.Itoa(count))
	}
	return set
}

func hasGitSetting(inherited []string, job Job, setting string) bool {
	const key = "GIT_CONFIG_KEY_"
	for name, own := range job.Overrides {
		if strings.HasPrefix(name, key) && own != nil && strings.EqualFold(*own, setting) {
			return true
		}
	}
	_, overridden := job.Overrides["GIT_CONFIG_COUNT"]
	return !overridden && slices.ContainsFunc(inherited, func(entry string) bool {
		if !strings.HasPrefix(entry, key) {
			return false
		}
		_, named, _ := strings.Cut(entry, "=")
		return strings.EqualFold(named, setting)
	})
}

func value(env []string, name string) string {
	for _, entry := range env {
		if names(entry, name) {
			return entry[len(name)+1:]
		}
	}
	return ""
}

func isEditor(name string) bool {
	switch name {
	case "GH_EDITOR", "GLAB_EDITOR", "KUBE_EDITOR", "SUDO_EDITOR", "SYSTEMD_EDITOR", "PSQL_EDITOR", "CVSEDITOR", "P4EDITOR",
		"BRZ_EDITOR", "DARCS_EDITOR", "SOPS_EDITOR", "BUNDLER_EDITOR", "HOMEBREW_EDITOR", "FCEDIT":
		return true
	}
	return false
}

func isPager(name string) bool {
	switch name {
	case "MANPAGER", "GH_PAGER", "GLAB_PAGER", "AWS_PAGER", "SYSTEMD_PAGER", "PSQL_PAGER", "BAT_PAGER", "DELTA_PAGER",
		"JJ_PAGER", "PERLDOC_PAGER", "RI_PAGER", "NIX_PAGER":
		return true
	}
	return false
}

func isAskpass(name string) bool {
	return name == "GIT_ASKPASS" || name == "SSH_ASKPASS" || name == "SUDO_ASKPASS"
}

// isHostsTerminal names what leads a program to the host's terminal, or describes that one.
func isHostsTerminal(name string) bool {
	switch name {
	case "GPG_TTY", "SSH_TTY", "SUDO_TTY", "TTY", "COLUMNS", "LINES", "TERMCAP", "WINDOWID",
		"TMUX", "TMUX_PANE", "STY", "ZELLIJ", "ZELLIJ_SESSION_NAME", "ZELLIJ_PANE_ID", "NVIM", "VIM_SERVERNAME", "INSIDE_EMACS",
		"TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TERM_SESSION_ID", "ITERM_SESSION_ID", "WT_SESSION",
		"KITTY_WINDOW_ID", "KITTY_LISTEN_ON", "WEZTERM_PANE", "WEZTERM_UNIX_SOCKET", "ALACRITTY_SOCKET", "ALACRITTY_WINDOW_ID",
		"KONSOLE_DBUS_SESSION", "GNOME_TERMINAL_SCREEN":
		return true
	}
	return false
}
