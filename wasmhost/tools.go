package wasmhost

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Tool is one function that a plugin offers.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// InputSchema is the JSON Schema of its arguments.
	InputSchema jsontext.Value `json:"input_schema"`
}

// description is the answer to pinfold_describe.
type description struct {
	Tools      []Tool `json:"tools"`
	Concurrent bool   `json:"concurrent"`
}

// The statuses that the guest's exports return.
const (
	statusDone = iota
	statusFailed
	statusBadArguments
	statusDenied
)

func parseDescription(answer []byte) (d description, err error) {
	if err := json.Unmarshal(answer, &d); err != nil {
		return d, fmt.Errorf("its description is not valid: %w", err)
	}
	if len(d.Tools) == 0 {
		return d, errors.New("it describes no tool")
	}
	taken := map[string]bool{}
	for _, tool := range d.Tools {
		switch {
		case tool.Name == "" || len(tool.Name) > 64 || strings.ContainsFunc(tool.Name, isNotForNames):
			return d, fmt.Errorf("the tool name %.80q is not 1 to 64 of A-Z a-z 0-9 . _ -", tool.Name)
		case taken[tool.Name]:
			return d, fmt.Errorf("two tools are named %s", tool.Name)
		case tool.InputSchema.Kind() != '{':
			return d, fmt.Errorf("the input_schema of %s is not an object", tool.Name)
		case isTooDeep(tool.InputSchema):
			return d, fmt.Errorf("the input_schema of %s is nested more than %d deep", tool.Name, maxDepth)
		}
		taken[tool.Name] = true
	}
	return d, nil
}

func isNotForNames(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.", r)
}

// compactArguments checks a call's arguments, and gives them in the one
// spelling that a guest must be able to read.
func compactArguments(arguments []byte, limit int64) ([]byte, error) {
	if len(arguments) == 0 {
		return []byte("{}"), nil
	}
	if int64(len(arguments)) > limit {
		return nil, failure(Invalid, "arguments: they have %d bytes, and limits.max_input_bytes is %d", len(arguments), limit)
	}
	compact, err := jsontext.AppendFormat(nil, arguments)
	if err != nil {
		return nil, failure(Invalid, "arguments: %s", notValidJSON(err))
	}
	if compact[0] != '{' {
		return nil, failure(Invalid, "arguments: they must be a JSON object")
	}
	return compact, nil
}

// toolError is the error that a tool answered with.
func toolError(status uint32, answer []byte) error {
	const longest = 16 << 10
	message := textStart(answer, longest)
	if message == "" {
		message = fmt.Sprintf("the tool failed with status %d", status)
	}
	switch status {
	case statusBadArguments:
		return &Error{Invalid, message}
	case statusDenied:
		return denial("%s", strings.TrimPrefix(message, "denied: "))
	}
	return &Error{Failed, message}
}
