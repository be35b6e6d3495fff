package engine

import (
	"cmp"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/pinfold-dev/pinfold/core/api"
	"github.com/pinfold-dev/pinfold/internal/option"
	"github.com/pinfold-dev/pinfold/platform"
)

// OpenSandbox makes the sandbox that spec asks for, which the caller closes, or
// returns nil if it asks for none. If within is set, it may only tighten that.
func OpenSandbox(spec *api.Spec, host Host, within *platform.Sandbox) (*platform.Sandbox, error) {
	asked := spec.Sandbox
	switch {
	case asked == nil:
		return nil, nil
	case asked.Off && !reflect.DeepEqual(*asked, api.Sandbox{Off: true}):
		return nil, option.Bad("sandbox", "is off, so it can't take rules")
	case asked.Off && within == nil:
		return nil, nil
	case asked.Off:
		return nil, option.Bad("sandbox", "can't be turned off for one job, since a job can't loosen its Runner's sandbox")
	case within != nil && reflect.ValueOf(*asked).IsZero():
		return nil, nil
	}
	if err := option.OfSandbox().Check(asked); err != nil {
		return nil, option.Bad("sandbox", "%v", err)
	}
	for _, path := range slices.Concat(asked.Write, asked.Read, asked.Hide, asked.Protect) {
		if path == "" || strings.Contains(path, "\x00") {
			return nil, option.Bad("sandbox", "has the path %q, but a path can't be empty or hold NUL", path)
		}
	}
	dir := host.Absolute(cmp.Or(spec.Cwd, "."))
	if outside, _ := within.Outside(dir); spec.OpenCwd != nil && !isAt(spec.OpenCwd, outside) {
		return nil, option.Bad("cwd", "must name the open directory, since the sandbox's paths start there")
	}
	sandbox, err := platform.OpenSandbox(platform.SandboxRules{
		Dir: dir, Home: host.homeFolder(), Path: host.Getenv("PATH"), Executable: keeperPath(spec, host),
		Write: asked.Write, Read: asked.Read, Hide: asked.Hide, Protect: asked.Protect,
		Network: asked.Network, UnixSockets: asked.UnixSockets, Require: asked.Require,
	}, within)
	if rule, ok := errors.AsType[*platform.SandboxRuleError](err); ok {
		return nil, option.Bad("sandbox", "%v", rule)
	}
	return sandbox, err
}

func isAt(file *os.File, path string) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(opened, named)
}
