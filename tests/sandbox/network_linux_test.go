package sandbox

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
)

func (w *world) listen(network, address string) net.Addr {
	listener, err := net.Listen(network, address)
	require.NoError(w, err)
	w.Cleanup(func() { listener.Close() })
	return listener.Addr()
}

func (w *world) echo(network, address string) string {
	conn, err := net.ListenPacket(network, address)
	require.NoError(w, err)
	w.Cleanup(func() { conn.Close() })
	go func() {
		for data := make([]byte, 1); ; {
			_, from, err := conn.ReadFrom(data)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo(data, from)
		}
	}()
	return conn.LocalAddr().String()
}

// serve starts a server as a job, and gives its address.
func (b *box) serve(network, address string) (*core.Job, string) {
	spec := b.job
	spec.Argv = []string{self, "attempt", "serve", network, address}
	job, err := b.Start(b.Context(), spec)
	require.NoError(b, err)
	match, err := job.WaitForPattern(b.Context(), regexp.MustCompile(`serving (.*)\n`), 0)
	require.NoError(b, err)
	return job, match.Text[len("serving ") : len(match.Text)-1]
}

func TestNetwork(t *testing.T) {
	on(t, heldTo(1), func(w *world) {
		tcp, udp := w.listen("tcp", "127.0.0.1:0").(*net.TCPAddr), w.echo("udp", "127.0.0.1:0")
		closed, open := w.open(core.Sandbox{}), w.open(core.Sandbox{Network: new(true)})
		for _, what := range [][]string{
			{"connect", "tcp", tcp.String()}, {"mptcp", fmt.Sprint(tcp.Port)}, {"udp", udp},
			// A family that no rule names. It is only opened.
			{"socket", fmt.Sprint(unix.AF_NETLINK), fmt.Sprint(unix.NETLINK_USERSOCK)},
		} {
			closed.stops(what...)
			open.allows(what...)
		}
		closed.allows("pair")
		closed.allows("interfaces")
		// With no socket at all there is none to listen on unbound.
		closed.decides(w.Namespaces, "socket", fmt.Sprint(unix.AF_INET))
		closed.stops("io_uring")
		open.stops("io_uring")
	})
}

func TestJobsOfARunnerShareALoopback(t *testing.T) {
	on(t, []machine{usual[0], asRoot[0]}, func(w *world) {
		b := w.open(core.Sandbox{})
		_, address := b.serve("tcp", "127.0.0.1:0")
		b.allows("connect", "tcp", address)
		b.with(core.Spec{Sandbox: &core.Sandbox{Write: []string{}}}).allows("connect", "tcp", address)
		w.write(w.home + "/.netrc") // so that its mounts are made again
		b.allows("connect", "tcp", address)
		w.open(core.Sandbox{}).stops("connect", "tcp", address)

		offline := w.open(core.Sandbox{Network: new(true)}).with(core.Spec{Sandbox: &core.Sandbox{Network: new(false)}})
		_, address = offline.serve("tcp", "127.0.0.1:0")
		offline.allows("connect", "tcp", address)
		offline.with(core.Spec{}).stops("connect", "tcp", address)
	})
}

func TestUnixSockets(t *testing.T) {
	on(t, heldTo(5, 8), func(w *world) {
		named, abstract := w.listen("unix", w.outside+"/socket").String(), w.listen("unix", "@"+w.root).String()
		datagrams := w.echo("unixgram", w.outside+"/datagrams")
		open := w.open(core.Sandbox{UnixSockets: new(true), Network: new(true)})
		for _, closed := range []*box{w.open(core.Sandbox{}), w.open(core.Sandbox{Network: new(true)})} {
			for _, what := range [][]string{{"connect", "unix", named}, {"connect", "unix", abstract}, {"send-from-pair", datagrams}} {
				closed.stops(what...)
				open.allows(what...)
			}
			closed.allows("pair")
			if w.ABI >= 9 {
				job, inside := closed.serve("unix", "socket")
				closed.allows("connect", "unix", inside)
				job.Cancel()
				closed.allows("remove", inside)
			}
		}
	})
}

func TestASocketInAReadOnlyTreeInTmp(t *testing.T) {
	on(t, usual, func(w *world) {
		dir := w.TempDir()
		socket := w.listen("unix", dir+"/s").String()
		w.openSpec(core.Spec{Cwd: dir, Sandbox: &core.Sandbox{Write: []string{}}}).denies("connect", "unix", socket)
		w.openSpec(core.Spec{Cwd: dir, Sandbox: &core.Sandbox{Write: []string{}, Protect: []string{"."}}}).denies("connect", "unix", socket)
	})
}

func TestHiddenSockets(t *testing.T) {
	on(t, usual, func(w *world) {
		socket, agent := w.listen("unix", w.outside+"/s").String(), w.listen("unix", w.home+"/.ssh/s").String()
		for _, hidden := range []string{socket, w.outside} {
			rules := core.Sandbox{UnixSockets: new(true), Hide: []string{hidden}}
			if !w.Namespaces {
				require.ErrorIs(w, w.refuses(rules, socket, "unix_sockets"), core.ErrUnsupported)
				continue
			}
			b := w.open(rules)
			for _, b := range []*box{b, b.with(core.Spec{Sandbox: &core.Sandbox{Read: []string{self}}})} {
				b.denies("connect", "unix", socket)
				b.denies("connect", "unix", agent)
			}
		}
	})
}

func TestASocketInSharedMemory(t *testing.T) {
	on(t, usual, func(w *world) {
		shared, err := os.MkdirTemp("/dev/shm", "pinfold-test-")
		require.NoError(w, err)
		defer os.RemoveAll(shared)
		socket := w.listen("unix", shared+"/s").String()
		w.open(core.Sandbox{Read: []string{self, shared}}).denies("connect", "unix", socket)
		w.open(core.Sandbox{}).with(core.Spec{Sandbox: &core.Sandbox{Read: []string{self, shared}}}).denies("connect", "unix", socket)
	})
}

func TestATreeThatOtherProgramsShareOpensNoSocket(t *testing.T) {
	on(t, usual, func(w *world) {
		inTmp, homeInTmp := w.TempDir(), w.TempDir()
		for tree, home := range map[string]string{"/tmp": w.home, homeInTmp: homeInTmp, w.outside: w.outside} {
			socket := tree + "/s"
			if tree == "/tmp" {
				socket = inTmp + "/s"
			}
			w.Setenv("HOME", home)
			w.listen("unix", socket)
			b := w.open(core.Sandbox{Write: []string{".", tree}})
			b.denies("connect", "unix", socket)
			b.with(core.Spec{Sandbox: &core.Sandbox{Write: []string{filepath.Dir(socket)}}}).denies("connect", "unix", socket)
			if w.ABI >= 9 {
				b.sh(`python3 -c 'import socket as s, sys
server = s.socket(s.AF_UNIX); server.bind(sys.argv[1]); server.listen(); s.socket(s.AF_UNIX).connect(sys.argv[1])' $1`, socket+"2")
			}
		}
	})
}
