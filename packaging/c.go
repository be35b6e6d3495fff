package main

import (
	"bytes"
	"os"
	"regexp"

	"github.com/pinfold-dev/pinfold/internal/version"
)

const importLibrary = "pinfold.lib"

// cArchive is laid out as a prefix, and works from wherever it is unpacked.
func (b build) cArchive(dir string) error {
	files := append(under("share/doc/pinfold", b.notices), b.plugins("share/pinfold/")...)
	files = append(files, file{name: "bin/" + b.executable(), source: b.path(b.executable()), executable: true})
	library := file{name: "lib/" + b.library(), source: b.path(b.library()), executable: true}
	extension := ".tar.gz"
	if b.os == "windows" {
		if err := b.makeImportLibrary(); err != nil {
			return err
		}
		library.name, extension = "bin/"+b.library(), ".zip"
		files = append(files, file{name: "lib/" + importLibrary, source: b.path(importLibrary)})
	}
	if !b.musl {
		files = append(files, library, file{name: "include/pinfold.h", source: "cabi/pinfold.h"},
			text("lib/pkgconfig/pinfold.pc", `prefix=${pcfiledir}/../..
libdir=${prefix}/lib
includedir=${prefix}/include

Name: pinfold
Description: %s
URL: %s
Version: %s
Libs: -L${libdir} -lpinfold
Cflags: -I${includedir}
`, summary, repository, version.Number))
	}
	name := "libpinfold-" + version.Number + "-" + b.String()
	return pack(dir, name+extension, under(name, files))
}

// makeImportLibrary lets a Windows linker find the functions that the other systems export.
func (b build) makeImportLibrary() error {
	exports, err := os.ReadFile("cabi/exports.map")
	if err != nil {
		return err
	}
	names := bytes.Join(regexp.MustCompile(`pinfold_\w+`).FindAll(exports, -1), []byte("\n"))
	definition := text("pinfold.def", "LIBRARY %s\nEXPORTS\n%s\n", b.library(), names)
	if err := copyTo(b.dir, []file{definition}); err != nil {
		return err
	}
	dlltool := []string{"zig", "dlltool"}
	for _, name := range []string{"dlltool", "x86_64-w64-mingw32-dlltool"} {
		if installed(name) {
			dlltool = []string{name}
		}
	}
	_, err = tool(nil, append(dlltool, "-m", "i386:x86-64", "-d", b.path(definition.name), "-l", b.path(importLibrary))...)
	return err
}
