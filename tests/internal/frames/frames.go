// Package frames speaks the framing of `pinfold serve` to a host process.
package frames

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// Host is a process whose replies are read as R. It is safe for concurrent use.
type Host[R any] struct {
	Process *exec.Cmd
	// Exited is closed when the host has been reaped.
	Exited chan struct{}

	parse func(head, body []byte) R
	died  func(waiting chan<- R)

	writing  sync.Mutex
	requests io.WriteCloser

	mu     sync.Mutex
	lastID int
	open   map[int]chan R
}

// New returns a host that has yet to be started. died is called for each
// request that it never answers.
func New[R any](process *exec.Cmd, parse func(head, body []byte) R, died func(waiting chan<- R)) *Host[R] {
	return &Host[R]{Process: process, Exited: make(chan struct{}), parse: parse, died: died, open: map[int]chan R{}}
}

// OverStdio starts a host that speaks on its stdin and stdout.
func (h *Host[R]) OverStdio() error {
	// Not StdoutPipe, which Wait would close before the last replies are read.
	replies, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	h.Process.Stdin, h.Process.Stdout = nil, theirs
	go h.receive(replies)
	if h.requests, err = h.Process.StdinPipe(); err != nil {
		return err
	}
	return h.start()
}

// OverSocket starts a host that connects to the loopback port in its last
// argument, which leaves its stdio free.
func (h *Host[R]) OverSocket() error {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer listener.Close()
	h.Process.Args = append(h.Process.Args, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	// Python can take most of a minute to start under Wine on a busy machine.
	if err := cmp.Or(listener.SetDeadline(time.Now().Add(100*time.Second)), h.start()); err != nil {
		return err
	}
	go func() {
		<-h.Exited
		listener.Close()
	}()
	conn, err := listener.Accept()
	if err != nil {
		h.Kill()
		return fmt.Errorf("%s didn't connect: %w", h.Process, err)
	}
	h.requests = conn
	go h.receive(conn)
	return nil
}

func (h *Host[R]) start() error {
	if err := h.Process.Start(); err != nil {
		return err
	}
	go func() {
		_ = h.Process.Wait() // it is in ProcessState
		close(h.Exited)
	}()
	return nil
}

// Request gives head an id and sends it. It returns the id, and where the reply will come.
func (h *Host[R]) Request(head map[string]any, body []byte) (int, <-chan R) {
	h.writing.Lock()
	defer h.writing.Unlock()
	reply := make(chan R, 1)
	h.mu.Lock()
	h.lastID++
	id := h.lastID
	if h.open == nil {
		h.died(reply)
	} else {
		h.open[id] = reply
	}
	h.mu.Unlock()

	head["id"] = id
	text, err := json.Marshal(head, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	lengths := binary.LittleEndian.AppendUint32(nil, uint32(len(text)))
	lengths = binary.LittleEndian.AppendUint32(lengths, uint32(len(body)))
	_, _ = (&net.Buffers{append(lengths, text...), body}).WriteTo(h.requests) // receive reports a dead host
	return id, reply
}

// HangUp ends the requests, upon which the host exits.
func (h *Host[R]) HangUp() { h.requests.Close() }

// Kill ends the host as SIGKILL does, and waits for it.
func (h *Host[R]) Kill() {
	_ = h.Process.Process.Kill() // os.Process refuses to signal a child that it has reaped
	<-h.Exited
}

func (h *Host[R]) receive(from io.ReadCloser) {
	defer from.Close()
	replies := bufio.NewReader(from)
	for head, body, err := read(replies); err == nil; head, body, err = read(replies) {
		var envelope struct {
			ID int `json:"id"`
		}
		if err := json.Unmarshal(head, &envelope); err != nil {
			panic(fmt.Sprintf("%v in %s", err, head))
		}
		h.mu.Lock()
		if waiting := h.open[envelope.ID]; waiting != nil {
			delete(h.open, envelope.ID)
			waiting <- h.parse(head, body)
		}
		h.mu.Unlock()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, waiting := range h.open {
		h.died(waiting)
	}
	h.open = nil
}

func read(from io.Reader) (head, body []byte, err error) {
	var lengths [2]uint32
	if err := binary.Read(from, binary.LittleEndian, &lengths); err != nil {
		return nil, nil, err
	}
	data := make([]byte, lengths[0]+lengths[1])
	_, err = io.ReadFull(from, data)
	return data[:lengths[0]], data[lengths[0]:], err
}
