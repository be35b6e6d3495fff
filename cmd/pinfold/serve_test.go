//go:build unix

package main

import (
	"bytes"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const hello = "\x15\x00\x00\x00\x00\x00\x00\x00" + `{"id":1,"op":"hello"}`

func TestAClientThatLeavesRepliesUnreadIsNoFault(t *testing.T) {
	syscall.ForkLock.RLock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	syscall.ForkLock.RUnlock()
	require.NoError(t, err)
	ours, theirs := os.NewFile(uintptr(ends[0]), "client"), os.NewFile(uintptr(ends[1]), "server")
	defer theirs.Close()

	var stderr bytes.Buffer
	cmd := pinfold(t, "serve")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs, theirs, &stderr
	require.NoError(t, cmd.Start())
	_, err = ours.WriteString(hello)
	require.NoError(t, err)
	_, err = ours.Read(make([]byte, 1))
	require.NoError(t, err)
	require.NoError(t, ours.Close())
	require.NoError(t, cmd.Wait(), stderr.String())
	require.Empty(t, stderr.String())
}

func TestAClientThatDiesInsideARequestIsNoFault(t *testing.T) {
	// The stream ends first and the client second, as in a death.
	const client = `mkfifo requests replies
		(exec -a pinfold "$0" serve --host-pid $$ <requests >replies) &
		exec 3>requests 4<replies
		printf '\25\0\0\0\0\0\0\0{"id":1,"op":"hello"}abc' >&3
		read -rn1 <&4
		exec 3>&-`
	server := pinfold(t)
	cmd := exec.Command("bash", "-c", client, server.Path)
	cmd.Dir = server.Dir
	// This returns when the server has let go of stderr too.
	output, err := cmd.CombinedOutput()
	require.NoError(t, err)
	require.Empty(t, string(output))
}

func TestALivingClientHearsOfARequestThatWasCutOff(t *testing.T) {
	cmd := pinfold(t, "serve")
	cmd.Stdin = bytes.NewBufferString(hello[:12])
	output, err := cmd.CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(output), "cannot read a request")
}
