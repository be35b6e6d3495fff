package client

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/pinfold-dev/pinfold/tests/internal/pidns"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

const drivers = "tests/conformance/drivers/"

// Prepare builds the fixture and the C driver, and finds Python itself, past
// any version manager's slow wrapper. The rest is make's to build.
func Prepare() error {
	if _, err := programs.Build("fixture", "./tests/fixture"); err != nil {
		return err
	}
	python, err := exec.Command(cmp.Or(os.Getenv("PINFOLD_TEST_PYTHON"), "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		return fmt.Errorf("cannot run Python: %w", err)
	}
	os.Setenv("PINFOLD_TEST_PYTHON", string(python))
	os.Setenv("PYTHONPATH", filepath.Join(programs.Root(), "bindings/python"))

	// Renamed into place, since another package's tests may be running it.
	fresh := pidns.Built(fmt.Sprint("tests/c-host-", os.Getpid()))
	if err := programs.Tool(nil, cmp.Or(os.Getenv("CC"), "cc"), "-pthread", "-Icabi", "-o", fresh,
		drivers+"c/driver.c", "-Lbuild", "-lpinfold", "-Wl,-rpath,$ORIGIN/.."); err != nil {
		return err
	}
	return os.Rename(fresh, pidns.Built("tests/c-host"))
}

// Python is the interpreter that Prepare found.
func Python() string { return os.Getenv("PINFOLD_TEST_PYTHON") }

// Open starts the host "serve", "c", "python" (threads), "asyncio" or "node".
// With "-stdio" after its name, a binding goes through a server.
func Open(name string) (*Host, error) {
	if name == "serve" {
		return Serve(pidns.Built("pinfold"))
	}
	language, overStdio := strings.CutSuffix(name, "-stdio")
	script := func(path string) string { return filepath.Join(programs.Root(), drivers, path) }
	argv := map[string][]string{
		"c":       {pidns.Built("tests/c-host")},
		"python":  {Python(), script("python/blocking.py")},
		"asyncio": {Python(), script("python/awaiting.py")},
		"node":    {cmp.Or(os.Getenv("PINFOLD_TEST_NODE"), "node"), "--expose-gc", script("node/driver.cjs"), "run"},
	}[language]
	h := newHost(argv)
	h.Process.Env = append(os.Environ(), "PINFOLD_TRANSPORT="+map[bool]string{false: "library", true: "stdio"}[overStdio])
	return h, h.overSocket()
}

// Serve starts `pinfold serve` from that file.
func Serve(pinfold string) (*Host, error) {
	h := newHost([]string{pinfold, "serve"})
	return h, h.overPipes()
}

func newHost(argv []string) *Host {
	h := &Host{Process: exec.Command(argv[0], argv[1:]...), Exited: make(chan struct{}), open: map[int]chan Reply{}}
	h.Process.Stderr = os.Stderr
	return h
}

func (h *Host) overPipes() (err error) {
	// Not StdoutPipe, which Wait would close before the last replies are read.
	replies, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	h.Process.Stdout = theirs
	if h.requests, err = h.Process.StdinPipe(); err != nil {
		return err
	}
	go h.receive(replies)
	return h.start()
}

func (h *Host) overSocket() error {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer listener.Close()
	h.Process.Args = append(h.Process.Args, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	if err := cmp.Or(listener.SetDeadline(time.Now().Add(30*time.Second)), h.start()); err != nil {
		return err
	}
	go func() {
		<-h.Exited
		listener.Close()
	}()
	conn, err := listener.Accept()
	if err != nil {
		return fmt.Errorf("%s didn't connect: %w", h.Process, err)
	}
	h.requests = conn
	go h.receive(conn)
	return nil
}

func (h *Host) start() error {
	if err := h.Process.Start(); err != nil {
		return err
	}
	go func() {
		_ = h.Process.Wait() // it is in ProcessState
		close(h.Exited)
	}()
	return nil
}
