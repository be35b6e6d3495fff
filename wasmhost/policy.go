package wasmhost

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pinfold-dev/pinfold/internal/protocol"
)

const (
	policyVersion  = 1
	maxPolicyBytes = 1 << 20
	// moreArguments, last in an entry of Exec.Allow, stands for any more.
	moreArguments = "..."
)

// Policy lists all that a plugin may do. The zero Policy grants nothing.
type Policy struct {
	// Version is that of the format. It is 1, and may be left out.
	Version int     `json:"version"`
	Exec    Exec    `json:"exec"`
	Mounts  []Mount `json:"mounts"`
	Limits  Limits  `json:"limits"`
	// Dir anchors the policy's relative paths. ReadPolicy sets it to the file's
	// folder. Empty is the host's directory at the load.
	Dir string `json:"-"`

	// file is where ReadPolicy found it.
	file string
}

// Exec grants commands. They run as the user, outside the plugin's sandbox.
type Exec struct {
	// Allow lists exact argvs. A last element "..." allows any more arguments.
	// Each program is found when the plugin loads, in the host's PATH.
	Allow [][]string `json:"allow"`
	// Shell allows command strings, and so all that the user can do.
	Shell bool `json:"shell"`
	// ShellProgram runs them. The default is the system's shell.
	ShellProgram string `json:"shell_program"`
	// Cwd lists the trees that a command may start in. With none, none starts.
	Cwd []string `json:"cwd"`
	// Env names the host's variables that commands inherit.
	Env []string `json:"env"`
	// SetEnv names the variables that the plugin may set or unset.
	SetEnv []string `json:"set_env"`
}

// Mount shows the plugin a folder, which it can't leave by ".." or a symlink.
type Mount struct {
	Host string `json:"host"`
	// Guest is the absolute path at which the plugin sees it.
	Guest    string `json:"guest"`
	Writable bool   `json:"writable"`
}

// ReadPolicy reads a policy file, whose relative paths start at its folder.
func ReadPolicy(name string) (*Policy, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	text, err := readAtMost(name, maxPolicyBytes+1)
	if err != nil {
		return nil, err
	}
	policy, err := parsePolicy(text)
	if err != nil {
		return nil, failure(Invalid, "policy %s: %v", name, err)
	}
	policy.Dir, policy.file = filepath.Dir(name), name
	return policy, nil
}

// ParsePolicy reads a policy's JSON. An unknown or repeated key is an error.
func ParsePolicy(text []byte) (*Policy, error) {
	policy, err := parsePolicy(text)
	if err != nil {
		return nil, failure(Invalid, "policy: %v", err)
	}
	return policy, nil
}

func readAtMost(name string, limit int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var content bytes.Buffer
	if info, err := file.Stat(); err == nil {
		content.Grow(int(min(info.Size(), limit)) + bytes.MinRead)
	}
	_, err = content.ReadFrom(io.LimitReader(file, limit))
	return content.Bytes(), err
}

func parsePolicy(text []byte) (*Policy, error) {
	if len(text) > maxPolicyBytes {
		return nil, errors.New("it is larger than 1 MiB")
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return nil, err
	}
	if jsontext.Value(text).Kind() != '{' {
		return nil, errors.New("it must be a JSON object in UTF-8, with no comment or other text before it")
	}
	wholeNumbers := json.WithUnmarshalers(json.JoinUnmarshalers(json.UnmarshalFunc(readWhole[int]), json.UnmarshalFunc(readWhole[int64])))
	// The version is read first, or a later format would fail on some new key.
	header := struct {
		Version int `json:"version"`
	}{policyVersion}
	if json.Unmarshal(text, &header, wholeNumbers) == nil && header.Version != policyVersion {
		return nil, versionError(header.Version)
	}
	// The defaults go in first, so that a limit written as 0 or null is seen.
	policy := &Policy{Version: policyVersion, Limits: Limits{}.withDefaults()}
	if err := json.Unmarshal(text, policy, json.RejectUnknownMembers(true), wholeNumbers); err != nil {
		return nil, locate(err, text)
	}
	return policy, policy.check()
}

// readWhole takes 60000.0 and 6e4 too, which is how programs often write them.
func readWhole[T int | int64](text []byte, whole *T) error {
	var number float64
	if err := json.Unmarshal(text, &number); err != nil || number != math.Trunc(number) {
		return errors.New("not a whole number")
	}
	*whole = T(max(0, min(number, 1<<53)))
	return nil
}

func versionError(version int) error {
	return fmt.Errorf("version is %d, and this pinfold reads version %d", version, policyVersion)
}

// locate words a JSON error for someone who edits the file.
func locate(err error, text []byte) error {
	line := func(offset int64) int { return 1 + bytes.Count(text[:min(int(offset), len(text))], []byte("\n")) }
	key := func(pointer jsontext.Pointer) string {
		return fmt.Sprintf("%.100q", strings.Join(slices.Collect(pointer.Tokens()), "."))
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return fmt.Errorf("line %d: the key %s comes twice", line(syntax.ByteOffset), key(syntax.JSONPointer))
		}
		cause := syntax.Err
		switch at := text[min(int(syntax.ByteOffset), len(text)):]; {
		case regexp.MustCompile(`^(//|/\*|#)`).Match(at):
			cause = errors.New("it can't have comments")
		case regexp.MustCompile(`^,\s*[\]}]`).Match(at):
			cause = errors.New("no comma may follow the last item")
		}
		return fmt.Errorf("line %d: not valid JSON: %w", line(syntax.ByteOffset), cause)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok || semantic.GoType == nil {
		return err
	}
	if errors.Is(err, json.ErrUnknownName) {
		return fmt.Errorf("line %d: unknown key %s", line(semantic.ByteOffset), key(semantic.JSONPointer))
	}
	return fmt.Errorf("line %d: %s must be %s", line(semantic.ByteOffset), key(semantic.JSONPointer), protocol.TypeInWords(semantic.GoType))
}

// check finds what is wrong with a policy on any machine.
func (p *Policy) check() error {
	if p.Version != 0 && p.Version != policyVersion {
		return versionError(p.Version)
	}
	for _, argv := range p.Exec.Allow {
		if len(argv) == 0 || argv[0] == "" || argv[0] == moreArguments {
			return fmt.Errorf("exec.allow: %q names no program", argv)
		}
		if slices.Contains(argv[:len(argv)-1], moreArguments) {
			return fmt.Errorf("exec.allow: in %q, %q can only come last", argv, moreArguments)
		}
	}
	if p.Exec.ShellProgram != "" && !p.Exec.Shell {
		return errors.New("exec.shell_program needs exec.shell")
	}
	if slices.Contains(p.Exec.Cwd, "") {
		return errors.New(`exec.cwd: a path is empty; write "." for the policy's own folder`)
	}
	for _, name := range slices.Concat(p.Exec.Env, p.Exec.SetEnv) {
		if name == "" || strings.ContainsAny(name, "=*\x00") {
			return fmt.Errorf("exec.env and exec.set_env take whole names of variables, not %q", name)
		}
	}
	taken := map[string]bool{}
	for _, mount := range p.Mounts {
		switch guest := path.Clean(mount.Guest); {
		case mount.Host == "":
			return errors.New("mounts: host is missing")
		case !path.IsAbs(guest):
			return fmt.Errorf("mounts: guest must be an absolute path, not %q", mount.Guest)
		case taken[guest]:
			return fmt.Errorf("mounts: two folders are at %q", guest)
		default:
			taken[guest] = true
		}
	}
	return p.Limits.check()
}
