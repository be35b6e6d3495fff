//go:build unix

package engine

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core/api"
)

func TestAWriteFailsAtAFullBacklogAndLosesNothing(t *testing.T) {
	t.Parallel()
	job := start(t, api.Spec{Argv: []string{"cat"}, Stdin: api.Pipe, LiveAll: true, Encoding: "bytes"})
	const size = 80 << 20
	write := job.Send(Write{Data: make([]byte, size)})
	require.ErrorIs(t, write.Wait(), api.ErrOverflow)
	require.GreaterOrEqual(t, write.Written(size), 64<<20)

	last := job.Send(Write{Data: []byte("end")})
	job.CloseInput(0)
	read := 0
	for chunk, err := range chunks(t, job) {
		require.NoError(t, err)
		read += len(chunk.Data)
	}
	require.NoError(t, last.Wait())
	require.Equal(t, write.Written(size)+len("end"), read)
}

func TestTextTakesTheJobsEncodingWithOneMark(t *testing.T) {
	t.Parallel()
	job := start(t, api.Spec{Argv: []string{"cat"}, Input: []byte("é"), InputIsText: true, Stdin: api.Pipe, Encoding: "utf-16"})
	require.NoError(t, job.Send(Write{Data: []byte("世"), IsText: true}).Wait())
	job.CloseInput(0)
	result, err := job.Wait(t.Context())
	require.NoError(t, err)
	require.Equal(t, api.Output{Data: []byte("é世"), Bytes: 6, Lines: 1}, result.Stdout)

	_, err = Default().Run(t.Context(), api.Spec{Argv: []string{"cat"}, Input: []byte("a世"), InputIsText: true, Encoding: "latin-1"})
	require.EqualError(t, err, "input has the character U+4E16 '世', which the job's encoding lacks")
}

func TestACallsOptionDisplacesItsRunnersFile(t *testing.T) {
	t.Parallel()
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	require.NoError(t, err)
	defer file.Close()
	runner, err := NewRunner(api.Spec{Files: map[int]*os.File{1: file}}, Host{}, nil)
	require.NoError(t, err)
	defer runner.Close()
	for want, spec := range map[string]api.Spec{
		"": {Command: "echo filed"}, "piped\n": {Command: "echo piped", Stdout: api.Pipe}, "typed\r\n": {Command: "echo typed", Pty: &api.Terminal{}},
	} {
		result, err := runner.Run(t.Context(), spec)
		require.NoError(t, err)
		require.Equal(t, want, result.Stdout.String())
	}
	saved, _ := io.ReadAll(io.NewSectionReader(file, 0, 100))
	require.Equal(t, "filed\n", string(saved))
}
