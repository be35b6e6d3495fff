package wasmhost

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const samplePolicy = `{"exec": {"allow": [["git", "status", "--short"], ["wc", "-l", "..."]], "cwd": ["."], "env": ["PATH"]},
 "limits": {"memory_mb": 64, "call_timeout_ms": 60000, "max_jobs": 4}}
`

func TestAPolicyReadsAsPeopleSaveIt(t *testing.T) {
	dir := t.TempDir()
	want := &Policy{
		Version: 1, Dir: dir, file: filepath.Join(dir, "policy.json"),
		Exec:   Exec{Allow: [][]string{{"git", "status", "--short"}, {"wc", "-l", "..."}}, Cwd: []string{"."}, Env: []string{"PATH"}},
		Limits: Limits{MemoryMB: 64, CallTimeoutMs: 60000, MaxJobs: 4}.withDefaults(),
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(samplePolicy)
	require.NoError(t, err)
	for _, text := range []string{samplePolicy, "\uFEFF" + samplePolicy, strings.ReplaceAll(samplePolicy, "\n", "\r\n"), "\n\t" + samplePolicy, wide,
		strings.Replace(samplePolicy, "60000", "60000.0", 1)} {
		write(t, filepath.Join(dir, "policy.json"), text)
		got, err := ReadPolicy(filepath.Join(dir, "policy.json"))
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	_, err = ReadPolicy(filepath.Join(dir, "missing.json"))
	require.ErrorIs(t, err, fs.ErrNotExist)
}

var badPolicies = map[string]string{
	``:                                     "must be a JSON object",
	`null`:                                 "must be a JSON object",
	`{} {}`:                                "not valid JSON",
	"{\n\"exec\": {},\n}":                  "line 2: not valid JSON: no comma may follow the last item",
	`{"exec": {"cwd": [".", ]}}`:           "no comma may follow",
	"{\n// why\n}":                         "line 2: not valid JSON: it can't have comments",
	`{"exec": {} /* why */}`:               "can't have comments",
	`{"version": 2.0}`:                     "version is 2",
	"{\n\"exec\": {\n\"shel\": true}}":     `line 3: unknown key "exec.shel"`,
	`{"Exec": {}}`:                         `unknown key "Exec"`,
	`{"Dir": "/"}`:                         `unknown key "Dir"`,
	`{"exec": {}, "exec": {}}`:             `the key "exec" comes twice`,
	`{"exec": {"shell": "yes"}}`:           `"exec.shell" must be true or false`,
	`{"exec": {"cwd": "."}}`:               `"exec.cwd" must be a list`,
	`{"exec": {"allow": ["git status"]}}`:  `"exec.allow.0" must be a list`,
	`{"exec": {"allow": [[]]}}`:            "names no program",
	`{"exec": {"allow": [["..."]]}}`:       "names no program",
	`{"exec":{"allow":[["a","...","b"]]}}`: "can only come last",
	`{"exec": {"shell_program": "bash"}}`:  "needs exec.shell",
	`{"exec": {"cwd": [null]}}`:            "a path is empty",
	`{"exec": {"env": ["A=1"]}}`:           "whole names",
	`{"exec": {"set_env": ["LC_*"]}}`:      "whole names",
	`{"network": true, "version": 2}`:      "version is 2, and this pinfold reads version 1",
	`{"limits": {"max_jobs": 0}}`:          "limits.max_jobs must be from 1",
	`{"limits": {"max_jobs": null}}`:       "limits.max_jobs must be from 1",
	`{"limits": {"max_jobs": 1.5}}`:        "must be a whole number",
	`{"limits": {"memory_mb": 5000}}`:      "limits.memory_mb must be from 1 to 4095",
	`{"limits": {"max_processes": 0}}`:     "limits.max_processes must be from 1",
	`{"limits": {"max_cpu_time": 5}}`:      `unknown key "limits.max_cpu_time"`,
	`{"exec": {"sandbox": "yes"}}`:         `"exec.sandbox" must be`,
	`{"exec": {"sandbox": {"net": true}}}`: `unknown key "exec.sandbox.net"`,
	`{"exec":{"sandbox":{"write":"."}}}`:   `"exec.sandbox.write" must be a list`,
	`{"exec":{"sandbox":{"hide":[""]}}}`:   "a path is empty",
	`{"exec":{"sandbox":{"require":"x"}}}`: "exec.sandbox.require",
	`{"exec": {"fixed_env": {"A": 1}}}`:    `"exec.fixed_env.A" must be a string`,
	`{"exec": {"fixed_env": {"A=": ""}}}`:  "whole names",
	`{"mounts": [{"guest": "/a"}]}`:        "host is missing",
	`{"mounts": [{"host": "."}]}`:          "guest must be an absolute path",

	`{"mounts": [{"host": ".", "guest": "/a"}, {"host": ".", "guest": "/a/"}]}`: "two folders",
	`{"exec": {"fixed_env": {"A": "1"}, "set_env": ["A"]}}`:                     "exec.set_env can't list it",
}

func TestABadPolicyNamesItsFault(t *testing.T) {
	for text, words := range badPolicies {
		_, err := ParsePolicy([]byte(text))
		requireError(t, err, Invalid, words)
	}
	_, err := ParsePolicy([]byte(`{"exec": {"allow":` + strings.Repeat("[", 500_000)))
	requireError(t, err, Invalid, "depth")
	_, err = ParsePolicy([]byte("{}" + strings.Repeat(" ", maxPolicyBytes)))
	requireError(t, err, Invalid, "larger than 1 MiB")
}

func TestAPolicyThatCannotHoldIsRefusedAtTheLoad(t *testing.T) {
	dir := tempDir(t)
	write(t, filepath.Join(dir, "sub", "tool.exe"), "")
	writable := Mount{Host: ".", Guest: "/w", Writable: true}
	for words, policy := range map[string]Policy{
		`the program "no-such-program" is not in PATH`: {Exec: Exec{Allow: [][]string{{"no-such-program"}}}},
		"exec.cwd: cannot open":                        {Exec: Exec{Cwd: []string{"missing"}}},
		"mounts: cannot open":                          {Mounts: []Mount{{Host: "sub/tool.exe", Guest: "/"}}},
		"the plugin could replace it":                  {Exec: Exec{Allow: [][]string{{"sub/tool.exe"}}}, Mounts: []Mount{writable}},
		"can't be read-only":                           {Mounts: []Mount{{Host: "sub", Guest: "/r"}, writable}},
		"limits.max_jobs":                              {Limits: Limits{MaxJobs: -1}},
	} {
		policy.Dir = dir
		_, err := Load(context.Background(), sketch{}.bytes(), &policy, Options{NoCache: true})
		requireError(t, err, Invalid, words)
	}
}

// FuzzParsePolicy checks that a policy which is taken means the same when it is
// written out and read again, and that any other gets an error.
func FuzzParsePolicy(f *testing.F) {
	f.Add([]byte(samplePolicy))
	for text := range badPolicies {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		policy, err := ParsePolicy(text)
		if err != nil {
			requireError(t, err, Invalid, "policy: ")
			return
		}
		again, err := ParsePolicy([]byte(encode(policy)))
		require.NoError(t, err)
		require.Equal(t, encode(policy), encode(again))
	})
}
