package shell

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/core"
)

func TestAConfinedCommandLeavesNoCodeForALooserOne(t *testing.T) {
	s := open(t, core.Spec{})
	result := s.runSpec(core.Spec{Command: "cd sub; ls() { touch planted; }", Sandbox: &core.Sandbox{Write: []string{}}})
	require.Contains(t, result.Render(), "only its directory is kept")
	require.Equal(t, filepath.Join(s.home, "sub")+"\n", s.out("ls >/dev/null; pwd"))
	require.NoFileExists(t, filepath.Join(s.home, "sub", "planted"))
}

func TestASpillFollowsNoLinkThatASandboxedCommandMade(t *testing.T) {
	s := open(t, core.Spec{Sandbox: &core.Sandbox{}})
	outside, usersLink := t.TempDir(), filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(s.home, usersLink))
	s.out("mkdir real; ln -s '" + outside + "' logs")

	refused := s.runSpec(core.Spec{Command: "echo text", Spill: new(filepath.Join(usersLink, "logs", "file"))})
	require.ErrorContains(t, refused.Spill.Err, "reached through a link")
	require.NoFileExists(t, filepath.Join(outside, "file"))
	for _, path := range []string{filepath.Join(usersLink, "real", "file"), filepath.Join(outside, "own")} {
		require.NoError(t, s.runSpec(core.Spec{Command: "echo text", Spill: &path}).Spill.Err)
		require.FileExists(t, path)
	}
}

func TestAShellFindsItsDirectoryAsItsSandboxSeesIt(t *testing.T) {
	s := open(t, core.Spec{Sandbox: &core.Sandbox{Require: "namespaces"}})
	s.out("mkdir /tmp/real; ln -s /tmp/real /tmp/link; ln -s /tmp/link near")
	for _, link := range []string{"/tmp/link", filepath.Join(s.home, "near")} {
		s.out("cd " + link)
		require.Equal(t, link+"\n/tmp/real\n", s.out("pwd; pwd -P"))
	}

	onTheHostToo := t.TempDir()
	s.out("mkdir -p " + onTheHostToo + "; cd " + onTheHostToo + "; rmdir $PWD")
	_, err := s.Run(t.Context(), core.Spec{Command: "true"})
	require.ErrorContains(t, err, "The Shell's directory is gone")
	require.Equal(t, s.home+"\n", s.out("pwd"))
}
