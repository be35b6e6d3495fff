package wasmhost

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// A command that ran is what an audit is for, so it has the most room.
	shownOfLaunch  = 64 << 10
	shownOfRequest = 4 << 10
	shownOfBody    = 1 << 10
	// maxDepth is for a guest's JSON that is passed on inside other JSON, to
	// encoders and decoders that each have a limit.
	maxDepth = 64
)

// Event is a request that a plugin made, with the policy's verdict.
type Event struct {
	// Tool is the one being called. It is empty during the load.
	Tool string `json:"tool"`
	// Op is empty if the request could not be read.
	Op string `json:"op"`
	// Request is the plugin's JSON without its spaces, or its start as a string
	// if it isn't valid.
	Request jsontext.Value `json:"request"`
	// Truncated says that Request, or values in it, were too long or too deep,
	// and have become strings that hold their starts.
	Truncated bool `json:"truncated,omitzero"`
	// Body is the first 1 KiB, as text, of the BodySize bytes that came with the
	// request, such as a command's input.
	Body     string `json:"body,omitzero"`
	BodySize int    `json:"body_size,omitzero"`
	Allowed  bool   `json:"allowed"`
	// Reason is the refusal, as the plugin gets it.
	Reason string `json:"reason,omitzero"`
}

// Launches says whether the request was allowed to start a command.
func (e Event) Launches() bool { return e.Allowed && (e.Op == "run" || e.Op == "start") }

func (i *instance) audit(op string, refusal error) {
	audit, message, body := i.plugin.options.Audit, i.gate.message, i.gate.body
	if audit == nil {
		return
	}
	const shownOfOp = 64
	event := Event{
		Tool: i.turn.tool, Op: textStart([]byte(op), shownOfOp), Allowed: refusal == nil,
		Body: textStart(body, shownOfBody), BodySize: len(body),
	}
	if refusal != nil {
		event.Reason = textStart([]byte(refusal.Error()), shownOfRequest)
	}
	room := shownOfRequest
	if event.Launches() {
		room = shownOfLaunch
	}
	if int64(len(message)) <= i.plugin.grants.limits.MaxInputBytes && jsontext.Value(message).IsValid() {
		compact, _ := jsontext.AppendFormat(nil, message) // it is valid
		const requestAndSpec = 2
		event.Request = bytes.Clone(shorten(compact, room, requestAndSpec)) // which drops the padding's capacity
		event.Truncated = !bytes.Equal(event.Request, compact)
	} else {
		event.Request, _ = jsontext.AppendQuote(nil, textStart(message, shownOfBody))
		event.Truncated = len(message) > shownOfBody
	}
	audit(event)
}

func textStart(data []byte, size int) string {
	return strings.ToValidUTF8(string(data[:min(len(data), size)]), "\uFFFD")
}

// shorten fits a value into about room bytes. In the outer levels of objects
// each member has its share, so that a padded option can't hide the command.
func shorten(value jsontext.Value, room, levels int) jsontext.Value {
	if len(value) <= room && !isTooDeep(value) {
		return value
	}
	const mostMembers, longestName = 40, 40
	var members map[string]jsontext.Value
	if levels > 0 && value.Kind() == '{' && json.Unmarshal(value, &members) == nil && len(members) <= mostMembers &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(members)), func(name string) bool { return len(name) > longestName }) {
		for name, member := range members {
			members[name] = shorten(member, room/len(members), levels-1)
		}
		if shortened, err := json.Marshal(members, json.Deterministic(true)); err == nil {
			return shortened
		}
	}
	var text string
	if value.Kind() == '"' && json.Unmarshal(value, &text) == nil {
		value = []byte(text)
	}
	start, _ := jsontext.AppendQuote(nil, textStart(value, room/2)+"…") // half, for the escapes
	return start
}

func isTooDeep(value jsontext.Value) bool {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value))
	for decoder.StackDepth() <= maxDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return false
		}
	}
	return true
}
