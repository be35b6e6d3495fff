package mcpserver

import "encoding/json"

// outline is the top level of a message of any size, with null for each nested value.
// It finds the id of a refused request, which some clients put last.
type outline struct {
	text              []byte
	depth             int
	inString, escaped bool
}

const maxOutlineBytes = 4 << 10

func (o *outline) add(piece []byte) *outline {
	for _, c := range piece {
		before := o.depth
		switch {
		case o.escaped:
			o.escaped = false
		case o.inString:
			o.escaped, o.inString = c == '\\', c != '"'
		case c == '"':
			o.inString = true
		case c == '{' || c == '[':
			o.depth++
		case c == '}' || c == ']':
			o.depth--
		}
		switch {
		case before > 1 || len(o.text) >= maxOutlineBytes:
		case o.depth > 1:
			o.text = append(o.text, "null"...)
		default:
			o.text = append(o.text, c)
		}
	}
	return o
}

// id is nil unless the message has a string or a number for one.
func (o *outline) id() json.RawMessage {
	var members map[string]json.RawMessage
	if json.Unmarshal(o.text, &members) != nil {
		return nil
	}
	id := members["id"]
	if len(id) == 0 || id[0] == 't' || id[0] == 'f' {
		return nil
	}
	return id
}
