package main

import "path"

const wasmSource = "bindings/wasm"

// shippedPlugins are those that wasmhost loads by name.
var shippedPlugins = []string{"bash", "git"}

// compilePlugins builds each with its policy, as mk/wasm.mk does.
func (b build) compilePlugins() error {
	guest := target{os: "wasip1", arch: "wasm"}
	for _, name := range shippedPlugins {
		source, built := "./"+path.Join(wasmSource, "plugins", name), "plugins/"+name
		if err := guest.goBuild([]string{"CGO_ENABLED=0"}, "-ldflags=-s -w", "-buildmode=c-shared", "-o", b.path(built+".wasm"), source); err != nil {
			return err
		}
		if err := copyTo(b.dir, []file{{name: built + ".json", source: source + "/policy.json"}}); err != nil {
			return err
		}
	}
	return nil
}

// plugins lists their files, in a folder "plugins" within folder.
func (b build) plugins(folder string) []file {
	var files []file
	for _, name := range shippedPlugins {
		for _, built := range []string{"plugins/" + name + ".wasm", "plugins/" + name + ".json"} {
			files = append(files, file{name: folder + built, source: b.path(built)})
		}
	}
	return files
}
