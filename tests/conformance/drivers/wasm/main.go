//go:build wasip1

// Wasm is a plugin that passes the harness's requests to its host.
package main

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pinfold-dev/pinfold/bindings/wasm/pinfold"
)

type request struct {
	Head string `json:"head"`
	Body []byte `json:"body"`
}

type reply struct {
	Head jsontext.Value `json:"head"`
	Body []byte         `json:"body"`
}

func init() {
	pinfold.Tool("exchange", "Send one request, and return its reply.", func(r request) (reply, error) {
		head, body := pinfold.Exchange([]byte(r.Head), r.Body)
		return reply{head, body}, nil
	})
}

func main() {}
