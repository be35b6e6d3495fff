package wasmhost

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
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

const maxPolicyBytes = 1 << 20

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
	forms := json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFunc(readWhole[int]), json.UnmarshalFunc(readWhole[int64]), json.UnmarshalFromFunc(readSwitch)))
	// The version is read first, or a later format would fail on some new key.
	header := struct {
		Version int `json:"version"`
	}{policyVersion}
	if json.Unmarshal(text, &header, forms) == nil && header.Version != policyVersion {
		return nil, versionError(header.Version)
	}
	// The defaults go in first, so that a limit written as 0 or null is seen.
	policy := &Policy{Version: policyVersion, Limits: Limits{}.withDefaults()}
	if err := json.Unmarshal(text, policy, json.RejectUnknownMembers(true), forms); err != nil {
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

// readSwitch takes true and false for a sandbox, and leaves an object to the library.
func readSwitch(from *jsontext.Decoder, sandbox **Sandbox) error {
	switch from.PeekKind() {
	case 't':
		*sandbox = &Sandbox{}
	case 'f':
	default:
		return errors.ErrUnsupported
	}
	return from.SkipValue()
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
