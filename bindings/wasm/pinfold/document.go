package pinfold

// JSON is a value that is already encoded. A tool that returns it is spared
// the encoding, which costs ten times as much in a plugin as outside.
type JSON []byte

// MarshalJSON lets it be a part of a larger result.
func (j JSON) MarshalJSON() ([]byte, error) { return j, nil }

// RunJSON is Run for a tool that only passes the result on. The host writes it,
// as `pinfold run --json` does.
func RunJSON(spec Spec) (JSON, error) {
	request := newLaunch("run", &spec)
	request.Document = true
	reply, err := request.send()
	return reply.body, err
}
