package conformance

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/tests/internal/procs"
)

// actions are what a step can Do. Those that give fields match them to Expect.
var actions map[string]func(s *session, current *step, fields object)

func init() {
	actions = map[string]func(*session, *step, object){
		// look does nothing but the step's checks.
		"look": func(*session, *step, object) {},
		// pause lets "ms" pass, where the passing of time is what is tested.
		"pause":       func(_ *session, _ *step, fields object) { time.Sleep(milliseconds(fields["ms"])) },
		"join":        join,
		"cancel":      cancel,
		"read_live":   readLive,
		"await_gone":  awaitGone,
		"kill_host":   killHost,
		"close_host":  closeHost,
		"signal_host": signalHost,
		"host_output": hostOutput,
		"ping":        ping,
		"holdings":    measure,
		"bystander":   startBystander,
		"make_file":   makeFile,
		"inspect":     inspect,
	}
}

// join takes the reply to the oldest request in the background.
func join(s *session, current *step, _ object) {
	r := s.background[0]
	s.background = s.background[1:]
	s.settle(r, current)
}

// cancel cancels the latest one, in the interface's own way, and takes its reply.
func cancel(s *session, current *step, _ object) {
	last := len(s.background) - 1
	r := s.background[last]
	s.background = s.background[:last]
	s.call(object{"op": "cancel", "target": r.id})
	s.settle(r, current)
}

// readLive reads live output to its end, or until it has "pieces" or "bytes".
// It pauses for "pause_ms" after each piece, and after each of the first "waits"
// it waits 50 ms for the job. It gives "stdout", "stderr", "fd3" and so on, and "pieces".
func readLive(s *session, current *step, fields object) {
	streams := map[string][]byte{}
	pieces, size, job := []any{}, 0, s.jobNamed(current.Job).id
	waits, _ := fields["waits"].(int)
	for !equal(fields["pieces"], len(pieces)) && !equal(fields["bytes"], size) {
		next, piece := s.call(object{"op": "job.next", "job": job})
		if next["done"] == true {
			break
		}
		if next["binary"] != true && !utf8.Valid(piece) {
			s.fatalf("a piece isn't whole characters: %s", brief(string(piece)))
		}
		name := fmt.Sprint("fd", next["fd"])
		streams[name] = append(streams[name], piece...)
		pieces, size = append(pieces, string(piece)), size+len(piece)
		time.Sleep(milliseconds(fields["pause_ms"]))
		if len(pieces) <= waits {
			_, replies := s.host.send(message{head: object{"op": "job.wait", "job": job, "timeout_ms": 50, "unread": []int{1}}})
			if failure, failed := s.receive(replies).head["error"].(object); failed {
				s.expect(object{"kind": "timeout"}, failure, failure)
			}
		}
	}
	got := object{"pieces": pieces, "fd1": "", "fd2": ""}
	for name, data := range streams {
		got[name] = string(data)
	}
	got["stdout"], got["stderr"] = got["fd1"], got["fd2"]
	s.expect(current.Expect, got, nil)
}

// awaitGone waits until nothing of the case runs, for when no call returns.
func awaitGone(s *session, _ *step, _ object) {
	if left := s.token.Await(patience, func(count int) bool { return count == 0 }); left != nil {
		s.fatalf("still running: %v", left)
	}
}

// killHost sends SIGKILL. With "spares", the case may leave processes.
func killHost(s *session, _ *step, fields object) {
	s.host.kill()
	s.hostEnded, s.mayOutliveHost = true, fields["spares"] == true
}

// closeHost has the host come to the end of its program, whatever it has open.
func closeHost(s *session, _ *step, fields object) {
	s.hostEnded, s.mayOutliveHost = true, fields["spares"] == true
	require.NoError(s.t, s.host.host.close())
}

// signalHost sends the signal of that "number".
func signalHost(s *session, _ *step, fields object) {
	// The host is a child that lives, or the case has failed already.
	process, err := os.FindProcess(s.host.pid())
	require.NoError(s.t, err)
	defer process.Release() //nolint:errcheck // It only frees a descriptor.
	require.NoError(s.t, process.Signal(syscall.Signal(fields["number"].(int))))
}

// hostOutput gives the host's own "stdout" and "stderr".
func hostOutput(s *session, current *step, _ object) {
	s.readHostOutput = true
	s.expect(current.Expect, object{"stdout": s.host.printed("stdout"), "stderr": s.host.printed("stderr")}, nil)
}

// ping asks the host's event loop for an answer again and again for "ms", and
// wants each within "within_ms".
func ping(s *session, _ *step, fields object) {
	var slowest time.Duration
	for end := time.Now().Add(milliseconds(fields["ms"])); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		sent := time.Now()
		s.call(object{"op": "hello"})
		slowest = max(slowest, time.Since(sent))
	}
	s.checkTime(slowest, 0, milliseconds(fields["within_ms"]))
}

// measure gives what the host and its helpers hold, less what they held the
// first time. It allows them a moment to come to rest.
func measure(s *session, current *step, _ object) {
	if s.baseline == nil {
		s.baseline = holdings(s.host.pid())
		s.baseline["zombies"] = 0
	}
	growth := object{}
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		for name, amount := range holdings(s.host.pid()) {
			growth[name] = amount - s.baseline[name]
		}
		if mismatches(current.Expect, growth) == nil || time.Now().After(deadline) {
			break
		}
	}
	s.expect(current.Expect, growth, growth)
}

// startBystander starts a process of the same user, in the case's folder and
// the host's group, that must live through the case without a signal.
func startBystander(s *session, _ *step, _ object) {
	token := procs.NewToken(s.t)
	// As an argument, which a search for another token can't catch half made, as it can an environment.
	argv := s.host.asUser(s.host.built("tests/fixture"), "token="+token.String(), "count=bystander-signals", "mark=bystander", "hang")
	bystander := exec.Command(argv[0], argv[1:]...)
	bystander.Dir = s.dir
	joinGroup(bystander, s.host.pid())
	require.NoError(s.t, bystander.Start())
	s.t.Cleanup(func() {
		lived := token.Find() != nil
		// It is an unreaped child, so its pid is still its own.
		killErr := bystander.Process.Kill()
		_ = bystander.Wait()
		require.True(s.t, lived, "the bystander was killed: %v, and our own kill gave %v", bystander.ProcessState, killErr)
		require.NoFileExists(s.t, filepath.Join(s.dir, "bystander-signals"))
	})
	s.checkWorld(&step{Await: object{"bystander": "x"}})
}

// makeFile makes "path" in the case's folder, from "text" and "mode", or as a
// "link" to another, or as a "folder".
func makeFile(s *session, _ *step, fields object) {
	path := filepath.Join(s.dir, fields["path"].(string))
	all := object{"text": "", "mode": 0o755}
	maps.Copy(all, fields)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	switch mode := fs.FileMode(all["mode"].(int)); {
	case all["link"] != nil:
		require.NoError(s.t, os.Symlink(all["link"].(string), path))
	case all["folder"] == true:
		require.NoError(s.t, os.Mkdir(path, mode))
	default:
		// A fork meanwhile would hold the file open, and an exec of it would fail.
		syscall.ForkLock.RLock()
		err := os.WriteFile(path, []byte(all["text"].(string)), mode)
		syscall.ForkLock.RUnlock()
		require.NoError(s.t, err)
	}
	if s.host.uid != 0 {
		require.NoError(s.t, os.Lchown(path, s.host.uid, s.host.uid))
	}
}

// inspect gives whether "path" "exists", its "mode", and whether it is "locked".
func inspect(s *session, current *step, fields object) {
	path := filepath.Join(s.dir, fields["path"].(string))
	info, err := os.Lstat(path)
	got := object{"exists": err == nil}
	if err == nil {
		got["mode"] = int(info.Mode().Perm())
		if locked, err := isLocked(path); err == nil {
			got["locked"] = locked
		}
	}
	s.expect(current.Expect, got, got)
}
