package conformance

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// patience fails a test that is stuck. No right behaviour comes near it.
const patience = 25 * time.Second

// A message is a request or a reply of docs/protocol.md.
type message struct {
	head object
	body []byte
}

// A host is a process that uses pinfold through one interface.
type host interface {
	// send gives the request an id. The channel is closed without a reply if
	// the host dies first.
	send(request message) (id int, reply <-chan message)
	pid() int
	// kill ends the host as SIGKILL does, and waits for it.
	kill()
	// close lets the host end by itself, which it must do with 0.
	close() error
}

// framedHost speaks the framing of `pinfold serve`.
type framedHost struct {
	process *exec.Cmd
	exited  chan error

	writing  sync.Mutex
	requests io.WriteCloser

	mu     sync.Mutex
	lastID int
	open   map[int]chan message
}

// overStdio starts a host that speaks on its stdin and stdout.
func overStdio(l *launch, argv ...string) (host, error) {
	process := l.command(argv)
	process.Stdin, process.Stdout = nil, nil
	requests, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	replies, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	h, err := startFramed(process)
	if err != nil {
		return nil, err
	}
	h.requests = requests
	go h.receive(replies)
	return h, nil
}

// overSocket starts a host that connects to the loopback port in its last
// argument, which leaves its stdio to the cases.
func overSocket(l *launch, argv ...string) (host, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	h, err := startFramed(l.command(append(argv, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))))
	if err != nil {
		return nil, err
	}
	// Python can take most of a minute to start under Wine on a busy machine.
	timer := time.AfterFunc(4*patience, func() { listener.Close() })
	defer timer.Stop()
	go func() {
		h.exited <- <-h.exited
		listener.Close()
	}()
	conn, err := listener.Accept()
	if err != nil {
		h.kill()
		return nil, errors.New("the driver didn't connect")
	}
	h.requests = conn
	go h.receive(conn)
	return h, nil
}

func startFramed(process *exec.Cmd) (*framedHost, error) {
	if err := process.Start(); err != nil {
		return nil, err
	}
	h := &framedHost{process: process, exited: make(chan error, 1), open: map[int]chan message{}}
	go func() { h.exited <- process.Wait() }()
	return h, nil
}

func (h *framedHost) send(request message) (int, <-chan message) {
	h.writing.Lock()
	defer h.writing.Unlock()
	reply := make(chan message, 1)
	h.mu.Lock()
	h.lastID++
	id := h.lastID
	if h.open == nil {
		close(reply)
	} else {
		h.open[id] = reply
	}
	h.mu.Unlock()

	request.head["id"] = id
	head := mustMarshal(request.head)
	lengths := binary.LittleEndian.AppendUint32(nil, uint32(len(head)))
	lengths = binary.LittleEndian.AppendUint32(lengths, uint32(len(request.body)))
	// A failed write means a dead host, which receive reports.
	_, _ = (&net.Buffers{lengths, head, request.body}).WriteTo(h.requests)
	return id, reply
}

func (h *framedHost) receive(from io.Reader) {
	for replies := bufio.NewReader(from); ; {
		reply, err := readFrame(replies)
		h.mu.Lock()
		if err != nil {
			for _, waiting := range h.open {
				close(waiting)
			}
			h.open = nil
			h.mu.Unlock()
			return
		}
		id, _ := asNumber(reply.head["id"])
		if waiting := h.open[int(id)]; waiting != nil {
			delete(h.open, int(id))
			waiting <- reply
		}
		h.mu.Unlock()
	}
}

func mustMarshal(value any) []byte {
	text, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return text
}

func readFrame(from io.Reader) (message, error) {
	var lengths [2]uint32
	if err := binary.Read(from, binary.LittleEndian, &lengths); err != nil {
		return message{}, err
	}
	data := make([]byte, lengths[0]+lengths[1])
	if _, err := io.ReadFull(from, data); err != nil {
		return message{}, err
	}
	frame := message{body: data[lengths[0]:]}
	err := json.Unmarshal(data[:lengths[0]], &frame.head)
	return frame, err
}

func (h *framedHost) pid() int { return h.process.Process.Pid }

func (h *framedHost) kill() {
	// os.Process refuses to signal a child that it has reaped.
	_ = h.process.Process.Kill()
	h.exited <- <-h.exited
}

func (h *framedHost) close() error {
	h.requests.Close()
	select {
	case err := <-h.exited:
		h.exited <- err
		return err
	case <-time.After(patience):
		h.kill()
		return errors.New("the host didn't exit")
	}
}
