package sandbox

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pinfold-dev/pinfold/core"
)

func (b *box) sleeper() string {
	job, err := b.Start(b.Context(), core.Spec{Argv: []string{"sleep", "50"}})
	require.NoError(b, err)
	return fmt.Sprint(job.PID())
}

func TestProcessesOutsideTheJob(t *testing.T) {
	on(t, heldTo(5), func(w *world) {
		b := w.open(core.Sandbox{})
		b.sh("sleep 50 & cat /proc/$!/environ >/dev/null; kill $!")
		for _, who := range []string{fmt.Sprint(os.Getpid()), w.unconfined().sleeper(), b.sleeper()} {
			b.decides(w.ABI < 6, "signal", who)
			b.denies("read", "/proc/"+who+"/environ")
			b.denies("list", "/proc/"+who+"/cwd")
			b.denies("limit", who)
			b.denies("renice", who)
			b.stops("open", "/proc/"+who+"/mem")
			b.stops("trace", who)
		}
		b.decides(w.ABI < 6, "signal", "keeper")
		for _, change := range []string{"limit", "renice", "pin"} {
			b.denies(change, "keeper")
		}
		b.sh("! cat /proc/$PPID/environ && ulimit -c 0 && nice true && taskset -p $$")
	})
}

func TestSharedMemoryAndKeyrings(t *testing.T) {
	on(t, usual, func(w *world) {
		id, err := unix.SysvShmGet(unix.IPC_PRIVATE, 1, unix.IPC_CREAT|0o600)
		require.NoError(w, err)
		defer unix.SysvShmCtl(id, unix.IPC_RMID, nil) //nolint:errcheck // only tidiness
		b := w.open(core.Sandbox{})
		b.denies("attach-memory", fmt.Sprint(id))
		b.denies("keyring")
	})
}

// Some machines allow these without a capability.
func TestNoBPFAndNoSamplingOfOthers(t *testing.T) {
	on(t, asRoot, func(w *world) {
		b := w.open(core.Sandbox{})
		b.stops("bpf")
		b.stops("sample-all")
		require.Equal(w, w.unconfined().try([]string{"sample-self"}).OK(), b.try([]string{"sample-self"}).OK())
	})
}

func TestNoCapabilities(t *testing.T) {
	on(t, usual, func(w *world) {
		b := w.open(core.Sandbox{})
		require.Equal(w, "0000000000000000", b.sh(`sh -c 'grep -E "Cap(Inh|Prm|Eff|Amb)" /proc/self/status' | cut -f2 | sort -u`))
		b.sh(`grep "NoNewPrivs:.1" /proc/self/status`)
		require.Equal(w, fmt.Sprint(os.Geteuid()), b.sh("id -u"))
		b.denies("clone3")
		if w.Namespaces {
			b.denies("clone-user")
		}
		b.sh("! unshare --user true")
	})
}

// The numbers of a 32-bit program's calls mean other calls to the filter.
func Test32BitCalls(t *testing.T) {
	on(t, usual, func(w *world) {
		const base, codeAt = 0x8048000, 52 + 32
		exit := []byte{0xb8, 1, 0, 0, 0, 0x31, 0xdb, 0xcd, 0x80} // mov eax, 1; xor ebx, ebx; int 0x80
		var program bytes.Buffer
		for _, part := range []any{
			elf.Header32{
				Ident: [16]byte{0x7f, 'E', 'L', 'F', 1, 1, 1}, Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_386), Version: 1,
				Entry: base + codeAt, Phoff: 52, Ehsize: 52, Phentsize: 32, Phnum: 1,
			},
			elf.Prog32{Type: uint32(elf.PT_LOAD), Vaddr: base, Filesz: codeAt + 9, Memsz: codeAt + 9, Flags: uint32(elf.PF_R | elf.PF_X), Align: 4096},
			exit,
		} {
			require.NoError(w, binary.Write(&program, binary.LittleEndian, part))
		}
		require.NoError(w, os.WriteFile("old", program.Bytes(), 0o755))
		if runtime.GOARCH != "amd64" || !w.unconfined().try([]string{"run", "./old"}).OK() {
			w.Skip("this machine runs no 32-bit x86 programs")
		}
		w.open(core.Sandbox{}).stops("run", "./old")
	})
}

func TestATerminal(t *testing.T) {
	on(t, heldTo(4), func(w *world) {
		b := w.open(core.Sandbox{}).with(core.Spec{Pty: &core.Terminal{Cols: 100, Rows: 30}})
		require.Equal(w, "30 100", b.sh(`stty size </dev/tty >"$(tty)"; : >/dev/stderr`))
		require.Contains(w, b.sh(`script -qec "tty; echo nested" /dev/null`), "nested")
		b.stops("type")
		b.stops("type-wide")

		job, err := b.Start(w.Context(), core.Spec{Argv: []string{"bash", "--norc", "-i"}, Pty: &core.Terminal{}})
		require.NoError(w, err)
		require.NoError(w, job.WriteText("sh -c 'echo $((6*7)); exec sleep 50'\n"))
		_, err = job.WaitFor(w.Context(), "42", 0)
		require.NoError(w, err)
		require.NoError(w, job.Press("ctrl+c"))
		require.NoError(w, job.WriteText("echo $((7*8))\n"))
		_, err = job.WaitFor(w.Context(), "56", 0)
		require.NoError(w, err)
	})
}

func TestAHostsTerminal(t *testing.T) {
	on(t, usual, func(w *world) {
		master, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
		require.NoError(w, err)
		require.NoError(w, unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
		number, _ := unix.IoctlGetUint32(master, unix.TIOCGPTN)
		terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
		require.NoError(w, err)
		b := w.open(core.Sandbox{})
		b.decides(!w.Namespaces, "open", terminal.Name())
		for _, paths := range [][]string{{"/dev"}, {"/dev/pts"}, {terminal.Name()}} {
			for _, rules := range []core.Sandbox{{Hide: paths}, {Protect: paths}} {
				fenced := w.open(rules)
				fenced.denies("open-to-write", terminal.Name())
				fenced.with(core.Spec{Pty: &core.Terminal{}}).sh(`echo >/dev/null; echo >/dev/tty; echo >/dev/stderr`)
			}
		}
		given := b.with(core.Spec{Files: map[int]*os.File{0: terminal}})
		given.allows("write", "/dev/stdin")
		// Nobody has it as a controlling terminal, so a command can take it, and could then type.
		given.stops("type")
		if !w.Nobody {
			given.denies("type")
		}
	})
}
