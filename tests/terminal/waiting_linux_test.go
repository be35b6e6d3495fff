package terminal

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
	"github.com/pinfold-dev/pinfold/tests/internal/installed"
)

const prelude = `
import ctypes, os, select, subprocess, sys, threading, time
other = os.pipe()[0]
def watching(kind, *fds):
    watcher = kind()
    for fd in fds: watcher.register(fd, select.POLLIN)
    return watcher
def spin():
    while True: pass
def ready(): print("ready>", end="", flush=True)
`

// onBoth runs a Python program on a terminal, and with a pipe as its stdin.
func onBoth(t *testing.T, name, program string, test func(s session)) {
	for input, spec := range map[string]core.Spec{"terminal": {Pty: &core.Terminal{}}, "pipe": {Stdin: core.Pipe}} {
		t.Run(name+"/"+input, func(t *testing.T) {
			t.Parallel()
			spec.Argv = []string{installed.Python(t), "-c", prelude + program}
			test(start(t, spec))
		})
	}
}

func TestEachWayToWaitForInputIsKnown(t *testing.T) {
	t.Parallel()
	for name, program := range map[string]string{
		"read":                  `ready(); os.read(0, 9)`,
		"readv":                 `ready(); os.readv(0, [bytearray(9)])`,
		"a copy":                `fd = os.dup(0); os.close(0); ready(); os.read(fd, 9)`,
		"opened again":          `ready(); open("/dev/stdin").readline()`,
		"select":                `ready(); select.select([other, 0], [], [])`,
		"select, high":          `os.dup2(0, 700); ready(); select.select([700], [], [], 50)`,
		"poll":                  `ready(); watching(select.poll, other, 0).poll()`,
		"ppoll":                 `ready(); ctypes.CDLL(None).ppoll((ctypes.c_int * 2)(0, 1), 1, None, None)`,
		"epoll":                 `ready(); watching(select.epoll, other, 0).poll()`,
		"another thread":        `ready(); threading.Thread(target=os.read, args=(0, 9)).start()`,
		"beside a busy thread":  `threading.Thread(target=spin, daemon=True).start(); ready(); os.read(0, 9)`,
		"a grandchild":          `ready(); os.system("head -n 1; true")`,
		"beside a child":        `subprocess.Popen(["sleep", "50"]); ready(); os.read(0, 9)`,
		"a loop with a helper":  `helper = subprocess.Popen(["cat"], stdin=-1); ready(); watching(select.epoll, other, 0).poll()`,
		"a loop with a service": `subprocess.Popen(["sleep", "50"], start_new_session=True); ready(); watching(select.epoll, other, 0).poll()`,
	} {
		onBoth(t, name, program, func(s session) {
			s.prompts("ready>")
			s.types("x\n")
			s.succeeds()
		})
	}
}

func TestWhatWaitsForSomethingElseIsRunning(t *testing.T) {
	t.Parallel()
	for name, program := range map[string]string{
		"sleep":                  `ready(); time.sleep(50)`,
		"work":                   `ready(); spin()`,
		"another pipe":           `ready(); os.read(other, 9)`,
		"another pipe as stdin":  `os.dup2(other, 0); ready(); os.read(0, 9)`,
		"another terminal":       `os.dup2(os.openpty()[1], 0); ready(); os.read(0, 9)`,
		"select":                 `ready(); select.select([other], [], [0])`,
		"poll":                   `p = watching(select.poll, other); p.register(0, select.POLLPRI); ready(); p.poll()`,
		"epoll":                  `idle = watching(select.epoll, 0); ready(); watching(select.epoll, other).poll()`,
		"a loop with a child":    `subprocess.Popen(["sleep", "50"]); ready(); watching(select.epoll, other, 0).poll()`,
		"a loop with a worker":   `threading.Thread(target=lambda: (ready(), spin())).start(); select.select([other, 0], [], [])`,
		"a loop with a pipeline": `subprocess.Popen("x=$(sleep 50)", shell=True); ready(); select.select([other, 0], [], [])`,
		"a stopped reader":       `cat = subprocess.Popen("cat"); time.sleep(.05); cat.send_signal(19); os.waitpid(cat.pid, os.WUNTRACED); ready(); time.sleep(50)`,
	} {
		onBoth(t, name, program, func(s session) {
			s.says("ready>")
			require.Equal(s.t, core.Running, s.progress(150*time.Millisecond).State)
		})
	}
}

func TestOnlyTheForegroundWaits(t *testing.T) {
	t.Parallel()
	s := onTerminal(t, installed.Python(t), "-c", prelude+`os.fork() and os.wait(); os.setpgid(0, 0); ready(); select.select([0], [], [])`)
	s.says("ready>")
	require.Equal(t, core.Running, s.progress(150*time.Millisecond).State)
}

func TestInputThatWasNotTakenIsNoWait(t *testing.T) {
	t.Parallel()
	const program = `e = select.epoll(); e.register(0, select.EPOLLIN | select.EPOLLET); ready()
while True: e.poll()`
	onBoth(t, "edge", program, func(s session) {
		s.prompts("ready>")
		s.types("x\n")
		require.Equal(s.t, core.Running, s.progress(150*time.Millisecond).State)
	})
}

func TestNoTurnEndsBeforeItsAnswer(t *testing.T) {
	t.Parallel()
	onBoth(t, "echo", `while True: print("got", input("> "), flush=True)`, func(s session) {
		s.prompts(">")
		for turn := range 300 {
			s.types(fmt.Sprintln(turn))
			s.prompts(fmt.Sprintf("got %d\n>", turn))
		}
	})
}

func TestAQuestionToTheTerminalIsAnsweredAndIsNoPrompt(t *testing.T) {
	t.Parallel()
	const ask = `stty -echo -icanon; printf 'ab\e[6n'; IFS='[' read -rd R _ at; echo " at $at"`
	require.Equal(t, "ab\x1b[6n at 1;3\r\n", start(t, core.Spec{Command: ask, Pty: &core.Terminal{}}).succeeds())
	start(t, core.Spec{Command: "for i in {1..50}; do " + ask + "; done; read -p done", Pty: &core.Terminal{}}).prompts("done")
}

func TestAMultipathListenerHasAPort(t *testing.T) {
	t.Parallel()
	s := onTerminal(t, installed.Python(t), "-c", `
import socket
try: server = socket.socket(proto=262)  # as Go's servers are, where the kernel has it
except OSError: server = socket.socket()
server.bind(("127.0.0.1", 0)); server.listen(); input([server.getsockname()[1]])`)
	p := s.progress(patience)
	require.Equal(t, p.Text, fmt.Sprint(p.Ports))
}

func TestWhatCannotBeSeenIsRunningAndReturnsWhenQuiet(t *testing.T) {
	t.Parallel()
	// A file that is registered for every edge, as Go does, may have no reader.
	s := onTerminal(t, installed.Python(t), "-c", prelude+`e = select.epoll(); e.register(0, select.EPOLLIN | select.EPOLLOUT | select.EPOLLET); e.poll(); ready()
while True: e.poll()`)
	began := time.Now()
	p := s.progress(patience)
	require.Equal(t, core.Running, p.State)
	require.Equal(t, "ready>", p.Text)
	require.Less(t, time.Since(began), patience)
}

func TestPortsAndProcessesAreTheJobsOwn(t *testing.T) {
	t.Parallel()
	stranger, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer stranger.Close()
	const server = `
import os, socket, time
if os.fork(): os.wait()
servers = [socket.create_server(("127.0.0.1", 0))]
try: servers.append(socket.create_server(("::1", 0), family=socket.AF_INET6))
except OSError: pass
client = socket.create_connection(servers[0].getsockname())
held = b"x" * (50 << 20)
while time.process_time() < .05: pass
input(sorted({server.getsockname()[1] for server in servers}))`
	for name, sandbox := range map[string]*core.Sandbox{"plain": nil, "in its own network": {Require: "namespaces"}} {
		t.Run(name, func(t *testing.T) {
			if able, _ := core.Probe(t.Context()); sandbox != nil && able.Sandbox != sandbox.Require {
				t.Skip(able.SandboxReason)
			}
			s := start(t, core.Spec{Argv: []string{installed.Python(t), "-c", server}, Stdin: core.Pipe, Sandbox: sandbox})
			p := s.progress(patience)
			require.Equal(t, core.WaitingForInput, p.State, p.Text)
			require.Equal(t, strings.ReplaceAll(p.Text, ",", ""), fmt.Sprint(p.Ports))

			members, err := s.Processes()
			require.NoError(t, err)
			require.Len(t, members, 2)
			require.Equal(t, s.PID(), members[0].PID)
			require.Equal(t, installed.Python(t)+" -c "+server, members[1].Command)
			require.Greater(t, members[1].MemoryBytes, int64(50<<20))
			require.Greater(t, members[1].CPU, 20*time.Millisecond)

			_, err = s.Stop(t.Context(), core.StopOptions{})
			require.NoError(t, err)
			start(t, core.Spec{Command: "echo next; sleep 50"}).says("next") // likely on the same keeper
			members, err = s.Processes()
			require.NoError(t, err)
			require.Empty(t, members)
		})
	}
}
