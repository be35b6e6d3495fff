package doctor

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/charmbracelet/x/term"
)

// A role that nothing stops ends by itself, within these bounds.
const (
	lifetime   = 8 * time.Second
	mostMemory = 512 << 20
	fileSize   = 16 << 10
)

// writeFailed is the exit code of the role that writes, if it couldn't.
const writeFailed = 3

// Play is a check's command. Role is how it was started, and args are the words
// after that. It returns the exit code.
func Play(role, args []string) int {
	var err error
	switch args[0] {
	case "detach":
		err = startChild(role)
	case "multiply":
		if err = startChild(role); err == nil {
			time.Sleep(lifetime)
		}
	case "wait":
		time.Sleep(lifetime)
	case "ask":
		err = ask()
	case "listen":
		listen()
	case "grow":
		grow()
	case "spin":
		for end := time.Now().Add(lifetime); time.Now().Before(end); {
		}
	case "write":
		for _, path := range args[1:] {
			if err := os.WriteFile(path, make([]byte, fileSize), 0o600); err != nil {
				fmt.Fprintln(os.Stderr, err)
				return writeFailed
			}
		}
	default:
		err = fmt.Errorf("no role is named %q", args[0])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func startChild(role []string) error {
	child := exec.Command(role[0], append(role[1:], "wait")...)
	child.Stdout, child.SysProcAttr = os.Stdout, detached()
	return child.Start()
}

func ask() error {
	cols, rows, err := term.GetSize(os.Stdout.Fd())
	if err != nil {
		return fmt.Errorf("stdout is no terminal: %w", err)
	}
	var name string
	fmt.Print("name? ")
	if _, err := fmt.Scanln(&name); err != nil {
		return err
	}
	fmt.Printf("hello %s, on %dx%d\n", name, cols, rows)
	return nil
}

func listen() {
	server, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		fmt.Println("no port;")
	} else {
		defer server.Close()
		fmt.Printf("port %d;\n", server.Addr().(*net.TCPAddr).Port)
	}
	time.Sleep(lifetime)
}

// grow goes slowly enough that a limit which works spares the machine most of it.
func grow() {
	const step, page = 8 << 20, 4 << 10
	var held [][]byte
	for len(held)*step < mostMemory {
		block := make([]byte, step)
		for i := 0; i < step; i += page {
			block[i] = 1
		}
		held = append(held, block)
		time.Sleep(5 * time.Millisecond)
	}
	time.Sleep(lifetime)
	runtime.KeepAlive(held)
}
