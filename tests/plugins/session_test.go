//go:build unix

package plugins

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/internal/protocol"
	"github.com/pinfold-dev/pinfold/internal/service"
	"github.com/pinfold-dev/pinfold/tests/internal/procs"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

type client struct{ *protocol.Session }

// submit sends a request as pinfold_send does, and gives its reply's JSON and body.
func (c client) submit(message, body string) <-chan string {
	reply := make(chan string, 1)
	c.Submit(context.Background(), []byte(message), []byte(body), 0, func(r protocol.Reply) {
		reply <- string(r.JSON) + string(bytes.Join(r.Body, nil))
	})
	return reply
}

// withBash gives a client that is in dir, and has the plugin as handle 1.
func withBash(t *testing.T) (c client, dir string) {
	dir = project(t, shellPolicy)
	c = client{service.NewSession(protocol.Config{Host: engine.Host{Dir: dir}})}
	t.Cleanup(c.Close)
	load := fmt.Sprintf(`{"id":1,"op":"plugin.load","path":%q,"policy_path":"policy.json","audit":true}`, built(t, "plugins/bash.wasm"))
	require.Contains(t, <-c.submit(load, ""), `"tools":[{"name":"bash"`)
	return c, dir
}

const callBash = `{"id":2,"op":"plugin.call","plugin":1,"tool":"bash"}`

func TestRequests(t *testing.T) {
	c, dir := withBash(t)
	const env = "HOME=/at/the/call\x00SECRET=1\x00"
	call := fmt.Sprintf(`{"id":2,"op":"plugin.call","plugin":1,"tool":"bash","host":{"cwd":%q,"env_size":%d}}`, filepath.Join(dir, "src"), len(env))
	require.Contains(t, <-c.submit(call, env+`{"command":"echo $HOME$SECRET *"}`), `"stdout":"/at/the/call only\n"`)
	require.Contains(t, <-c.submit(callBash, `{"command":"ls","cwd":".."}`), `"kind":"denied","message":"denied: exec.cwd`)

	const audit = `{"id":3,"op":"plugin.audit","plugin":1}`
	require.Regexp(t, `echo .*"allowed":true.*"allowed":false,"reason":"denied`, <-c.submit(audit, ""))
	require.Contains(t, <-c.submit(audit, ""), `"events":[]`)

	for fields, words := range map[string]string{
		`"path":"missing.wasm"`:                       `"code":"ENOENT"`,
		`"path":"policy.json"`:                        `"kind":"plugin"`,
		`"path":"x","policy":{"network":true}`:        `"kind":"invalid","message":"policy: `,
		`"path":"x","policy":{},"policy_path":"x"`:    "not both",
		`"path":"x","polcy":{}`:                       `"kind":"type"`,
		`"policy":null`:                               "path is missing",
		`"path":"x","policy":{"exec":{},"exec":null}`: `"kind":"invalid"`,
	} {
		require.Contains(t, <-c.submit(`{"id":4,"op":"plugin.load",`+fields+`}`, ""), words)
	}
}

func TestEveryWayToEndACall(t *testing.T) {
	for name, c := range map[string]struct {
		end   func(client)
		reply string
	}{
		"cancel":        {func(c client) { c.submit(`{"op":"cancel","target":2}`, "") }, `"kind":"canceled"`},
		"plugin.close":  {func(c client) { <-c.submit(`{"id":3,"op":"plugin.close","plugin":1}`, "") }, `"kind":"closed"`},
		"session close": {func(c client) { c.Close() }, `"error"`},
	} {
		t.Run(name, func(t *testing.T) {
			client, dir := withBash(t)
			token := procs.NewToken(t)
			script := procs.Variable + "=" + token.String() + " " + programs.Fixture(t) + " session [ mark=ready hang ] hang"
			reply := client.submit(callBash, `{"command":"`+script+`"}`)
			awaitFile(t, filepath.Join(dir, "ready"))
			c.end(client)
			require.Contains(t, <-reply, c.reply)
			token.RequireGone(t)

			after := map[bool]string{true: `"ok":true`, false: `"kind":"closed"`}[name == "cancel"]
			require.Contains(t, <-client.submit(callBash, `{"command":"true"}`), after)
		})
	}
}

func TestASecondCloseWaitsForTheJobsToo(t *testing.T) {
	c, dir := withBash(t)
	token := procs.NewToken(t)
	c.submit(callBash, `{"command":"`+procs.Variable+"="+token.String()+" "+programs.Fixture(t)+` deaf mark=ready hang"}`)
	awaitFile(t, filepath.Join(dir, "ready"))
	c.submit(`{"id":3,"op":"plugin.close","plugin":1}`, "")
	require.Contains(t, <-c.submit(`{"id":4,"op":"plugin.call","plugin":1,"tool":"bash"}`, `{"command":"true"}`), `"kind":"closed"`)
	<-c.submit(`{"id":5,"op":"plugin.close","plugin":1}`, "")
	token.RequireGone(t)
}

func TestCallsOfOneInstanceKeepTheirOrder(t *testing.T) {
	guest := filepath.Join(t.TempDir(), "guest.wasm")
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-buildmode=c-shared", "-o", guest, "./wasmhost/testdata/guest")
	build.Dir, build.Env = programs.Path(), append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	c := client{service.NewSession(protocol.Config{})}
	defer c.Close()
	require.Contains(t, <-c.submit(fmt.Sprintf(`{"id":1,"op":"plugin.load","path":%q}`, guest), ""), `"tools"`)

	var replies []<-chan string
	for id := 2; id < 200; id++ {
		replies = append(replies, c.submit(fmt.Sprintf(`{"id":%d,"op":"plugin.call","plugin":1,"tool":"count"}`, id), ""))
	}
	for n, reply := range replies {
		require.Equal(t, fmt.Sprintf(`{"id":%d,"ok":{}}%d`, n+2, n+1), <-reply)
	}
}
