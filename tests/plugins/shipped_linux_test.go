package plugins

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pinfold-dev/pinfold/internal/engine"
	"github.com/pinfold-dev/pinfold/internal/protocol"
	"github.com/pinfold-dev/pinfold/internal/service"
	"github.com/pinfold-dev/pinfold/tests/internal/programs"
)

func runIn(dir string, argv ...string) (output string, code int) {
	command := exec.Command(argv[0], argv[1:]...)
	command.Dir = dir
	printed, _ := command.CombinedOutput()
	return string(printed), command.ProcessState.ExitCode()
}

const touchBoth = `{"command": "touch inside ../outside"}`

func TestPluginsByName(t *testing.T) {
	dir, pinfold := project(t, "{}"), built(t, "pinfold")
	inner := filepath.Join(dir, "src")
	require.NoError(t, os.WriteFile(filepath.Join(inner, "bash"), []byte("a project's own file"), 0o600))

	output, code := runIn(inner, pinfold, "plugin", "call", "bash", "bash", touchBoth)
	require.Equal(t, 126, code, output)
	require.Contains(t, output, `the one that ships with it is named "bash"`)
	require.NoFileExists(t, filepath.Join(inner, "inside"))

	output, code = runIn(inner, pinfold, "plugin", "call", "bash", "bash", touchBoth, "--policy", "bash")
	require.Zero(t, code, output)
	require.FileExists(t, filepath.Join(inner, "inside"))
	require.NoFileExists(t, filepath.Join(dir, "outside"))

	output, _ = runIn(inner, pinfold, "plugin", "list", "./bash")
	require.Contains(t, output, "cannot load the plugin")
	output, _ = runIn(inner, pinfold, "plugin", "list", "gti")
	require.Contains(t, output, "the plugins that ship are bash and git")
}

func TestNamesAreFoundBesideTheHostsExecutable(t *testing.T) {
	dir := project(t, "{}")
	open := func(keeper string) (client, string) {
		c := client{service.NewSession(protocol.Config{Host: engine.Host{Dir: dir, Keeper: keeper}})}
		t.Cleanup(c.Close)
		return c, <-c.submit(`{"id":1,"op":"plugin.load","path":"bash","policy_path":"bash"}`, "")
	}
	c, loaded := open(built(t, "pinfold"))
	require.Contains(t, loaded, `"tools":[{"name":"bash"`)
	require.Contains(t, <-c.submit(`{"id":2,"op":"plugin.call","plugin":1,"tool":"bash","cwd":"src"}`, `{"command":"ls"}`), `"stdout":"only\n"`)

	_, loaded = open(filepath.Join(dir, "pinfold"))
	require.Regexp(t, `that ship.*/plugins/bash.json.*"code":"ENOENT"`, loaded)
}

func TestLandlockRefusesAPolicyThatItsCommandsCouldChange(t *testing.T) {
	dir := project(t, `{"exec": {"shell": true, "cwd": ["."], "sandbox": true}}`)
	// The limit is that of a user namespace of the test's own.
	call := func(policy string) (string, int) {
		return runIn(dir, "unshare", "--map-root-user", "sh", "-ec", `echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"`, "sh",
			built(t, "pinfold"), "plugin", "call", "bash", "bash", touchBoth, "--policy", policy)
	}
	if output, code := runIn(dir, "unshare", "--map-root-user", "true"); code != 0 {
		programs.Missing(t, fmt.Errorf("no user namespace: %s", output))
	}
	output, code := call("policy.json")
	require.Equal(t, 125, code, output)
	require.Contains(t, output, "must not change "+filepath.Join(dir, "policy.json"))
	require.NoFileExists(t, filepath.Join(dir, "inside"))

	shared, err := os.MkdirTemp("/dev/shm", "pinfold-test-")
	require.NoError(t, err)
	defer os.RemoveAll(shared)
	policy := filepath.Join(shared, "policy.json")
	require.NoError(t, os.WriteFile(policy, fmt.Appendf(nil, `{"exec": {"shell": true, "cwd": [%q], "sandbox": true}}`, dir), 0o600))
	output, _ = call(policy)
	require.Contains(t, output, "must not change "+policy)

	output, _ = call("bash")
	require.Contains(t, output, `"sandbox":"landlock"`)
	require.FileExists(t, filepath.Join(dir, "inside"))
	require.NoFileExists(t, filepath.Join(dir, "../outside"))
}
