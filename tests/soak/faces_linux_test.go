package soak

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/internal/protocol"
	"github.com/pinfold-dev/pinfold/tests/internal/client"
	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
)

// face is one interface of pinfold.
type face struct {
	name     string
	endings  []ending
	settings []setting
	// play returns at the moment that the interface says the job is over.
	play func(*attempt) (*client.Result, error)
	// pid and hangUp are those of the process that lasts from job to job, if there is one.
	pid    int
	hangUp func()
}

func hostFace(t *testing.T, f *face, host *client.Host) *face {
	f.pid, f.hangUp = host.Process.Process.Pid, func() {
		host.HangUp()
		<-host.Exited
		assert.Zero(t, host.Process.ProcessState.ExitCode(), f.name)
	}
	return f
}

// attempt is a plan under way.
type attempt struct {
	*plan
	// due is the latest moment at which the job's stop can have begun.
	due time.Time
}

// endNow is called just before the test ends a job.
func (a *attempt) endNow() { a.due = time.Now() }

func openFaces(t *testing.T) []*face {
	open := func(name string) *client.Host {
		host, err := client.Open(name)
		require.NoError(t, err)
		_, err = call(host, "capabilities", nil) // which loads the library or starts the server
		require.NoError(t, err)
		return host
	}
	faces := []*face{
		{name: "go", endings: allEndings, settings: allSettings, play: playInGo},
		{name: "cli", endings: append(runEndings, byCancel), settings: jobSettings, play: playInCLI},
		pluginFace(t, open("serve")), restlessFace(t), mcpFace(t),
	}
	for _, name := range []string{"c", "serve", "python", "asyncio", "asyncio-stdio", "node", "node-stdio"} {
		host := open(name)
		f := hostFace(t, &face{name: name, endings: allEndings, settings: allSettings}, host)
		if name == "python" { // whose cancel is Ctrl-C, which only the main thread has
			f.endings = slices.DeleteFunc(slices.Clone(allEndings), func(e ending) bool { return e == byCancel })
		}
		f.play = func(a *attempt) (*client.Result, error) { return playInHost(host, a) }
		faces = append(faces, f)
	}
	return faces
}

func playInGo(a *attempt) (*client.Result, error) {
	options, _ := json.Marshal(a.spec())
	spec, err := protocol.DecodeSpec(options, nil)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var runner interface {
		Run(context.Context, core.Spec) (*core.Result, error)
		Start(context.Context, core.Spec) (*core.Job, error)
		Close() error
	}
	if a.setting == inShell {
		runner, err = core.NewShell(core.Spec{})
	} else {
		runner, err = core.NewRunner(core.Spec{})
	}
	if err != nil {
		return nil, err
	}
	defer runner.Close()
	switch a.ending {
	case byCancel:
		a.due = time.Now().Add(a.after)
		defer time.AfterFunc(a.after, cancel).Stop()
	case byKeeping:
		defer a.endNow()
	case byStop, byClose:
		job, err := runner.Start(ctx, spec)
		if err != nil {
			return nil, err
		}
		time.Sleep(a.after)
		if a.endNow(); a.ending == byStop {
			return fromGo(job.Stop(ctx, core.StopOptions{}))
		}
		runner.Close()
		cancel() // the result must be there already
		return fromGo(job.Wait(ctx))
	}
	return fromGo(runner.Run(ctx, spec))
}

func fromGo(r *core.Result, err error) (*client.Result, error) {
	if err != nil {
		return nil, err
	}
	return &client.Result{
		Outcome: string(r.Outcome), Cleanup: string(r.Cleanup), ExitCode: &r.ExitCode,
		Stdout: r.Stdout.String(), Truncated: r.Truncated(), Leftovers: r.Leftovers,
	}, nil
}

func call(host *client.Host, op string, fields client.Fields) (client.Reply, error) {
	_, replies := host.Send(op, fields, nil)
	reply := <-replies
	if reply.Error != nil {
		return reply, fmt.Errorf("%s: %v", op, reply.Error)
	}
	return reply, nil
}

// request makes a job's one request, and cancels it if the plan says so.
func request(host *client.Host, a *attempt, op string, fields client.Fields, body []byte) (*client.Reply, error) {
	id, replies := host.Send(op, fields, body)
	var cancel <-chan time.Time
	if a.ending == byCancel {
		cancel = time.After(a.after)
	}
	var reply client.Reply
	select {
	case reply = <-replies:
	case <-cancel:
		a.endNow()
		host.Send("cancel", client.Fields{"target": id}, nil)
		if reply = <-replies; reply.Error != nil && reply.Error.Kind == "canceled" {
			return nil, nil
		}
	}
	if reply.Error != nil {
		return nil, fmt.Errorf("%s: %v", op, reply.Error)
	}
	return &reply, nil
}

func playInHost(host *client.Host, a *attempt) (*client.Result, error) {
	fields := client.Fields{"spec": a.spec()}
	if a.ending == byClose || a.ending == byKeeping || a.setting == inShell {
		runner, err := call(host, map[bool]string{false: "runner.open", true: "shell.open"}[a.setting == inShell], client.Fields{"spec": client.Fields{}})
		if err != nil {
			return nil, err
		}
		fields["runner"] = runner.ID
		defer call(host, "runner.close", client.Fields{"runner": runner.ID}) //nolint:errcheck // the census shows what stays
	}
	closeRunner := func() error {
		a.endNow()
		_, err := call(host, "runner.close", client.Fields{"runner": fields["runner"]})
		return cmp.Or(err, a.checkGone())
	}
	if a.ending != byStop && a.ending != byClose {
		reply, err := request(host, a, "run", fields, nil)
		if reply == nil {
			return nil, err
		}
		if a.ending == byKeeping {
			err = closeRunner()
		}
		return &reply.Result, err
	}

	started, err := call(host, "start", fields)
	if err != nil {
		return nil, err
	}
	job, op := client.Fields{"job": started.ID}, "job.stop"
	defer host.Send("job.drop", job, nil)
	time.Sleep(a.after)
	if a.endNow(); a.ending == byClose {
		op, err = "job.wait", closeRunner()
	}
	reply, waitErr := call(host, op, job)
	return &reply.Result, cmp.Or(err, waitErr)
}

func playInCLI(a *attempt) (*client.Result, error) {
	args := []string{"run", "--json"}
	for option, value := range a.spec() {
		if name, isDuration := strings.CutSuffix(option, "_ms"); option == "sandbox" {
			args = append(args, "--write", lockFolder(), "--read", pidns.Built(""))
		} else if option != "argv" {
			args = append(args, fmt.Sprint("--", strings.ReplaceAll(name, "_", "-"), "=", value, map[bool]string{true: "ms"}[isDuration]))
		}
	}
	var output bytes.Buffer
	cli := exec.Command(pidns.Built("pinfold"), slices.Concat(args, []string{"--"}, a.argv)...)
	cli.Stdout, cli.Stderr = &output, os.Stderr
	if err := cli.Start(); err != nil {
		return nil, err
	}
	if a.ending == byCancel {
		a.due = time.Now().Add(a.after)
		// os.Process never signals a child that it has reaped.
		defer time.AfterFunc(a.after, func() { _ = cli.Process.Signal(syscall.SIGTERM) }).Stop()
	}
	_ = cli.Wait() // the result says more
	var result client.Result
	err := json.Unmarshal(output.Bytes(), &result)
	if err != nil && a.ending == byCancel {
		return nil, nil // the signal came before the launch, or after the job's end
	}
	return &result, err
}

// pluginGrace stands for the plan's, which the bash tool has no way to take.
const pluginGrace = 10 * time.Millisecond

func pluginFace(t *testing.T, host *client.Host) *face {
	plugin, err := call(host, "plugin.load", client.Fields{"path": pidns.Built("plugins/bash.wasm"), "policy": client.Fields{
		"exec":   client.Fields{"shell": true, "cwd": []string{"."}},
		"limits": client.Fields{"max_grace_ms": pluginGrace.Milliseconds(), "max_instances": pluginCalls},
	}})
	require.NoError(t, err)
	// A call that waits for its turn is not late, so none is made to wait.
	turns := make(chan struct{}, pluginCalls)
	play := func(a *attempt) (*client.Result, error) {
		turns <- struct{}{}
		defer func() { <-turns }()
		a.grace, a.due = pluginGrace, time.Now().Add(a.timeout())
		arguments, _ := json.Marshal(client.Fields{"command": "exec " + a.script(), "timeout_ms": a.timeout().Milliseconds()})
		reply, err := request(host, a, "plugin.call", client.Fields{"plugin": plugin.ID, "tool": "bash"}, arguments)
		if reply == nil {
			return nil, err
		}
		return &reply.Result, json.Unmarshal(reply.Body, &reply.Result)
	}
	return hostFace(t, &face{name: "plugin", settings: []setting{plain}, endings: []ending{byExit, byExit, byExit, byExit, byTimeout, byTimeout, byCancel}, play: play}, host)
}

const pluginCalls = 4
