package pinfold

import (
	"errors"
	"math"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// launch is a request to run or start.
type launch struct {
	envelope
	Spec struct {
		*Spec
		HasInput bool `json:"input,omitzero"`
	} `json:"spec"`
	Document bool `json:"document,omitzero"`
}

func newLaunch(op string, spec *Spec) *launch {
	request := &launch{envelope: newEnvelope(op)}
	request.Spec.Spec, request.Spec.HasInput = spec, spec.Input != nil
	return request
}

func (l *launch) send() (reply, error) {
	message, err := l.encode()
	if err != nil {
		return reply{}, err
	}
	return exchange(message, l.Spec.Input)
}

func (l *launch) encode() ([]byte, error) {
	if message, err := json.Marshal(l); err == nil {
		return message, nil
	}
	return json.Marshal(l, beyondJSON)
}

// beyondJSON writes what JSON lacks as the protocol does.
var beyondJSON = json.WithMarshalers(json.JoinMarshalers(
	json.MarshalToFunc(func(to *jsontext.Encoder, text *string) error {
		if utf8.ValidString(*text) {
			return errors.ErrUnsupported
		}
		return json.MarshalEncode(to, struct {
			Base64 []byte `json:"base64"`
		}{[]byte(*text)})
	}),
	json.MarshalToFunc(func(to *jsontext.Encoder, number *float64) error {
		if math.IsInf(*number, 0) || math.IsNaN(*number) {
			return to.WriteToken(jsontext.Float(*number)) // "Infinity", "-Infinity" or "NaN"
		}
		return errors.ErrUnsupported
	}),
))
