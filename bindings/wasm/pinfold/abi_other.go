//go:build !wasip1

package pinfold

// Exchange sends one request of the protocol exactly as given, and waits for
// its reply. Outside a plugin there is no host, so this build answers with an
// error. It exists so that a plugin's own logic can be tested natively.
func Exchange(_, _ []byte) (replyJSON, replyBody []byte) {
	return []byte(`{"id":0,"error":{"kind":"unsupported","message":"not running as a plugin"}}`), nil
}
