package soak

import (
	"bufio"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/client"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

// restlessFace is a Python that forks, and whose cancel is a KeyboardInterrupt.
func restlessFace(t *testing.T) *face {
	host := exec.Command(client.Python(), programs.Path("tests/soak/restless.py"))
	host.Stderr = os.Stderr
	requests, err := host.StdinPipe()
	require.NoError(t, err)
	out, err := host.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, host.Start())
	replies := bufio.NewReader(out)

	var turn sync.Mutex // only its main thread can be interrupted
	play := func(a *attempt) (result *client.Result, _ error) {
		turn.Lock()
		defer turn.Unlock()
		request := client.Fields{"spec": a.spec(), "interrupt_ms": 0}
		if a.due = time.Now().Add(a.timeout()); a.ending == byCancel {
			request["interrupt_ms"], a.due = a.after.Milliseconds(), time.Now().Add(a.after)
		}
		line, _ := json.Marshal(request)
		if _, err := requests.Write(append(line, '\n')); err != nil {
			return nil, err
		}
		line, _ = replies.ReadBytes('\n')
		return result, json.Unmarshal(line, &result)
	}
	return &face{
		name: "restless", endings: append(runEndings, byCancel, byCancel, byCancel), settings: jobSettings, play: play, pid: host.Process.Pid,
		hangUp: func() {
			requests.Close()
			assert.NoError(t, host.Wait())
		},
	}
}
